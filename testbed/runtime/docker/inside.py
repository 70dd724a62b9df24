"""What a container runs: one job or match, with its progress and outcome as JSON lines on standard error."""

import json
import os
import pkgutil
import signal
import sys
from pathlib import Path

from pydantic import Field, JsonValue, TypeAdapter

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.job import Workplace
from testbed.base.owner import end_with_owner
from testbed.base.records import Record
from testbed.base.software import software
from testbed.base.threads import run_all
from testbed.matches.match import MatchStopped
from testbed.runtime.cache import RuntimeFacts
from testbed.runtime.match_request import MatchRequest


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


def outcome_of(request: Request) -> Outcome:
    if not request.kind.startswith("testbed."):
        return Outcome(error=f"{request.kind} is not a job of the testbed")
    work = TypeAdapter(pkgutil.resolve_name(request.kind)).validate_python(request.fields)
    try:
        if isinstance(work, MatchRequest):  # which handles Ctrl-C itself
            return Outcome(result=work.play(request.folder, request.cores, request.where).plain())
        # In a thread of its own, Ctrl-C stops a job between two steps, with a checkpoint.
        (output,) = run_all(work.run, [Workplace(request.folder, request.cores)], 1)
        return Outcome(result=output.plain())
    except MatchStopped as stop:
        return Outcome(result=stop.result.plain(), error=str(stop), was_interrupted=stop.was_interrupted)
    except (UserError, OSError) as error:
        return Outcome(error=str(error))
    except KeyboardInterrupt:
        return Outcome(error="its container was stopped; the same command carries on")


if __name__ == "__main__":
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    progress.send_events()
    end_with_owner()
    request = Request.model_validate(json.loads(sys.argv[1]))
    os.umask(request.umask)
    outcome = outcome_of(request)
    print(json.dumps(Outcome(**outcome.set_fields(), software=software()).plain()), file=sys.stderr, flush=True)
