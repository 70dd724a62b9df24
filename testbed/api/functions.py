"""Gives a Python function a stand-in for a definition, so that experiments can take it as they take any concept."""

import functools
import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from testbed.api.arguments import ConceptLike, as_concept
from testbed.api.nets import load_positions
from testbed.base import progress
from testbed.base.errors import UserError
from testbed.board.native import GameTracker
from testbed.board.positions import Positions, join
from testbed.concepts import functions
from testbed.concepts.catalogue import Concept, define, spelling
from testbed.concepts.functions import Entries, FunctionRules, RememberedRule, Rule
from testbed.experiment.design import Design
from testbed.experiment.inputs import draw_sample
from testbed.formats import binpack
from testbed.formats.sampling import read_sample
from testbed.runtime.inputs import generated_data
from testbed.runtime.local import Runtime
from testbed.training.inputs import as_binpacks

TRIAL_POSITIONS = 3000
CHECKED_ONE_IN = 50
POSITIONS_OF_A_GAME, POSITIONS_OF_A_WALK = 130, 190  # in generated data

# The labels of the training data stay in memory, at 8 bytes each and twice that while they are sorted.
MOST_POSITIONS = 200_000_000
MOST_SECONDS = 3 * 3600


@functools.cache
def _trial_sample() -> Positions:
    return load_positions(count=TRIAL_POSITIONS)


def is_function(concept: ConceptLike) -> bool:
    return not isinstance(concept, str) and as_concept(concept).definition is None


def with_stand_in(given: ConceptLike, sample: Positions | None = None, data: Entries | None = None) -> Concept:
    """Returns a concept that has a definition. That of a function is a hash of its labels on the sample and data."""
    concept = as_concept(given)
    if concept.definition is not None:
        return concept
    sample = _trial_sample() if sample is None else sample
    data = np.zeros(0, np.uint64) if data is None else data
    digest = hashlib.sha256(concept.name.encode())  # two rare concepts may well agree on the whole sample
    digest.update(concept.classes(sample).tobytes())
    digest.update(data.data)
    definition = functions.stand_in_for(digest.hexdigest())
    holds = RememberedRule(concept.name, definition, concept, data)
    owner = RememberedRule(concept.name, definition, concept.white_has_it) if concept.white_has_it else None
    functions.register(FunctionRules(holds, owner))
    return define(spelling(concept.name).strip("_"), definition, concept.meaning)


def names_and_definitions(concepts: Sequence[ConceptLike]) -> tuple[list[str], dict[str, str]]:
    """Returns the names of all these concepts, and the definitions of those that were given as more than a name."""
    named = [given if isinstance(given, str) else with_stand_in(given) for given in concepts]
    names = [each if isinstance(each, str) else each.name for each in named]
    definitions: dict[str, str] = {}
    for name, definition in (each.text for each in named if isinstance(each, Concept)):
        if name in definitions and (definitions[name] != definition or functions.is_stand_in(definition)):
            raise UserError(f"two of these concepts are called {name}; name one with api.Concept(name, function)")
        definitions[name] = definition
    return names, definitions


def state_cost(given: ConceptLike, design: Design, cores: int) -> float:
    """Says how long the function will take to label the training data, and returns those seconds."""
    concept, sample = as_concept(given), _trial_sample()
    started = time.perf_counter()
    holding = int(concept(sample).sum())
    if holding in (0, len(sample)):
        raise UserError(f"{concept.name} holds in {holding:,} of {len(sample):,} positions; check what it returns")
    if "data" not in design.method.input_files:
        return 0
    positions = _positions_to_train_on(design)
    seconds = (time.perf_counter() - started) * positions / len(sample) / cores
    cost = f"Labelling about {positions:,} training positions with {concept.name} takes {progress.duration(seconds)}"
    if seconds > MOST_SECONDS or positions > MOST_POSITIONS:
        raise UserError(
            f"{cost}. The limits for a Python function are {MOST_POSITIONS:,} positions and "
            f"{progress.duration(MOST_SECONDS)}. Write it with api.define, or use the profile quick"
        )
    progress.note(f"{cost} on every call. A concept from api.define needs no such time")
    return seconds


def _positions_to_train_on(design: Design) -> int:
    profile = design.profile
    if not profile.data:
        generation = profile.generation
        return generation.games * max(generation.walks * POSITIONS_OF_A_WALK, POSITIONS_OF_A_GAME)
    chunks = _chunks(profile.data_files)
    return len(_positions_of(chunks[0])) * sum(chunk.size for chunk in chunks) // chunks[0].size


def _chunks(files: Sequence[Path]) -> list[binpack.Chunk]:
    return [chunk for path in as_binpacks(files).values() for chunk in binpack.list_chunks(path)]


def _positions_of(chunk: binpack.Chunk) -> Positions:
    return join(list(binpack.decode(chunk, chunk.read(), GameTracker())))


def _entries(rule: Rule, chunk: binpack.Chunk) -> Entries:
    return functions.entries_of(rule, _positions_of(chunk))


@contextmanager
def _processes(count: int) -> Iterator[Callable[..., Iterator[Entries]]]:
    """Yields a `map` that runs in so many processes, or in this one if that is one."""
    if count == 1:
        yield map
        return
    pool = ProcessPoolExecutor(count)  # unlike Python's own, it can send a function that a notebook defines
    try:
        yield pool.map
    finally:
        pool.shutdown(kill_workers=True)


def _check_labels(concept: Concept, chunk: binpack.Chunk, entries: Entries) -> None:
    """Another process imports the function's module anew, and so misses what this one has changed in it."""
    here = functions.entries_of(concept, _positions_of(chunk)[::CHECKED_ONE_IN])
    if not np.array_equal(here, entries[::CHECKED_ONE_IN]):
        raise UserError(
            f"{concept.name} gives the same position different labels. If it depends on a value that was changed "
            "after its module was imported, pass jobs=1"
        )


def labelled_for(given: ConceptLike, design: Design, runtime: Runtime) -> Concept:
    """Labels all that the experiment caches work on. An edited function then reuses no net that it would not give."""
    concept, profile = as_concept(given), design.profile
    sample, _ = draw_sample(runtime, profile.positions_file, profile.probing.sample, profile.probing.seed)
    if "data" not in design.method.input_files:
        return with_stand_in(concept, read_sample(sample))
    chunks = _chunks(profile.data_files or [generated_data(runtime, profile.generation)])
    by_chunk = []
    # Processes, because a Python function holds the interpreter's lock. They are new, so none has an outdated module.
    with (
        progress.task(f"Labelling the data with {concept.name}", len(chunks), "chunks") as task,
        _processes(runtime.slots(1)) as in_order,
    ):
        for chunk, entries in zip(chunks, in_order(functools.partial(_entries, concept), chunks), strict=True):
            _check_labels(concept, chunk, entries)
            by_chunk.append(entries)
            task.advance()
    data = np.concatenate(by_chunk)
    data.sort()
    return with_stand_in(concept, read_sample(sample), data)
