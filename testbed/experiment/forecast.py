"""What an experiment would do and cost, found without doing any of it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from testbed.base.records import Record
from testbed.experiment import costs
from testbed.experiment.costs import Step, step
from testbed.experiment.design import Design
from testbed.experiment.measuring import probing_jobs
from testbed.experiment.method import NetSpec
from testbed.experiment.nets import Nets, kept_nets
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.status import standing_of
from testbed.files.hashes import remembered_sha256
from testbed.generation.sampling import SAMPLE_FILE, SamplePositions, autoencoders_sample
from testbed.matches.pairs import engine_pair_mb
from testbed.probing.jobs import TrainAutoencoder
from testbed.runtime.cache import cached
from testbed.runtime.local import Runtime


class Forecast(Record):
    folder: str
    jobs: list[Step]
    cores: int
    seconds: float
    disk_mb: float
    memory_mb: int


def forecast(design: Design, runtime: Runtime, folder: RunFolder) -> Forecast:
    profile = design.profile
    sampling = SamplePositions.of(profile.positions_file, profile.probing.sample, profile.probing.seed)
    sample = cached(sampling)
    drawing = step(sampling.label, 0.0003 * sampling.count, sampling.count / 13_000, sampling.memory_mb)

    kept = kept_nets(design, folder).files
    concepts = {concept.name: concept for concept in design.concepts}
    planned = design.method.planned_nets(profile, concepts, [net for net in design.nets if net not in kept])
    nets = [step(profile.label(net.name, net.seed), 0, 0, 0).unless_cached(True) for net in kept] + [*planned.steps]

    files = {**kept, **planned.files}
    design, matches = design.without_repeats({net: remembered_sha256(file) for net, file in files.items()}), []
    for match in folder.plan_for(design).commands.matches:
        left = match.games - standing_of(folder, match).games_done
        seconds = left * sum(map(costs.game_seconds, match.settings.limits)) / len(match.settings.limits)
        name = f"{match.games:,} games" + ("" if match.folder == "." else f" in {match.folder}")
        playing = step(name, seconds, left * costs.GAME_KB / 1024, engine_pair_mb(match.settings))
        matches.append(playing.unless_cached(not left))

    is_explained = all(each.cached for each in matches) and folder.has_searches
    games = sum(match.games for match in design.matches[: profile.seeds])
    explaining = step("the explanation", costs.EXPLAINING_SECONDS * games, games / 5000, 200)
    steps = [
        drawing.unless_cached(bool(sample)),
        *nets,
        *matches,
        *_probing(design, files, sample.folder / SAMPLE_FILE if sample else None),
        *_autoencoder(design),
        explaining.unless_cached(is_explained),
    ]
    cores = runtime.slots(1)
    return Forecast(
        folder=str(folder.path),
        jobs=steps,
        cores=cores,
        seconds=_seconds(steps, cores),
        disk_mb=sum(each.disk_mb for each in steps),
        memory_mb=max(each.memory_mb * runtime.slots(max(each.memory_mb, 1)) for each in steps),
    )


def _seconds(steps: Sequence[Step], cores: int) -> float:
    """Steps that can use only some cores run side by side, so the longest of them may set the time."""
    limited = [(each.core_seconds, each.most_cores) for each in steps if each.most_cores]
    longest = max((seconds / min(most, cores) for seconds, most in limited), default=0)
    shared = sum(each.core_seconds for each in steps if not each.most_cores) / cores
    return shared + max(longest, sum(seconds for seconds, _ in limited) / cores)


def _probing(design: Design, files: Mapping[NetSpec, Path], positions: Path | None) -> Iterator[Step]:
    """A probe can be looked up in the cache only once its net and its positions exist."""
    is_known = positions is not None and len(files) == len(design.nets)
    nets = Nets({net: files.get(net, Path()) for net in design.nets}, {})
    for concept in design.concepts:
        jobs = [job for own in probing_jobs(design, nets, concept, positions or Path()).values() for job in own]
        left = [job for job in jobs if not (is_known and cached(job))]
        seconds = len(left) * costs.probing_seconds(design.profile.probing)
        yield step(jobs[0].label, seconds, 0, jobs[0].memory_mb).unless_cached(not left)


def _autoencoder(design: Design) -> Iterator[Step]:
    if design.has_autoencoder:
        settings = design.profile.autoencoder
        sample = cached(autoencoders_sample(design.profile.positions_file, settings.sample, settings.seed))
        job = TrainAutoencoder(positions=sample.folder / SAMPLE_FILE if sample else Path(), settings=settings)
        seconds = settings.epochs * (0.0002 * settings.sample + 0.004 * settings.most_per_class)
        yield step(job.label, seconds, 0, job.memory_mb).unless_cached(bool(sample and cached(job)))
