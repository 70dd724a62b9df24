"""Records that are stored as JSON files with a format version."""

import json
from pathlib import Path
from typing import ClassVar, Self, TypeVar

from pydantic import ValidationError

from testbed.base.errors import BadFile, NewerFormat
from testbed.base.records import Plain, Record, first_fault
from testbed.files import migrations
from testbed.files.atomic import atomic_write

Kind = TypeVar("Kind", bound=Record)


class StoredRecord(Record):
    """A record that has a file of its own. A file of an earlier version is migrated as it is read."""

    FORMAT: ClassVar[str] = ""  # its name in migrations.py; a format that has never changed needs none

    @classmethod
    def read(cls, path: Path) -> Self:
        return checked(cls, cls.content_of(path), path)

    @classmethod
    def content_of(cls, path: Path) -> Plain:
        """Returns the file's JSON in today's form, without checking it."""
        if stand_in := migrations.in_place_of(cls.FORMAT, path):
            return stand_in
        version, content = _read_json(path, migrations.newest_version(cls.FORMAT))
        return migrations.migrated(cls.FORMAT, version, content, path)

    @classmethod
    def read_if_sound(cls, path: Path) -> Self | None:
        """Returns None if the file is missing, damaged or of another kind.

        A file from a later release is still refused.
        """
        try:
            return cls.read(path)
        except NewerFormat:
            raise
        except BadFile:
            return None

    def as_bytes(self) -> bytes:
        """Returns the content of its file."""
        content = {"version": migrations.newest_version(self.FORMAT), **self.plain()}
        return json.dumps(content, indent=1, allow_nan=False).encode() + b"\n"

    def write(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(self.as_bytes())


def _read_json(path: Path, newest: int) -> tuple[int, Plain]:
    """Returns a JSON file's format version and the rest of its content, unchecked."""
    if path.parent.is_file():
        raise BadFile(path.parent, "is a file, but a run's folder is needed")
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise BadFile(path, f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadFile(path, f"is not valid JSON: {error}") from error
    version = content.pop("version", None) if isinstance(content, dict) else None
    return check_version(path, version, newest), content


def check_version(path: Path, found: object, newest: int = 1) -> int:
    if not isinstance(found, int) or found < 1:
        raise BadFile(path, f"needs a format version, which is a whole number such as {newest}")
    if found > newest:
        raise NewerFormat(path, f"has format version {found}, but this release reads up to {newest}; upgrade it")
    return found


def checked(kind: type[Kind], content: object, path: Path) -> Kind:
    """Returns the content of the file at `path` as a record, or an error that names the field that is wrong."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise BadFile(path, f"is damaged: {first_fault(error)}") from None
