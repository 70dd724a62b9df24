"""The forms in which the API takes files, concepts and positions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from testbed.base.errors import UserError
from testbed.board.positions import POSITION, Positions
from testbed.concepts.catalogue import Concept, one_concept
from testbed.concepts.functions import as_rule

File = str | Path
ConceptLike = str | Concept | Callable[[Any], Any]  # a function takes a chess.Board, or an array of positions


def as_concept(given: ConceptLike, definitions: Mapping[str, str] | None = None) -> Concept:
    if isinstance(given, Concept):
        if given.definition is not None:
            return given
        return replace(given, rule=as_rule(given.rule), white_has_it=given.white_has_it and as_rule(given.white_has_it))
    if callable(given):
        return Concept(re.sub(r"\W", "", getattr(given, "__name__", "function")), as_rule(given))
    if not isinstance(given, str):
        raise UserError(f"a concept's name or function is needed here, but this is of type {type(given).__name__}")
    return one_concept(given, definitions)


def as_positions(given: object) -> Positions:
    if not isinstance(given, np.ndarray) or given.dtype != POSITION or given.ndim != 1:
        raise UserError("the positions must be an array from load_positions or from_fens")
    return given


def as_list(files: File | Sequence[File]) -> Sequence[File]:
    return [files] if isinstance(files, File) else files
