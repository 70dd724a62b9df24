"""Writes the reference pages from the code: `make docs`. All that follows a page's marker is replaced."""

import ast
import inspect
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from testbed import api
from testbed.base.settings import Settings
from testbed.cli.main import app
from testbed.cli.overview import EXAMPLES
from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment.planned.plan import Terms
from testbed.experiment.profile import Profile

DOCS = Path(__file__).parent
MARKER = "<!-- `make docs` writes the rest of this page from the code. -->\n"


def _flag(parameter: Any) -> str:
    return f"- `{'/'.join([*parameter.opts, *parameter.secondary_opts])}`: {parameter.help}"


def _flags(command: Any) -> list[str]:
    return [_flag(each) for each in command.params if each.opts[0].startswith("--")]


def commands() -> Iterator[str]:
    top: Any = typer.main.get_command(app)
    of_data = {f"data {name}": command for name, command in top.commands["data"].commands.items()}
    distinct = [command for name, command in (top.commands | of_data).items() if name != "study"]
    uses = Counter(flag for command in distinct for flag in _flags(command))
    commonest = {flag.split("`")[1]: flag for flag, count in reversed(uses.most_common()) if count > 1}
    yield "## Flags that several commands share"
    yield "Every command takes `--json`."
    yield "\n".join(sorted(commonest.values()))
    for title, examples in EXAMPLES.items():
        yield f"## {title}"
        for example in examples:
            name = example.partition(" ")[0]
            for full_name, command in (of_data if name == "data" else {name: top.commands[name]}).items():
                arguments = [each.metavar or each.name.upper() for each in command.params if each.opts[0][0] != "-"]
                shared = [
                    f"`{name}`" for name, flag in commonest.items() if flag in _flags(command) and name != "--json"
                ]
                yield f"### {' '.join([full_name, *arguments])}"
                if full_name == "study":
                    yield f"{command.help} It takes the flags of `gauntlet`."
                    continue
                yield f"{command.help} Shares {', '.join(sorted(shared))}." if shared else command.help
                yield "\n".join(flag for flag in _flags(command) if flag not in commonest.values())


def _meanings(table: type[Settings]) -> dict[str, str]:
    """Returns the docstring under each field, which Python itself does not keep."""
    meanings = {}
    for kind in table.__mro__[: table.__mro__.index(Settings)]:
        (definition,) = ast.parse(inspect.getsource(kind)).body
        assert isinstance(definition, ast.ClassDef)
        for field, below in itertools.pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                meanings[ast.unparse(field.target)] = " ".join(ast.literal_eval(below.value).split())
    return meanings


def _settings_of(title: str, table: type[Settings]) -> Iterator[str]:
    meanings, lines = _meanings(table), []
    for name, default in table().plain().items():
        has_no_default = default in (None, "", []) or isinstance(default, dict)
        shown = name if has_no_default else f"{name}={json.dumps(default, separators=(',', ':'))}"
        if name in meanings:
            lines.append(f"- `{shown}`: {meanings[name]}")
    yield f"### {title}"
    yield "\n".join(lines)


def settings() -> Iterator[str]:
    yield from _settings_of("The top level", Profile)
    for name, field in Profile.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, Settings):
            yield from _settings_of(f"`[{name}]`", field.annotation)
    yield from _settings_of("A plan", Terms)


def concepts() -> Iterator[str]:
    yield "\n".join(f"- `{name}`: {built_in()[name].meaning}." for name in PAPER_CONCEPTS)
    yield f"The others are {', '.join(f'`{name}`' for name in built_in() if name not in PAPER_CONCEPTS)}."


def functions() -> Iterator[str]:
    for name in sorted(set(api.__all__) - {"UserError"}, key=str.lower):
        function = getattr(api, name)
        parameters = inspect.signature(function).parameters.values()
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        text, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
        yield f"## {name}"
        yield f"`{name}{plain}`"
        yield " ".join(text.split())
        yield f"```pycon\n{re.sub(r'  # doctest.*', '', prompt + example)}\n```"


def pages() -> dict[Path, str]:
    makers = {"commands.md": commands, "profiles.md": settings, "concepts.md": concepts, "api.md": functions}
    texts = {}
    for name, blocks in makers.items():
        written, _, _ = (DOCS / name).read_text().partition(MARKER)
        texts[DOCS / name] = written + MARKER + "\n" + "\n\n".join(filter(None, blocks())) + "\n"
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
