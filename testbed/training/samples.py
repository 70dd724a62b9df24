"""Training data as an endless, shuffled and repeatable stream, in memory that does not grow with it."""

import ctypes
import itertools
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.base.errors import UserError
from testbed.base.threads import in_background, stop_if_cancelled, stream_map
from testbed.board.native import GameTracker, SkipRules
from testbed.board.positions import NO_MOVE, Mask, Positions, join, piece_counts
from testbed.concepts.removal import Removal
from testbed.formats import binpack
from testbed.training.recipe import Recipe
from testbed.training.skipping import NO_THINNING, Thinning

SURVEY_POSITIONS = 500_000
SURVEY_CHUNKS = 64
VALIDATION_CHUNKS = 256
MOST_CHUNKS_PER_WINDOW = 512

# Of real games, 1% of the positions are in shorter ones. Once they are shuffled, 97% seem to be.
SHORTEST_GAME = 8  # positions
MOST_WITHOUT_A_GAME = 0.1  # their share


class TrainingData:
    """Uncompressed binpack files, split by game into training and validation."""

    def __init__(self, paths: Sequence[Path], recipe: Recipe) -> None:
        self.name = ", ".join(map(str, paths))
        self.recipe = recipe
        self.chunks = [chunk for path in paths for chunk in binpack.list_chunks(path)]
        self._survey_order = seeds.stream(0, "survey").permutation(len(self.chunks))

        # The survey samples what reaches the piece-count rule. Its make-up sets that rule and the size of a window.
        blocks: list[Positions] = []
        for index in self._survey_order[:SURVEY_CHUNKS]:
            blocks.append(self.read(index, self.rules(0, NO_THINNING), lambda block: ~self.held_out(block)))
            if sum(map(len, blocks)) >= SURVEY_POSITIONS:
                break
        self.survey = join(blocks)
        self._surveyed_chunks = len(blocks)
        if not len(self.survey):
            raise UserError(f"{self.name}: no position is left to train on after skipping and holding out games")
        # Entries without a move pass for generated ones, whose result means nothing.
        has_results = np.any((self.survey["move"] == NO_MOVE) & (self.survey["result"] != 0))
        if has_results and min(recipe.start_lambda, recipe.end_lambda) < 1:
            raise UserError(
                f"{self.name}: entries without moves are trained on their scores alone, so lambda must be 1"
            )

    @property
    def usable_positions(self) -> int:
        """An estimate, from the surveyed chunks, of how many positions there are to train on."""
        return len(self.survey) * len(self.chunks) // self._surveyed_chunks

    def held_out(self, positions: Positions) -> Mask:
        """Returns which positions are kept for validation.

        The game's own hash decides, so no seed, order of files or copy of a game moves it across.
        """
        return seeds.lottery(positions["game"], 0, "validation") < self.recipe.held_out_games

    def rules(self, seed: int, thinning: Thinning) -> SkipRules:
        table = (ctypes.c_double * 33)(*thinning.by_piece_count.clip(max=1))
        return SkipRules(seed, 1 / thinning.one_in, self.recipe.skip_tactical, self.recipe.skip_by_result, table)

    def read(self, index: int, rules: SkipRules, wanted: Callable[[Positions], Mask]) -> Positions:
        stop_if_cancelled()
        chunk = self.chunks[index]
        blocks = binpack.decode(chunk, chunk.read(), GameTracker(), rules)
        kept = [block.compress(wanted(block)) for block in blocks]
        return kept[0] if len(kept) == 1 else join(kept)

    def kept_per_chunk(self, arrivals: Positions, thinning: Thinning) -> float:
        shares = thinning.by_piece_count[piece_counts(arrivals)] / thinning.one_in
        return float(np.where(arrivals["move"] == NO_MOVE, 1, shares).sum() / self._surveyed_chunks)

    def validation(self) -> Positions:
        """Returns the validation positions. They are the same for every net, and include those with the concept."""
        blocks = []
        found = 0
        for index in self._survey_order[:VALIDATION_CHUNKS]:
            blocks.append(self.read(index, self.rules(0, NO_THINNING), self.held_out))
            found += len(blocks[-1])
            if found >= self.recipe.validation_samples:
                break
        return join(blocks)[: self.recipe.validation_samples]


def are_whole_games(positions: Positions) -> bool:
    """Says whether the data kept each game together. If not, one game is on both sides of the split."""
    _, games, sizes = np.unique(positions["game"], return_inverse=True, return_counts=True)
    # Entries with neither a move nor a move number pass for one long game, in whatever order they are.
    lacks_game = (sizes[games] < SHORTEST_GAME) | ((positions["move"] == NO_MOVE) & (positions["ply"] < 2))
    return bool(lacks_game.sum() < MOST_WITHOUT_A_GAME * len(positions))


class _Window(NamedTuple):
    positions: Positions
    order: NDArray[np.int64]


class Shuffled:
    """Chunks in a new order on every pass, shuffled in windows. A window depends only on its number."""

    def __init__(
        self, data: TrainingData, seed: int, removal: Removal | None, buffer: int, cursor: Sequence[int], jobs: int
    ) -> None:
        self._data, self._seed, self._removal = data, seed, removal
        arrivals = data.survey.compress(~removal(data.survey)) if removal else data.survey
        # As in the paper, the concept goes first, so the piece-count rule restores the mix of phases.
        self._thinning = Thinning.fitted(arrivals, data.recipe)
        per_chunk = max(data.kept_per_chunk(arrivals, self._thinning), 1)
        self._chunks_per_window = min(math.ceil(buffer / per_chunk), MOST_CHUNKS_PER_WINDOW)
        self._window_number, self._taken = cursor
        self._window: _Window | None = None
        windows = self._windows_from(self._window_number, jobs)
        self._windows = in_background(windows, ahead=1) if jobs else windows

    @property
    def cursor(self) -> list[int]:
        return [self._window_number, self._taken]

    def _visits(self, first: int) -> Generator[tuple[int, int], None, None]:
        first_pass, skipped = divmod(first, len(self._data.chunks))
        for number in itertools.count(first_pass):
            order = seeds.stream(self._seed, "pass", number).permutation(len(self._data.chunks))
            yield from ((number, index) for index in order[skipped if number == first_pass else 0 :].tolist())

    def _wanted(self, block: Positions) -> Mask:
        unwanted = self._data.held_out(block)
        return ~(unwanted | self._removal(block) if self._removal else unwanted)

    def _read(self, visit: tuple[int, int]) -> Positions:
        rules = self._data.rules(seeds.derive(self._seed, "skipping", *visit), self._thinning)
        _, chunk_index = visit
        kept = self._data.read(chunk_index, rules, self._wanted)
        return self._thinning.with_repeats(kept, seeds.stream(self._seed, "repeats", *visit))

    def _windows_from(self, first: int, jobs: int) -> Generator[_Window, None, None]:
        empty_chunks = 0  # in a row
        with closing(stream_map(self._read, self._visits(first * self._chunks_per_window), jobs)) as chunks:
            for number in itertools.count(first):
                positions = join(list(itertools.islice(chunks, self._chunks_per_window)))
                empty_chunks = 0 if len(positions) else empty_chunks + self._chunks_per_window
                if empty_chunks > len(self._data.chunks) + MOST_CHUNKS_PER_WINDOW:
                    raise UserError(f"{self._data.name}: next to nothing is left to train on after skipping")
                yield _Window(positions, seeds.stream(self._seed, "window", number).permutation(len(positions)))
                del positions  # so that it can be freed before the next is built

    def take(self, count: int) -> Positions:
        parts = []
        while count:
            if self._window is None:
                self._window = next(self._windows)
            parts.append(self._window.positions.take(self._window.order[self._taken : self._taken + count]))
            self._taken += len(parts[-1])
            count -= len(parts[-1])
            if self._taken == len(self._window.order):
                self._window = None
                self._window_number += 1
                self._taken = 0
        return parts[0] if len(parts) == 1 else join(parts)

    def close(self) -> None:
        self._windows.close()


class SampleStream:
    """Full batches without the removed samples. `cursor` resumes it exactly."""

    def __init__(
        self,
        data: TrainingData,
        seed: int,
        removal: Removal | None,
        cursor: Sequence[int] = (0, 0, 0, 0),
        jobs: int = 0,
    ) -> None:
        recipe = data.recipe
        self._batch = recipe.batch
        self._removal = removal = checked_removal(data, removal)
        buffer = min(recipe.shuffle_buffer, recipe.samples)
        is_paired = recipe.paired and removal is not None
        self._main = Shuffled(
            data, seeds.derive(seed, "samples"), None if is_paired else removal, buffer, cursor[:2], jobs
        )
        self._reserve = (
            Shuffled(data, seeds.derive(seed, "reserve"), removal, buffer // 2 + 1, cursor[2:], jobs)
            if is_paired
            else None
        )

    @property
    def cursor(self) -> list[int]:
        return self._main.cursor + (self._reserve.cursor if self._reserve else [0, 0])

    def next_batch(self) -> Positions:
        positions = self._main.take(self._batch)
        if self._reserve and self._removal:
            gaps = np.flatnonzero(self._removal(positions))
            positions.put(gaps, self._reserve.take(len(gaps)))
        return positions

    def close(self) -> None:
        self._main.close()
        if self._reserve:
            self._reserve.close()


def checked_removal(data: TrainingData, removal: Removal | None) -> Removal | None:
    """Returns the removal matched to this data. One that leaves nothing to train on is refused."""
    if removal is None:
        return None
    removal = removal.matched_to(data.survey)
    if removal(data.survey).mean() > 0.999:
        raise UserError(f"{data.name}: removing {removal} leaves nothing to train on")
    return removal
