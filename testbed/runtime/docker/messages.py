"""What the host asks of a container, and what the container answers."""

from pathlib import Path

from pydantic import Field, JsonValue

from testbed.base.records import Record
from testbed.runtime.cache import RuntimeFacts


class Request(Record):
    kind: str  # module:class, of a job or of a match's request
    fields: JsonValue
    folder: Path
    cores: int
    umask: int  # the caller's, which a container does not inherit
    where: RuntimeFacts  # a container cannot know its own image


class Outcome(Record):
    """A result, an error, or for a match that was stopped both."""

    result: JsonValue = None
    error: str | None = None
    was_interrupted: bool = False
    software: dict[str, str] = Field(default_factory=dict)  # the container's own
