"""The runtime: it runs jobs that the cache lacks, and plays matches. This one uses threads of this process."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.job import Job, Output, Workplace
from testbed.base.software import software
from testbed.base.threads import run_all
from testbed.files.locks import locked
from testbed.matches.pairs import engine_pair_mb
from testbed.matches.ratings import MatchResult
from testbed.runtime import cache
from testbed.runtime.cache import Finished, ImageSource, MadeWith, RuntimeFacts
from testbed.runtime.match_request import MatchRequest
from testbed.training.devices import Device, card_count, check_device

WORKER_MB = 300  # for each core of a job
MOST_NAMED = 3  # of the cached jobs, in a message


class Runtime:
    """Subclasses run the same work elsewhere, by overriding `perform` and `play`."""

    needs_own_engine = True

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs
        self.made_with: dict[str, list[MadeWith]] = {}  # of the results that it has handed out, by kind of job

    @property
    def facts(self) -> RuntimeFacts:
        """The full image says its tag, and docker/run adds the rest."""
        tag, image, base, digest = (os.environ.get(f"TESTBED_IMAGE_{part}") for part in ("TAG", "ID", "BASE", "DIGEST"))
        facts = RuntimeFacts(runtime="local")
        if tag:
            source = ImageSource(tag=tag, base=base, digests=[digest] if digest else [])
            facts = RuntimeFacts(**facts.set_fields(), image_sources={"full": source})
        return RuntimeFacts(**facts.set_fields(), images={"full": image}) if image else facts

    def check_device(self, device: Device) -> None:
        """Refuses a device that training could not use, before any long step."""
        check_device(device)

    def run(self, jobs: Sequence[Job[Output]], title: str = "") -> list[Finished[Output]]:
        """Returns the jobs' results in order. With a title, the jobs are shown as one step."""
        folders = [cache.folder_of(job) for job in jobs]
        by_folder = dict(zip(folders, jobs, strict=True))  # equal jobs run once
        done = {folder: finished for folder, job in by_folder.items() if (finished := cache.cached(job))}
        _note_reused([by_folder[folder] for folder in done])
        if missing := [job for folder, job in by_folder.items() if folder not in done]:
            done |= {finished.folder: finished for finished in self._run_side_by_side(missing, title)}
        for folder, job in by_folder.items():
            known = self.made_with.setdefault(job.CACHE_NAME, [])
            if done[folder].made_with not in known:
                known.append(done[folder].made_with)
        return [done[folder] for folder in folders]

    def run_one(self, job: Job[Output]) -> Finished[Output]:
        return self.run([job])[0]

    def _run_side_by_side(self, jobs: Sequence[Job[Output]], title: str) -> list[Finished[Output]]:
        at_once, cores = self.share_out(jobs)
        with progress.task(title, len(jobs), "jobs") if title else nullcontext() as task:

            def work(job: Job[Output]) -> Finished[Output]:
                finished = self._run_locked(job, cores)
                if task:
                    task.advance()
                return finished

            return run_all(work, jobs, at_once)

    def _run_locked(self, job: Job[Output], cores: int) -> Finished[Output]:
        """Runs the job, unless another process finished it while this one waited for the lock."""
        folder = cache.folder_of(job)
        with locked(folder.with_suffix(".lock")):
            if finished := cache.cached(job):
                return finished
            folder.mkdir(exist_ok=True)
            finished = self.perform(job, Workplace(folder, cores))
            cache.store(finished)
            return finished

    def perform(self, job: Job[Output], place: Workplace) -> Finished[Output]:
        """Runs the job in that folder, without the cache."""
        return Finished(job.run(place), place.folder, MadeWith(**self.facts.set_fields(), software=software()))

    def play(self, match: MatchRequest, folder: Path) -> MatchResult:
        """Plays from the calling thread, so that Ctrl-C reaches the match."""
        return match.play(folder, self.slots(engine_pair_mb(match.settings)), self.facts)

    def slots(self, memory_mb: int) -> int:
        """Returns how many pieces of work of that size can run at once."""
        return machine.workers(self.jobs, memory_mb)

    def cards(self, device: Device) -> int:
        """Returns how many nets train at once on this GPU device."""
        return card_count(device)

    def share_out(self, jobs: Sequence[Job[Output]]) -> tuple[int, int]:
        """Returns how many of the jobs run at once, and on how many cores each."""
        room = self.slots(max(job.memory_mb for job in jobs))
        cards = [self.cards(device) for device in {job.device for job in jobs if job.needs_gpu}]
        at_once = min(len(jobs), room, *cards)
        return at_once, max(1, self.slots(WORKER_MB) // at_once)

    def clear_leftovers(self, run: Path) -> None:
        """Removes what a killed process left running for that run's folder. Threads leave nothing."""

    def close(self) -> None:
        """Stops what the runtime started. This one starts nothing."""


def _note_reused(jobs: Sequence[Job[Output]]) -> None:
    if labels := list(dict.fromkeys(job.label for job in jobs if job.label)):
        more = f" and {len(labels) - MOST_NAMED} more" if len(labels) > MOST_NAMED else ""
        progress.note(f"Reusing {'; '.join(labels[:MOST_NAMED])}{more}")
