"""What a net gives a concept, and editing that."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.api import functions
from testbed.api.arguments import ConceptLike, File, as_concept, as_list
from testbed.api.nets import load_positions, sample_file
from testbed.api.sources import open_sources
from testbed.base import progress
from testbed.base.defaults import EDIT_SAMPLES
from testbed.base.errors import UserError
from testbed.board.positions import Positions, join
from testbed.concepts.catalogue import catalogue, find_concepts, one_concept
from testbed.concepts.targets import Target
from testbed.diagnosing.jobs import JudgePositions
from testbed.engine.nets import weights_file
from testbed.experiment.design import RUNS, folder_title
from testbed.experiment.run_folder import RunFolder
from testbed.files.hashes import key_of, quick_identity
from testbed.files.paths import optional_path, other_than, user_path
from testbed.formats.sampling import read_sample
from testbed.generation.sampling import SAMPLE_FILE
from testbed.nnue.netfile import check_net_output, read_net
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.inputs import official_file
from testbed.runtime.local import Runtime
from testbed.training.net_files import save_net
from testbed.worth.choices import (
    ASKING,
    MEASURING,
    ChoiceSample,
    Effort,
    Subject,
    check_occurs,
    find_choices,
    games_in,
    has_owner,
    unseen_choices,
)
from testbed.worth.jobs import EDITED_FILE, EditWorth, check_aim
from testbed.worth.measuring import Valued
from testbed.worth.records import Edit, StoredWorths, Worths

WORTH_FILE = "worth.json"
MOST_POSITIONS = 800_000  # of a user's file; about those of the generated games
FEWEST_SAMPLES, MOST_SAMPLES = 100_000, 20_000_000
CALIBRATING = 12_000  # positions, on which a pawn is found
TELLING_SAMPLE = 60_000  # a function's labels on these tell it from another


class ReportedWorths(Worths):
    verdict: str
    report: str


class ReportedEdit(Edit):
    net: str
    verdict: str


def worth(
    nets: File | Sequence[File],
    *concepts: ConceptLike | Target,
    positions: File | None = None,
    define: Mapping[str, str] | None = None,
    out: File | None = None,
    jobs: int | None = None,
) -> ReportedWorths:
    """Says how many pawns each net gives each concept or target, beyond counting material.

    Without any it takes those of `define`, or else all built-in concepts. `uci:PATH` or `table:FILE` may replace a net.

    >>> round(api.worth("regular", "bishop_pair")["rows"][0]["worth"], 1)  # doctest: +SKIP
    0.5
    """
    from testbed.report.page import files_of  # late, because Matplotlib takes half a second to load
    from testbed.report.worths import WORTH_FILES, worth_page, worth_verdict

    files, source, runtime = as_list(nets), optional_path(positions), Runtime(jobs)
    if not files:
        raise UserError("name at least one net")
    with progress.gathering_warnings() as warnings:
        subjects = _subjects(concepts, define or {})
        sources = open_sources(files, runtime)
        texts = [(each.name, each.rule.canonical) if isinstance(each, Target) else each.text for each in subjects]
        key = key_of([each.identity for each in sources], source and quick_identity(source), texts)
        title = folder_title("-".join(each.name for each in sources))
        folder = RunFolder(optional_path(out) or RUNS / f"worth-{title}-{key[:8]}")
        earlier = StoredWorths.read_if_sound(folder.path / WORTH_FILE)
        folder.refuse_other_results(WORTH_FILE, are_the_same=bool(earlier and earlier.inputs == key))
        effort = MEASURING if all(each.evaluator for each in sources) else ASKING
        sample, skips = _choices(subjects, source, effort, runtime)
    for each in sources if any(each.has_own_pawn for each in sources) else ():  # so that all have one scale
        each.calibrate(_calibrating())
    pawns = {each.name: each.white_pawns(sample.outcomes) for each in sources}
    found = Worths(
        rows=[Valued(subject, sample, own).row(name) for name, own in pawns.items() for subject in subjects],
        differences=[
            Valued(subject, sample, pawns[each.name] - pawns[sources[0].name]).row(each.name)
            for each in sources[1:]
            for subject in filter(has_owner, subjects)
        ],
        source=source.name if source else None,
        pawn_units={each.name: abs(each.pawn) for each in sources if each.pawn},
        warnings=[*warnings, *skips],
    )
    stored = {WORTH_FILE: StoredWorths(**found.set_fields(), inputs=key).as_bytes()} | files_of(worth_page(found))
    folder.store_report(stored, [*stored, *WORTH_FILES])
    return ReportedWorths(**found.set_fields(), verdict=str(worth_verdict(found)), report=str(folder.page_file))


def _subjects(given: Sequence[ConceptLike | Target], define: Mapping[str, str]) -> list[Subject]:
    targets = [each for each in given if isinstance(each, Target)]
    names, own = functions.names_and_definitions([each for each in given if not isinstance(each, Target)])
    names = names or ([] if targets else list(define or catalogue()))
    subjects: list[Subject] = [*(find_concepts(names, {**define, **own}) if names else ()), *targets]
    if len({each.name for each in subjects}) < len(subjects):
        raise UserError("a target has the name of another target or of a concept; give it its own")
    return subjects


def _choices(
    subjects: Sequence[Subject], source: Path | None, effort: Effort, runtime: Runtime
) -> tuple[ChoiceSample, list[str]]:
    if not source:
        return unseen_choices(subjects, effort, runtime.slots(1)), []
    drawn = sample_file(source, MOST_POSITIONS, 1, runtime)
    games = games_in(read_sample(drawn.folder / SAMPLE_FILE))
    return find_choices(subjects, games, effort, runtime.slots(1)), drawn.output.skip_warnings


def _calibrating() -> Positions:
    """Returns quiet positions, in which a search and a net agree on the material."""
    return read_sample(Runtime().run_one(JudgePositions(sample=None, count=CALIBRATING)).folder / SAMPLE_FILE)


def positions_for_worth(
    *concepts: ConceptLike | Target, positions: File | None = None, define: Mapping[str, str] | None = None
) -> Positions:
    """Returns the positions that a table must have, for `worth` with these arguments.

    >>> fens = api.to_fens(api.positions_for_worth("bishop_pair"))  # doctest: +SKIP
    """
    sample, _ = _choices(_subjects(concepts, define or {}), optional_path(positions), ASKING, Runtime())
    return join([_calibrating(), sample.outcomes])


def edit(
    net: File,
    concept: ConceptLike,
    out: File,
    *,
    worth: float | None = None,
    by: float | None = None,
    define: Mapping[str, str] | None = None,
    samples: int = EDIT_SAMPLES,
    seed: int = 1,
    jobs: int | None = None,
    runtime: str = "local",
) -> ReportedEdit:
    """Writes a net that gives the concept that `worth`, or `by` so much more, and changes little else.

    >>> api.edit("regular", "bishop_pair", "indifferent.nnue", worth=0)["after"]  # doctest: +SKIP
    """
    from testbed.report.worths import edit_verdict

    amount, path, where = by if worth is None else worth, user_path(out), RuntimeChoice(runtime, jobs=jobs)
    if amount is None or None not in (worth, by):
        raise UserError("give either the worth to reach, or by how much to change it: --worth or --by")
    if not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise UserError(f"samples must be from {FEWEST_SAMPLES:,} to {MOST_SAMPLES:,}, but is {samples:,}")
    subject = one_concept(concept, define) if isinstance(concept, str) else as_concept(concept)
    check_aim(amount, "pawns" if subject.has_owner else "share")
    if subject.definition is None and where.is_in_containers:
        raise UserError("a Python function cannot be sent to a container; write it with api.define")
    with where.opened() as opened:
        source = weights_file(net, lambda: official_file(opened))
        read_net(source)
        check_net_output(other_than(path, source))
        check_occurs(subject)
        if subject.definition is None:
            subject = functions.with_stand_in(subject, load_positions(count=TELLING_SAMPLE))
        job = EditWorth(
            label="the edit",
            net=source,
            concept=subject.text,
            amount=amount,
            is_relative=worth is None,
            seed=seed,
            samples=samples,
        )
        finished = opened.run_one(job)
    save_net(path, read_net(finished.folder / EDITED_FILE))
    return ReportedEdit(**finished.output.set_fields(), net=str(out), verdict=str(edit_verdict(finished.output)))
