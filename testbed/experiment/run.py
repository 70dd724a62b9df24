"""Runs a gauntlet or a study, from its design to results.json."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from testbed.base import progress
from testbed.base.progress import LOG
from testbed.concepts.functions import store_labels
from testbed.experiment.deriving import derive_results
from testbed.experiment.design import Design
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.measuring import measure
from testbed.experiment.nets import make_nets
from testbed.experiment.playing import find_targeted_books, play
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.searches import RuntimeSearches
from testbed.runtime.local import Runtime
from testbed.worth.records import Worth


def run(
    design: Design, runtime: Runtime, folder: RunFolder, report_files: Collection[str], unplayed: Sequence[Worth] = ()
) -> tuple[Results, int]:
    """Makes the nets, plays and measures them, and derives what that shows. Also returns how many games were reused."""
    matches = [folder.match_named(match.folder) for match in design.matches]
    with folder.taken(runtime, matches, report_files), logged_to(folder.log_file):
        progress.note(f"Profile {design.profile.name}; results go to {folder.path}")
        plan = folder.plan_for(design)
        if not folder.has_games:  # a run with games keeps its plan until the new one has its nets
            plan.write(folder.plan_file)
        inputs = gather_inputs(design.profile, design.concepts, runtime)
        books = find_targeted_books(design.matches, inputs)  # first, because a concept may be too rare for one

        nets = make_nets(design, inputs, folder)
        distinct = design.without_repeats(nets.hashes)
        folder.plan_for(distinct).write(folder.plan_file)
        games_reused = play(distinct.matches, nets.files, books, inputs, folder.path)
        search = RuntimeSearches(runtime)
        results = derive_results(measure(design, inputs, nets, folder, unplayed), folder, search)
        for concept in design.concepts:
            store_labels(concept.text.definition, folder.path)
        folder.store_results(results, search.stored(), runtime)
    return results, games_reused


@contextmanager
def logged_to(path: Path) -> Iterator[None]:
    """Appends to the file, and ends with how the command ended."""
    path.parent.mkdir(exist_ok=True)
    with closing(logging.FileHandler(path, encoding="utf-8", errors="replace")) as handler:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        LOG.addHandler(handler)
        try:
            yield
        except BaseException as error:
            LOG.info("Stopped: %s", str(error) or type(error).__name__)
            raise
        else:
            LOG.info("Finished")
        finally:
            LOG.removeHandler(handler)
