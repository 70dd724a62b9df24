"""A sweep of probes over nets: finds the nets, reads the settings, and runs it."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from testbed.base.errors import BadFile, UserError, quoted, suggestion
from testbed.base.job import Workplace
from testbed.board.positions import Positions
from testbed.concepts.catalogue import Concept
from testbed.concepts.targets import Target
from testbed.engine.nets import load_net, weights_file
from testbed.formats.sampling import at_most
from testbed.generation.sampling import SAMPLE_FILE, SampleSize
from testbed.nnue.architecture import FULL_WIDTH, Net
from testbed.probing.own import OwnLabels, OwnProbe
from testbed.probing.probes import AnyProbe
from testbed.probing.records import ProbeRow
from testbed.probing.settings import ProbeSettings, Tap
from testbed.probing.sweep import Question, Subject, Sweep
from testbed.probing.sweep_job import SweepProbes, SweptRows
from testbed.probing.taps import Untrained
from testbed.runtime.cache import Finished, scratch_folder
from testbed.runtime.inputs import official_file
from testbed.runtime.local import Runtime
from testbed.training.snapshots import INDEX, Snapshot, check_intact, listed_snapshots, snapshot_in

TAPS: tuple[Tap, ...] = get_args(Tap)


def _in_natural_order(path: Path) -> list[str | int]:
    """Returns a key that puts epoch2 before epoch10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path.name))]


def _nets_in(folder: Path) -> dict[Path, Snapshot | None]:
    """Returns the snapshots that its index lists, or else all its nets."""
    if snapshots := listed_snapshots(folder):
        return dict(snapshots)
    nets = [path for path in folder.iterdir() if path.suffix.lower() in (".nnue", ".npz")]
    if not nets:
        raise BadFile(folder, f"is a folder with neither {INDEX} nor a .nnue or .npz file")
    return dict.fromkeys(sorted(nets, key=_in_natural_order))


def find_subjects(nets: Sequence[object], seed: int, runtime: Runtime) -> list[Subject]:
    """Returns the nets behind these names, each once. All are read, so that a bad one fails before any work is done."""
    if not nets:
        raise UserError("name a net to probe")
    load = functools.lru_cache(1)(load_net)  # a lone net is read only once

    def of_file(name: str, path: Path, snapshot: Snapshot | None) -> Subject:
        if snapshot:
            check_intact(path, snapshot)
        load(path)
        return Subject(name, functools.partial(load, path), snapshot, path)

    def in_memory(name: str, net: Net | Untrained) -> Subject:
        return Subject(name, lambda: net)

    subjects = []
    for number, net in enumerate(nets, 1):
        if isinstance(net, Net | Untrained):
            name = "net" if isinstance(net, Net) else "untrained"
            subjects.append(in_memory(name if len(nets) == 1 else f"{name} {number}", net))
        elif not isinstance(net, str | Path):
            raise UserError(f"a net must be a name, a path or a loaded net, but is {quoted(repr(net))}")
        elif net == "untrained":
            subjects.append(in_memory("untrained", Untrained(FULL_WIDTH, seed)))
        elif (path := weights_file(net, lambda: official_file(runtime))).is_dir():
            subjects += [of_file(str(file), file, snapshot) for file, snapshot in _nets_in(path).items()]
        else:
            subjects.append(of_file(str(net), path, snapshot_in(path)))
    return list({subject.name: subject for subject in subjects}.values())


def _as_sequence(given: object) -> Sequence[object]:
    return list(given) if isinstance(given, list | tuple | set) else [given]


def _chosen_taps(given: object) -> list[Tap]:
    """Returns the taps for one name, several, or `all`."""
    names = [name for part in _as_sequence(given) for name in str(part).lower().replace(",", " ").split()]
    for name in set(names or [""]) - {*TAPS, "all"}:
        raise UserError(f"{quoted(name)} is not a tap. {suggestion(name, [*TAPS, 'all'])}")
    return [tap for tap in TAPS if tap in names or "all" in names]


def plan_sweep(nets: Sequence[object], named: Mapping[str, object], runtime: Runtime) -> Sweep:
    """`named` has the settings that the user gave. Its `tap` may be several, and its `probes` may be estimators."""
    taps = _chosen_taps(named.get("tap", ProbeSettings().tap))
    given = _as_sequence(named.get("probes", ProbeSettings().probes))
    # An estimator gets the rows of a nonlinear probe, so one of those stands for it when a dataset counts its rows.
    names = [probe if isinstance(probe, str) else "mlp" for probe in given]
    settings = ProbeSettings.checked({**named, "tap": taps[0], "probes": names})
    by_name: dict[str, AnyProbe] = {probe: probe for probe in settings.probes}
    probes = list(dict.fromkeys(by_name[each.lower()] if isinstance(each, str) else OwnProbe(each) for each in given))
    subjects = find_subjects(nets, settings.seed, runtime)
    if "probes" not in named and len(subjects) * len(taps) > 1:
        probes = ["ridge"]  # the others take hundreds of times as long
        settings = settings.changed(probes=probes)
    return Sweep(subjects, taps, probes, settings, runtime.slots(1))


def _check_names(questions: Sequence[Question]) -> None:
    names = [question.name for question in questions]
    for name in {name for name in names if names.count(name) > 1}:
        raise UserError(f"two of the concepts and targets are called {name}; give one another name")


def probe_sample(
    sweep: Sweep, questions: Sequence[Concept | Target], sample: Finished[SampleSize], runtime: Runtime
) -> Finished[SweptRows]:
    """Runs a sweep whose nets are files, in any runtime."""
    _check_names(questions)
    job = SweepProbes.of(sweep, questions, sample.folder / SAMPLE_FILE, sample.output.positions)
    with scratch_folder() as scratch:
        return runtime.perform(job, Workplace(scratch, sweep.jobs))


def probe(sweep: Sweep, questions: Sequence[Question], positions: Positions, most: int | None) -> list[ProbeRow]:
    """Runs the sweep on these positions, or on a seeded choice of `most` of them."""
    _check_names(questions)
    if most is None:
        return sweep.run(questions, positions)

    def sampled(array: Positions) -> Positions:
        return at_most(array, most, sweep.settings.seed, "probed")

    questions = [
        OwnLabels(each.name, sampled(each.values)) if isinstance(each, OwnLabels) else each for each in questions
    ]
    return sweep.run(questions, sampled(positions))
