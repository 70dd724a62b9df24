"""The base of all settings: frozen, strict about unknown keys, and plain in their complaints."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from testbed.base.errors import UserError, quoted
from testbed.base.records import Plain


def _as_meant(given: Any, annotation: Any) -> Any:
    """One value stands for a list of one, a path for its name, and a choice may have any letter case."""
    if get_origin(annotation) is tuple:
        items = [given] if isinstance(given, str | int | float | os.PathLike) else given
        kind = get_args(annotation)[0]
        return [_as_meant(item, kind) for item in items] if isinstance(items, list | tuple) else items
    if get_origin(annotation) is Literal and isinstance(given, str):
        return given.lower()
    return os.fspath(given) if isinstance(given, os.PathLike) else given


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_write(cls, given: Any, info: ValidationInfo) -> Any:
        return _as_meant(given, cls.model_fields[str(info.field_name)].annotation)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(part for part in first["loc"] if isinstance(part, str))
            cause = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
            cause = {"too_short": "must list at least one", "int_parsing": "must be whole numbers"}.get(
                first["type"], cause
            )
            if first["type"] == "extra_forbidden":
                cause = cls._why_unknown(str(first["loc"][-1]))
            elif name and not isinstance(first["input"], dict):
                cause += f", but is {quoted(str(first['input']))}"
            raise UserError(f"{name} {cause}".strip()) from None

    @classmethod
    def _why_unknown(cls, name: str) -> str:
        """Says where a setting belongs that was put in the wrong table."""
        kinds = {table: field.annotation for table, field in cls.model_fields.items()}
        places = [f"under [{table}]" for table, kind in kinds.items() if name in getattr(kind, "model_fields", ())]
        places += ["at the top, before any table"] if name in kinds else []
        if not places:
            return "is not a setting (see docs/profiles.md)"
        return f"is not a setting there; put it {' or '.join(places)}"

    def changed(self, **changes: Any) -> Self:
        """Returns a checked copy. None stands for an option that the user left out."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.checked(self.model_dump() | given)

    def plain(self) -> Plain:
        return self.model_dump(mode="json")


def differences(stored: BaseModel, wanted: BaseModel) -> list[str]:
    """Returns a sentence for each value that differs."""
    return _differences(stored.model_dump(mode="json"), wanted.model_dump(mode="json"), "")


def _differences(stored: Plain, wanted: Plain, prefix: str) -> list[str]:
    found = []
    for name in {**stored, **wanted}:
        old, new = stored.get(name), wanted.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            found += _differences(old, new, f"{prefix}{name}.")
        elif old != new:
            found.append(f"{prefix}{name} was {_shown(old)} and is now {_shown(new)}")
    return found


def _shown(value: object) -> object:
    return "unset" if value is None else value


def refuse_changes(subject: str, changes: Sequence[str]) -> None:
    if changes:
        raise UserError("\n  ".join([f"{subject} with other settings; remove it, or choose another --out:", *changes]))
