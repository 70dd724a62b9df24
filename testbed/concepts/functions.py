"""Concepts that are Python functions.

Experiments know a concept by its definition. A function has none, so it gets a stand-in with a hash of its labels.
A run stores the labels that it used, so it can be verified and drawn again where the function does not exist.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.base.errors import BadFile, UserError
from testbed.board.boards import to_boards
from testbed.board.positions import POSITION, START_FEN, Mask, Positions, from_fens, to_fens
from testbed.files.archives import read_arrays, write_arrays

Rule = Callable[[Positions], Mask]
Entries = NDArray[np.uint64]  # each is a position's key, with its label in the lowest bit

LABELS = "file of labels"
FEWEST_IN_TRAINING = 1000  # positions at once
_STAND_IN = re.compile(r"a Python function whose labels have the hash ([0-9a-f]{16})")
_LABEL_BIT = np.uint64(1)


@dataclass(frozen=True)
class BoardByBoard:
    """A function of a chess.Board, as a rule for an array of positions."""

    function: Callable[[Any], object]
    names_a_side: bool = False  # as `white_has_it` does, which may give None where no side has the concept
    _said_for_no: set[bool] = field(default_factory=set, init=False, compare=False)  # whether that was None

    def __call__(self, positions: Positions) -> Mask:
        truths = np.empty(len(positions), np.bool_)
        for index, board in enumerate(to_boards(positions)):
            try:
                truths[index] = self._truth_of(self.function(board))
            except Exception as error:  # the user's code may raise anything
                (fen,) = to_fens(positions[[index]])
                name = getattr(self.function, "__name__", "the function")
                raise UserError(f"{name} failed on the board {fen}: {_in_words(error)}") from error
        return truths

    def _truth_of(self, answer: object) -> bool:
        if not _is_yes_or_no(answer):
            raise TypeError(f"it gave {answer!r:.60}, which is no clear yes or no; return a bool")
        if not answer:
            self._said_for_no.add(answer is None)
        if len(self._said_for_no) > 1 and not self.names_a_side:
            raise TypeError(
                "it gives both None and False, and chess.BLACK is False too; return a bool. If it names a side, "
                "use api.Concept(name, lambda board: side(board) is not None, white_has_it=side)"
            )
        return bool(answer)


def _is_yes_or_no(answer: object) -> bool:
    """A count, a bitboard, a piece and a list of squares say whether there is any. A score or a word does not."""
    if answer is None or isinstance(answer, bool | np.bool_):
        return True
    if isinstance(answer, Real):
        return float(answer).is_integer() and float(answer) >= 0
    if isinstance(answer, list | tuple | set | frozenset | Mapping):
        members = list(answer.values() if isinstance(answer, Mapping) else answer)
        return not members or (any(members) and not any(isinstance(each, bool | np.bool_) for each in members))
    return not (callable(answer) or isinstance(answer, str | bytes | Enum | Iterator))


def _in_words(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def as_rule(function: Callable[[Any], Any]) -> Rule:
    """Returns the function itself if it takes an array of positions, and else gives it one board at a time."""
    start = from_fens([START_FEN])
    try:
        if np.ndim(function(start)):
            return function
        with_an_array = "it gave one value for all"
    except (AttributeError, TypeError) as error:
        with_an_array = _in_words(error)
    except Exception:  # it reads the array, but may need more than one position
        return function
    try:
        BoardByBoard(function)(start)
    except UserError as with_a_board:
        if "'numpy.ndarray' object has no attribute" in with_an_array:  # so it was surely written for a board
            raise
        raise UserError(f"{with_a_board}\n(It failed on an array of positions too: {with_an_array})") from with_a_board
    return BoardByBoard(function)


def keys_of(positions: Positions) -> Entries:
    """Returns a hash of all that a function can read of each position. Its lowest bit is left free for a label."""
    keys = np.zeros(len(positions), np.uint64)
    for name in POSITION.names or ():
        if name != "padding":
            keys = seeds.scramble(keys + positions[name].astype(np.uint64))
    return keys & ~_LABEL_BIT


def entries_of(rule: Rule, positions: Positions) -> Entries:
    return keys_of(positions) | rule(positions).astype(np.uint64)


@dataclass(eq=False)
class RememberedRule:
    """A rule that is asked only once about each position. Without its function, it knows only the stored labels."""

    name: str
    definition: str
    function: Rule | None = None
    of_training_data: Entries = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted
    _of_others: dict[int, bool] = field(default_factory=dict)

    def __call__(self, positions: Positions) -> Mask:
        keys = keys_of(positions)
        # A run does not store the training data's labels, so a few positions go the way that it does store.
        if len(self.of_training_data) and len(keys) >= FEWEST_IN_TRAINING:
            nearest = self.of_training_data.take(np.searchsorted(self.of_training_data, keys), mode="clip")
            if np.array_equal(nearest & ~_LABEL_BIT, keys):
                return np.asarray(nearest != keys)
        is_new = np.array([key not in self._of_others for key in keys.tolist()], np.bool_)
        if is_new.any():
            if self.function is None:
                raise UserError(f"{self.name} is a Python function, so this needs the Python program that defines it")
            self.learn(entries_of(self.function, positions.compress(is_new)))
        return np.array([self._of_others[key] for key in keys.tolist()], np.bool_)

    def learn(self, entries: Entries) -> None:
        self._of_others.update(zip((entries & ~_LABEL_BIT).tolist(), (entries & _LABEL_BIT == 1).tolist(), strict=True))

    @property
    def entries(self) -> Entries:
        return np.array(sorted(key | label for key, label in self._of_others.items()), np.uint64)


@dataclass(frozen=True)
class FunctionRules:
    holds: RememberedRule
    white_has_it: RememberedRule | None


_by_definition: dict[str, FunctionRules] = {}


def stand_in_for(labels_hash: str) -> str:
    return f"a Python function whose labels have the hash {labels_hash[:16]}"


def is_stand_in(definition: str) -> bool:
    return bool(_STAND_IN.fullmatch(definition))


def register(rules: FunctionRules) -> None:
    """Lets every job of this process find the function by its stand-in."""
    _by_definition[rules.holds.definition] = rules


def rules_for(name: str, definition: str) -> FunctionRules:
    """Returns the rules of a stand-in. Those of an unknown one refuse every position."""
    return _by_definition.get(definition) or FunctionRules(RememberedRule(name, definition), None)


def _labels_file(folder: Path, definition: str) -> Path:
    return folder / f"labels-{definition[-16:]}.npz"


def store_labels(definition: str, folder: Path) -> None:
    """Writes what the function has said so far. A definition in the concept language needs nothing."""
    if rules := _by_definition.get(definition):
        arrays = {part: rule.entries for part, rule in vars(rules).items() if rule}
        write_arrays(_labels_file(folder, definition), LABELS, None, arrays)


def recall_labels(name: str, definition: str, folder: Path) -> None:
    """Reads the labels that the folder has stored for a stand-in, unless the function itself is at hand."""
    known = _by_definition.get(definition)
    if not is_stand_in(definition) or (known and known.holds.function):
        return
    path = _labels_file(folder, definition)
    arrays = read_arrays(path, LABELS)
    if "holds" not in arrays or any(array.dtype != np.uint64 or array.ndim != 1 for array in arrays.values()):
        raise BadFile(path, "is damaged: it does not have a list of labels")
    has_owner = "white_has_it" in arrays
    rules = known or FunctionRules(
        RememberedRule(name, definition), RememberedRule(name, definition) if has_owner else None
    )
    rules.holds.learn(arrays["holds"])
    if rules.white_has_it:
        rules.white_has_it.learn(arrays["white_has_it"])
    register(rules)
