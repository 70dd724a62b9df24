"""The manual says what the code does, and its examples run."""

import doctest
import inspect
import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import chess
import typer.main
import yaml
from markdown.extensions.toc import slugify

from testbed import api
from testbed.cli.main import app
from testbed.cli.overview import EXAMPLES
from testbed.experiment.profile import Profile
from tests.helpers import ROOT, slow

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_reference_pages_are_those_that_the_code_gives():
    for path, text in runpy.run_path(DOCS / "generate.py")["pages"]().items():
        assert path.read_text() == text, "run `make docs`"


def test_every_setting_is_explained():
    tables = {name: field.annotation for name, field in Profile.model_fields.items()}
    tables = {name: kind for name, kind in tables.items() if hasattr(kind, "model_fields")}
    settings = {name for kind in (Profile, *tables.values()) for name in kind.model_fields} - {"name", *tables}
    assert settings <= set(re.findall(r"^- `(\w+)", (DOCS / "profiles.md").read_text(), re.MULTILINE))


def test_the_manual_is_short_and_builds_without_a_broken_link():
    pages = list(DOCS.rglob("*.md"))
    assert len(pages) <= 17 and sum(len(page.read_text().split()) for page in pages) <= 16_000
    command = [sys.executable, "-m", "mkdocs", "build", "--config-file", ROOT / "mkdocs.yml", "--site-dir"]
    built = subprocess.run([*command, Path("site").absolute()], capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    assert "bishop_pair" in Path("site/search/search_index.json").read_text()


def test_the_links_of_the_pages_outside_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("[!.]*/README.md"), *ROOT.glob("studies/*/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [slugify(heading, "-") for heading in headings], f"{page}: {file}#{anchor}"


def test_help_has_an_example_of_every_command_that_the_command_accepts():
    commands = typer.main.get_command(app).commands
    examples = [shlex.split(example) for group in EXAMPLES.values() for example in group]
    assert sorted(name for name, *_ in examples) == sorted(commands)
    for name, *arguments in examples:
        commands[name].make_context(name, arguments)


def test_every_public_function_has_an_example_and_the_quick_ones_run(positions):
    for name in sorted(set(api.__all__) - {"UserError"}):
        names = {"api": api, "chess": chess, "positions": positions}
        example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(api, name)), names, name, None, 0)
        assert f"api.{name}(" in "".join(line.source for line in example.examples), name
        assert not doctest.DocTestRunner().run(example).failed, name


def test_the_python_examples_of_the_manual_run(stockfish):
    names = {}
    for block in blocks("python.md", "python"):
        exec(block, names)
    assert names["layer"].shape == (len(names["positions"]), 128) and names["result"]["rows"][0]["games"] == 10


def test_the_citation_has_the_projects_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


@slow
def test_the_tutorials_commands_run(stockfish):
    """The real run is made at the toy size, as it would take 17 minutes."""
    Path(".venv").symlink_to(sys.prefix)
    make = f"make -s -f {shlex.quote(str(ROOT / 'Makefile'))} -o light"
    for command in "".join(blocks("tutorial.md", "sh")).splitlines():
        at_toy_size = re.sub(r"(DEFINE=.*) OUT=", r"\1 PROFILE=smoke OUT=", command)
        subprocess.run(re.sub("^make", make, at_toy_size), shell=True, check=True)
    assert json.loads(Path("runs/knight/results.json").read_text())["provenance"]["seeds"] == [1, 2, 3]


@slow
def test_the_notebook_runs_and_shows_boards(stockfish):
    names, shown = {}, []
    for cell in json.loads((DOCS / "example.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"][:-1]), names)
            shown.append(eval(cell["source"][-1], names)._repr_html_())
    assert "<svg" in shown[0] and "smoke run" in shown[2] and "<svg" in shown[-1] and "bishop_pair" in shown[-1]
