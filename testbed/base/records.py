"""The base of every result that is stored or handed from one package to another."""

import math
from typing import Any

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, ValidationError, model_serializer

# A record as JSON has it. Only files and the public API see this form.
Plain = dict[str, Any]


class Record(BaseModel):
    """A frozen value whose fields are checked. A field that was never given is left out of its JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_serializer(mode="wrap")
    def _without_absent_fields(self, serialise: SerializerFunctionWrapHandler) -> object:
        return {name: value for name, value in serialise(self).items() if name in self.model_fields_set}

    def plain(self) -> Plain:
        return self.model_dump(mode="json")

    def set_fields(self, of: type["Record"] | None = None) -> Plain:
        """Returns the fields that were given, or those among them that `of` has, as arguments for another record."""
        return {name: getattr(self, name) for name in (of or type(self)).model_fields if name in self.model_fields_set}


def first_fault(error: ValidationError) -> str:
    """Returns a failed check in words, such as `rows[0].elo must be a valid number`."""
    fault = error.errors()[0]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    causes = {"missing": "is missing", "extra_forbidden": "does not belong there"}
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{field} {causes.get(fault['type'], message)}".strip()


def only_in(stored: object, right: object) -> object:
    """Returns `right` without the keys that `stored` lacks. A figure that a file does not give cannot be wrong."""
    if isinstance(stored, dict) and isinstance(right, dict):
        return {key: only_in(stored[key], value) for key, value in right.items() if key in stored}
    if isinstance(stored, list) and isinstance(right, list) and len(stored) == len(right):
        return list(map(only_in, stored, right))
    return right


def is_rounding_apart(one: float, other: float) -> bool:
    """Says whether two numbers differ at most in their last digits, which depend on the processor."""
    return math.isclose(one, other, rel_tol=1e-7, abs_tol=1e-9)


def first_difference(stored: object, right: object, source: str, place: str = "") -> str | None:
    """Says where two plain values differ, as `rows[0].elo is 3, but SOURCE 4`.

    The last digits of floats do not count.
    """
    if isinstance(stored, dict) and isinstance(right, dict):
        parts = [(stored.get(key), right.get(key), f"{place}.{key}") for key in {**stored, **right}]
    elif isinstance(stored, list) and isinstance(right, list) and len(stored) == len(right):
        parts = [
            (one, other, f"{place}[{index}]") for index, (one, other) in enumerate(zip(stored, right, strict=True))
        ]
    elif isinstance(stored, float) and isinstance(right, float) and is_rounding_apart(stored, right):
        return None
    else:
        return None if stored == right else f"{place.lstrip('.')} is {str(stored)[:60]}, but {source} {str(right)[:60]}"
    return next(filter(None, (first_difference(one, other, source, where) for one, other, where in parts)), None)


def flat(row: Record | Plain) -> Plain:
    """Returns a row's single values, and those of the records within it, as in `baselines_board`."""
    fields = row.plain() if isinstance(row, Record) else row
    cells = {name: value for name, value in fields.items() if not isinstance(value, dict | list)}
    for name, inner in fields.items():
        if isinstance(inner, dict):
            cells |= {f"{name}_{key}": value for key, value in flat(inner).items()}
    return cells
