"""Opens the nets, engines and tables that a user names."""

import os
import re
from collections.abc import Mapping, Sequence

from testbed.api.arguments import File
from testbed.base.errors import BadFile, UserError, quoted
from testbed.engine.install import get_engine
from testbed.engine.nets import find_net, player_names
from testbed.files.hashes import quick_identity
from testbed.files.paths import user_path
from testbed.files.reading import first_bytes
from testbed.nnue.netfile import read_net
from testbed.runtime.local import Runtime
from testbed.sources.engines import EngineSource, Scores, ValuePositions
from testbed.sources.source import NetSource, Source
from testbed.sources.tables import TableSource

_NAMED = re.compile(r"(uci|table):(.*)", re.IGNORECASE | re.DOTALL)
_BEFORE_AN_OPTION = re.compile(r",(?=[^,=/]+=)")


def _parsed(given: File) -> tuple[str, File, dict[str, str]]:
    """Returns the kind, the file and the options of a name such as `uci:./engine,EvalFile=new.nnue`."""
    if not (isinstance(given, str) and (named := _NAMED.fullmatch(given))):
        return "net", given, {}
    file, *settings = _BEFORE_AN_OPTION.split(named[2])
    options = {name.strip().lower(): value.strip() for name, _, value in (each.partition("=") for each in settings)}
    if len(options) < len(settings):
        raise UserError(f"{quoted(given, 200)} sets an option twice")
    return named[1].lower(), file.strip(), options


def _title(file: File, options: Mapping[str, str]) -> str:
    return " ".join(player_names([file, *options.values()]))


def open_sources(given: Sequence[File], runtime: Runtime) -> list[Source]:
    def run(jobs: Sequence[ValuePositions], title: str) -> list[Scores]:
        return [finished.output for finished in runtime.run(jobs, title)]

    parsed = [_parsed(each) for each in given]
    titles = [options.pop("name", "") or options.get("column") or _title(file, options) for _, file, options in parsed]
    sources: list[Source] = []
    for name, (kind, file, options) in zip(player_names(titles), parsed, strict=True):
        if kind == "uci":
            sources.append(EngineSource(name, file, options, run))
        elif kind == "table":
            if unknown := options.keys() - {"column"}:
                raise UserError(f"a table has the options column and name, but not {quoted(min(unknown))}")
            sources.append(TableSource(name, user_path(file), options.get("column")))
        elif not (path := find_net(file)):
            sources.append(EngineSource(name, get_engine().path, {"use nnue": "false"}, run))
        elif first_bytes(path).startswith((b"\x7fELF", b"#!")) and os.access(path, os.X_OK):
            raise BadFile(path, f"is a program and no net; to run it, write uci:{path}")
        else:
            sources.append(NetSource(name, read_net(path, may_be_later=True), quick_identity(path), runtime.slots(1)))
    return sources
