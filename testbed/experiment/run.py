"""Runs a gauntlet or a study, from its plan to results.json."""

from collections.abc import Collection
from dataclasses import dataclass

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.experiment.explanation import explain_experiment
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.measuring import measure
from testbed.experiment.method import Inputs
from testbed.experiment.nets import make_nets
from testbed.experiment.paper_cost import paper_cost
from testbed.experiment.plan import Plan
from testbed.experiment.playing import find_targeted_books, play_matches
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_log import logged_to
from testbed.experiment.searches import RuntimeSearches
from testbed.runtime.local import Runtime


@dataclass(frozen=True)
class Experiment:
    results: Results
    games_reused: int


def run_experiment(plan: Plan, runtime: Runtime, folder: RunFolder, report_files: Collection[str]) -> Experiment:
    """Makes the nets, plays them, measures them, explains the games, derives the results and stores them."""
    matches = folder.matches(plan.profile.seeds, plan.targeted_concepts)
    with folder.taken(runtime, matches, report_files), logged_to(folder.log_file):
        progress.note(f"Profile {plan.profile.name}, {plan.games:,} games; results go to {folder.path}")
        stored_plan = folder.claim(plan)
        if not folder.has_games:  # a run with games keeps its plan until the new one has its nets
            folder.store_plan(stored_plan)
        inputs, sample = gather_inputs(plan, runtime)
        books = find_targeted_books(plan, runtime)  # first, because a concept may be too rare for one

        nets = make_nets(plan, inputs, folder)
        folder.store_plan(stored_plan)
        played, games_reused = play_matches(plan, runtime, nets, books, folder)
        measured = measure(plan, inputs, sample, nets, folder)
        search = RuntimeSearches(runtime)
        explained = explain_experiment(measured, folder, search)
        results = Results.derived_from(measured, played).model_copy(update={"explained": explained})
        folder.store_results(results, search.stored(), runtime)

        results = _with_paper_cost(results, inputs)
        folder.store_results(results, search.stored(), runtime)
    return Experiment(results, games_reused)


def _with_paper_cost(results: Results, inputs: Inputs) -> Results:
    """Times this machine. The results are safe by now, and stand without the estimate."""
    try:
        cost = paper_cost(inputs.runtime, len(inputs.concepts), inputs.profile.device, inputs.official)
    except UserError as error:
        progress.warn(f"the cost of the paper's protocol could not be measured: {error}")
        cost = None
    return results.model_copy(update={"paper_cost": cost})
