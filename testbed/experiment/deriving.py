"""Derives a run's results from what it has stored: its measurements, its games and the referee's values."""

from testbed.base.errors import BadFile
from testbed.concepts.catalogue import define
from testbed.concepts.functions import recall_labels
from testbed.experiment import link
from testbed.experiment.analysis import Trial, analyse
from testbed.experiment.arms import OTHER_SEED
from testbed.experiment.design import match_folder
from testbed.experiment.importance import ArmRow, TargetedRow, drops_of, targeted_row
from testbed.experiment.results import Observed, Results
from testbed.experiment.run_folder import RunFolder
from testbed.explaining.explain import explanation_of
from testbed.explaining.searching import SearchAll
from testbed.matches.standings import Standings


def stored_results(folder: RunFolder) -> Results:
    """Returns the results of a finished run. It needs no search, and plays no game."""
    return derive_results(folder.observed(), folder, folder.recorded_searches())


def derive_results(observed: Observed, folder: RunFolder, search: SearchAll | None) -> Results:
    """Leaves the games unexplained without `search`."""
    trials = _trials(observed, folder)
    findings, judged = analyse(trials, observed.method, observed.published_noise, search)
    drops = drops_of(findings.rows)
    return Results(
        **observed.given(Observed),
        **findings.given(),
        noise_floor=[
            row
            for match in trials[0].matches
            for row in Standings.as_rated(match).ratings(observed.baseline).rows
            if row.name == OTHER_SEED
        ],
        targeted=_targeted_rows(observed, folder, findings.rows),
        link=link.probe_links(observed.probes, drops),
        erasure_link=[link.erasure_against_the_paper(drops, observed.concepts)] if observed.erasure else [],
        explained=[explanation_of(each, findings.noise, search) for each in judged] if search else [],
    )


def _trials(observed: Observed, folder: RunFolder, *, targeted: bool = False) -> list[Trial]:
    """Returns one for each concept that has matches of that kind."""
    trials = []
    for concept in observed.concepts:
        names = [match_folder(part, concept.name if targeted else "") for part in range(len(observed.provenance.seeds))]
        if targeted and names[0] not in observed.provenance.matches:
            continue
        arms = [arm for arm in observed.arms if arm.concept == concept.name]
        matches = [folder.match_named(name) for name in names]
        for match in matches:
            if absent := {arm.name for arm in arms} - {row.name for row in match.ratings().rows}:
                raise BadFile(
                    folder.results_file, f"has the arm {min(absent)}, which {match.ratings_file} does not rate"
                )
        recall_labels(concept.name, concept.definition, folder.path)
        trials.append(Trial(define(concept.name, concept.definition), arms, matches))
    return trials


def _targeted_rows(observed: Observed, folder: RunFolder, ordinary: list[ArmRow]) -> list[TargetedRow]:
    """Each concept has openings of its own, and the published noise is not of such games. So each stands alone."""
    by_name = {row.name: row for row in ordinary}
    rows = []
    for trial in _trials(observed, folder, targeted=True):
        findings, _ = analyse([trial], observed.method, None, None)
        rows += [targeted_row(row, by_name[row.name]) for row in findings.rows]
    return rows
