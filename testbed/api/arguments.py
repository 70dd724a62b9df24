"""The forms in which the API takes files, concepts and positions."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from testbed.base.errors import UserError
from testbed.board.positions import POSITION, Mask, Positions
from testbed.concepts.catalogue import Concept, one_concept

File = str | Path
ConceptLike = str | Concept | Callable[[Positions], Mask]


def as_concept(given: ConceptLike, definitions: Mapping[str, str] | None = None) -> Concept:
    if isinstance(given, Concept):
        return given
    if callable(given):
        return Concept(re.sub(r"\W", "", getattr(given, "__name__", "function")), given)
    if not isinstance(given, str):
        raise UserError(f"a concept's name or function is needed here, but this is of type {type(given).__name__}")
    return one_concept(given, definitions)


def names_and_definitions(concepts: Sequence[str | Concept]) -> tuple[list[str], dict[str, str]]:
    """Returns the names of all these concepts, and the definitions of those that were given as more than a name."""
    names = [concept.name if isinstance(concept, Concept) else concept for concept in concepts]
    return names, dict(as_concept(concept).text for concept in concepts if callable(concept))


def as_positions(given: object) -> Positions:
    if not isinstance(given, np.ndarray) or given.dtype != POSITION or given.ndim != 1:
        raise UserError("the positions must be an array from load_positions or from_fens")
    return given


def as_list(files: File | Sequence[File]) -> Sequence[File]:
    return [files] if isinstance(files, File) else files
