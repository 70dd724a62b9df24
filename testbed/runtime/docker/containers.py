"""Runs each job in a container of its own. The SDK only manages the life cycle; files carry the work."""

import json
import os
import threading
from dataclasses import replace
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.errors import UserError
from testbed.base.job import Image, Job, Output, WithFiles, Workplace
from testbed.base.spelling import spelled
from testbed.matches.match import MatchStopped
from testbed.matches.pairs import engine_pair_mb
from testbed.matches.ratings import MatchResult
from testbed.runtime.cache import Finished, MadeWith, RuntimeFacts
from testbed.runtime.docker.client import connect, no_gpu_remedy
from testbed.runtime.docker.images import FoundImage, base_of, built_image, chosen_recipe, find_image, image_of
from testbed.runtime.docker.inside import Outcome, Request
from testbed.runtime.docker.life_cycle import RUN_LABEL, ContainerTask, Launcher, label_of, memory_remedy
from testbed.runtime.docker.recipes import ImageRecipe
from testbed.runtime.docker.sandbox import Sandbox
from testbed.runtime.local import WORKER_MB, Runtime
from testbed.runtime.match_request import MatchRequest
from testbed.training.devices import Device, kind_of
from testbed.training.jobs import CheckDevice

SPARE_MB = 1500  # for Python, its libraries and /tmp
GPU_MB = 4000  # for CUDA's libraries
FILE_MB = 50  # for each input file, which may be a net


def _current_umask() -> int:
    """The umask can be read only by setting it, so call this before other threads write files."""
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


class Containers(Runtime):
    needs_own_engine = False

    def __init__(self, jobs: int | None = None) -> None:
        super().__init__(jobs)
        self._client = connect()
        self._launcher = Launcher(self._client)
        self._building = threading.Lock()
        self._images: dict[Image, FoundImage] = {}
        self._has_cuda_image = False
        self._umask = _current_umask()
        if os.environ.get("STOCKFISH"):
            build = spelled("images", "--engine=source")
            progress.warn(f"STOCKFISH is set, but containers play with their image's engine; `{build}` builds another")

    @property
    def facts(self) -> RuntimeFacts:
        return self._facts_of(*self._images)

    def _facts_of(self, *kinds: Image) -> RuntimeFacts:
        return RuntimeFacts(
            runtime="docker",
            images={kind: self._images[kind].id for kind in kinds},
            image_sources={kind: self._images[kind].source for kind in kinds},
        )

    def check_device(self, device: Device) -> None:
        if device != "cpu":
            self.perform(CheckDevice(device=device), Workplace(machine.cache_folder() / "cards", 1))

    def perform(self, job: Job[Output], place: Workplace) -> Finished[Output]:
        memory_mb = job.memory_mb + place.cores * WORKER_MB + (GPU_MB if job.needs_gpu else 0)
        sandbox = Sandbox(place.cores, memory_mb, place.folder, device=job.device)
        inside = replace(job, device=kind_of(job.device))
        outcome = self._run_container(str(job), inside, job.IMAGE, sandbox, place.folder / job.own_name)
        if outcome.error:
            raise UserError(outcome.error)
        made_with = MadeWith(**self._facts_of(job.IMAGE).set_fields(), software=outcome.software)
        return Finished(job.output_from(outcome.result), place.folder, made_with)

    def play(self, match: MatchRequest, folder: Path) -> MatchResult:
        each_mb = engine_pair_mb(match.settings)
        workers = self.slots(each_mb)
        sandbox = Sandbox(workers, (workers + 1) * each_mb, folder)
        outcome = self._run_container("the match", match, "engine", sandbox, folder)
        if outcome.result is None:
            raise UserError(outcome.error)
        result = MatchResult.model_validate(outcome.result).model_copy(update={"folder": str(folder)})
        if outcome.error:
            raise MatchStopped(outcome.error, result, outcome.was_interrupted)
        return result

    def slots(self, memory_mb: int) -> int:
        engine = self._launcher.engine
        fitting = min(machine.workers(None, memory_mb), engine.cores, engine.memory_mb * 4 // 5 // memory_mb)
        return self.jobs or max(1, fitting)

    def cards(self, device: Device) -> int:
        """Returns 1, because the host need not have a torch that can count the cards."""
        return 1

    def clear_leftovers(self, run: Path) -> None:
        self._launcher.run_label = label_of(run)
        self._launcher.remove_labelled(RUN_LABEL, label_of(run))

    def _image(self, kind: Image, device: Device) -> FoundImage:
        """CUDA's torch takes gigabytes, so only a job on a GPU has it built. Later jobs then share that image."""
        with self._building:
            if device != "cpu" and not self._has_cuda_image:
                recipe = replace(self._chosen_recipe(kind), torch="cuda")
                if not find_image(self._client, recipe.tag):
                    self._check_for_gpu(recipe, device)
                self._images[kind] = image_of(self._client, recipe)
                self._has_cuda_image = True
            elif kind not in self._images:
                recipe = self._chosen_recipe(kind)
                built = built_image(self._client, recipe)
                self._images[kind] = built or image_of(self._client, replace(recipe, torch="cpu"))
            return self._images[kind]

    def _chosen_recipe(self, kind: Image) -> ImageRecipe:
        recipe = chosen_recipe(self._client, kind)
        if not replace(recipe, torch="cpu").is_default:
            progress.note(f"The {kind} image has {recipe.arguments_as_text}, as last chosen with `images`")
        return recipe

    def _check_for_gpu(self, recipe: ImageRecipe, device: Device) -> None:
        """Looks for the card in the bare base image, because some engines ignore a request that they cannot meet."""
        script = """nvidia-smi -L >/dev/null 2>&1; echo '{"status":' $? '}'"""
        task = ContainerTask(
            "the check for a GPU",
            base_of(self._client, recipe).id,
            ["sh", "-c", script],
            Sandbox(1, SPARE_MB, device=device),
            machine.cache_folder() / "cards",
            is_answer=lambda event: "status" in event,
        )
        if self._launcher.run(task).event["status"]:
            raise UserError(no_gpu_remedy())

    def _run_container(self, name: str, work: WithFiles, image: Image, sandbox: Sandbox, claim: Path) -> Outcome:
        """`sandbox` has the work's folder, and gets its input files here."""
        assert sandbox.writable
        sandbox.writable.mkdir(parents=True, exist_ok=True)
        folder, sources = sandbox.writable.resolve(), dict[Path, Path]()

        def mounted(path: Path) -> Path:
            """Files keep their paths, so that messages name them as the user knows them."""
            inside = Path(os.path.normpath(path.absolute()))
            sources[inside] = path.resolve()
            return inside

        kind = f"{type(work).__module__}:{type(work).__name__}"
        fields, image_id = work.relocated(mounted).plain(), self._image(image, sandbox.device).id
        where = self._facts_of(image)
        request = Request(kind=kind, fields=fields, folder=folder, cores=sandbox.cores, umask=self._umask, where=where)
        memory_mb = SPARE_MB + sandbox.memory_mb + FILE_MB * len(work.files)
        answer = self._launcher.run(
            ContainerTask(
                name,
                image_id,
                ["python", "-m", "testbed.runtime.docker.inside", json.dumps(request.plain())],
                replace(sandbox, writable=folder, readable=sources, memory_mb=memory_mb),
                claim,
                is_answer=lambda event: "software" in event,
            )
        )
        outcome = Outcome.model_validate(answer.event)
        if answer.interruption and not outcome.was_interrupted:  # a match answers with the rating of what it has
            raise answer.interruption
        if outcome.error and not outcome.was_interrupted and (answer.memory_warning or "(Killed)" in outcome.error):
            # Not every engine notices when the limit kills a process other than the container's first.
            suspicion = f"the container of {name} has probably run out of memory: {memory_remedy(answer.memory_mb)}"
            return outcome.model_copy(update={"error": f"{answer.memory_warning or suspicion}\n  {outcome.error}"})
        if answer.memory_warning:
            progress.warn(answer.memory_warning)
        return outcome

    def close(self) -> None:
        self._client.close()
