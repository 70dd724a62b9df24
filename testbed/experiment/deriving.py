"""Derives a run's results from what it has stored: its measurements, its games and the referee's values."""

from collections.abc import Sequence

from testbed.base.errors import BadFile
from testbed.concepts.catalogue import define
from testbed.concepts.functions import recall_labels
from testbed.experiment import link
from testbed.experiment.analysis import Trial, analyse
from testbed.experiment.arms import OTHER_SEED, comparisons_of, controls_of
from testbed.experiment.design import DIRECT, TARGETED, match_folder
from testbed.experiment.match_summary import Replicate, elo_by_seed, summaries_of
from testbed.experiment.methods.erasure import METHOD as ERASURE
from testbed.experiment.results import Observed, Results
from testbed.experiment.rows import ArmRow, TargetedRow, arm_row, drops_of, games_saved
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.sizing import to_settle
from testbed.explaining.explain import explanation_of
from testbed.explaining.judging import Question, judge
from testbed.explaining.searching import SearchAll


def stored_results(folder: RunFolder) -> Results:
    """Returns the results of a finished run. It needs no search, and plays no game."""
    return derive_results(folder.observed(), folder, folder.recorded_searches())


def derive_results(observed: Observed, folder: RunFolder, search: SearchAll | None) -> Results:
    """Leaves the games unexplained without `search`."""
    replicates, comparisons = replicates_of(observed, folder), comparisons_of(observed.arms)
    judged = judge(_questions(observed, folder), search) if search else []
    around = {each.question.concept.name: each.figures for each in judged}
    trials = [
        Trial(each, replicates, around.get(each.concept, {}), observed.look(each.concept)) for each in comparisons
    ]
    findings = analyse(trials, observed.published_noise)
    rows = [arm_row(arm, replicates, findings.noise.elo) for arm in observed.arms]
    first, drops = elo_by_seed(replicates, comparisons[0].arm), drops_of(rows)
    return Results(
        **observed.set_fields(Observed),
        **findings.set_fields(),
        rows=rows,
        games=sum(match.games for each in replicates for match in each.among(list(each.nets))),
        to_settle=to_settle(findings.contrasts, findings.noise.elo, observed.provenance.settings),
        training_noise=first.spread(findings.noise.elo) if first and len(replicates) > 1 else None,
        noise_floor=[
            match.row for each in replicates for match in each.matches if match.row and match.row.name == OTHER_SEED
        ],
        targeted=[row for each in comparisons for row in _targeted_rows(observed, folder, each.concept, rows)],
        link=link.probe_links(observed.probes, drops),
        erasure_link=[link.erasure_against_the_paper(drops, observed.concepts)] if observed.method is ERASURE else [],
        explained=[explanation_of(each, findings.noise, search) for each in judged] if search else [],
    )


def replicates_of(observed: Observed, folder: RunFolder, targeted: str = "") -> list[Replicate]:
    """Returns each seed's ordinary matches, or its match from the openings that lead to a concept."""
    arms = [arm for arm in observed.arms if targeted in ("", arm.concept)]
    within = [(TARGETED, targeted)] if targeted else [(), *((DIRECT, each.name) for each in observed.concepts)]
    replicates = []
    for part, seed in enumerate(observed.provenance.seeds):
        names = [name for each in within if (name := match_folder(part, *each)) in observed.provenance.matches]
        matches = [summary for name in names for summary in summaries_of(folder.match_named(name), f"{targeted}{part}")]
        known = [net for net in observed.nets if net.seed == seed]
        nets = {net.name: net.sha256 for net in known}
        for arm in arms:
            if (nets.get(arm.name), nets.get(observed.baseline)) not in {(m.challenger, m.opponent) for m in matches}:
                raise BadFile(folder.results_file, f"has the arm {arm.name}, which no match of seed {seed} rates")
        shares = {net.name: net.removed_share for net in known if net.removed_share is not None}
        replicates.append(Replicate(nets[observed.baseline], nets, matches, shares))
    return replicates


def twins_in(observed: Observed, folder: RunFolder) -> list[dict[str, str]]:
    """Returns for each seed the name under which each net played. Two that are the same played only once."""
    twins = []
    for part, seed in enumerate(observed.provenance.seeds):
        match = folder.match(part)
        hashes, rated = match.terms().nets, [row.name for row in match.ratings().rows]
        played = {hashes[name]: name for name in rated}
        nets = (net for net in observed.nets if net.seed == seed and net.name not in rated)
        twins.append({net.name: played[net.sha256] for net in nets if net.sha256 in played})
    return twins


def _questions(observed: Observed, folder: RunFolder) -> list[Question]:
    matches, twins, questions = folder.matches(len(observed.provenance.seeds)), twins_in(observed, folder), []
    for concept in observed.concepts:
        recall_labels(concept.name, concept.definition, folder.path)
        arms = [arm for arm in observed.arms if arm.concept == concept.name]
        names = [arm.name for arm in arms]
        questions.append(Question(define(concept.name, concept.definition), matches, names, controls_of(arms), twins))
    return questions


def _targeted_rows(
    observed: Observed, folder: RunFolder, concept: str, ordinary: Sequence[ArmRow]
) -> list[TargetedRow]:
    """The published noise is not of such games, so only their own seeds show the luck of training."""
    if match_folder(0, TARGETED, concept) not in observed.provenance.matches:
        return []
    replicates, by_name = replicates_of(observed, folder, concept), {row.name: row for row in ordinary}
    rows = [arm_row(arm, replicates, None) for arm in observed.arms if arm.concept == concept]
    return [TargetedRow(**row.set_fields(), games_saved=games_saved(by_name[row.name], row)) for row in rows]
