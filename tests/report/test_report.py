import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.experiment.results import Results
from testbed.report.checking import agree_but_for_rounding
from testbed.report.page import REPORT_FILES
from testbed.report.sections.drops import papers_drop
from testbed.report.table import tabulate
from tests.helpers import ROOT, edit_json, read_json, refusal, run, slow

INSPECTION = """<script>addEventListener("load", () => {
const visible = [...document.querySelectorAll("figure")].filter(figure => figure.checkVisibility()).length;
document.querySelectorAll("details").forEach(each => each.open = true);
document.body.style.maxWidth = "WIDTHpx";
document.title = JSON.stringify({
  visible,
  cut: [...document.querySelectorAll(".wide")].filter(each => each.scrollWidth > each.clientWidth).length,
  drawn: [...document.images].filter(image => image.naturalWidth > 100).length,
  images: document.images.length,
  first: document.querySelector("h2").innerText, text: document.body.innerText,
  requests: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth > innerWidth,
})})</script>"""


@slow
def test_a_study_exports_each_of_the_papers_tables_and_figures(study):
    for number in range(2, 7):
        (figure,) = study.glob(f"figures/figure{number}_*.svg")
        assert figure.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    for number in (4, 5, 6):
        assert {path.suffix for path in study.glob(f"tables/table{number}_*")} == {".csv", ".json", ".tex"}
    rows = list(csv.DictReader((study / "tables/table4_elo_drop.csv").read_text().splitlines()))
    assert [float(row["drop"]) for row in rows] == [-row["elo"] for row in read_json(study / "results.json")["rows"]]
    assert [row["paper_drop"] for row in rows[:2]] == ["21.7", ""]
    assert set(read_json(study / "report.json")["files"]) <= set(REPORT_FILES)


def test_a_moved_run_is_redrawn_the_same(gauntlet_folder, moved):
    (moved / "report.html").unlink()
    run("report", moved)
    assert (moved / "report.html").read_bytes() == (gauntlet_folder / "report.html").read_bytes()
    assert "results.json: cannot be read" in refusal("report", moved / "tables")


@pytest.mark.parametrize("width", [390, 1200])
def test_the_page_opens_offline_in_a_real_browser_with_the_verdict_first(gauntlet_folder, tmp_path, width):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    page = (gauntlet_folder / "report.html").read_text()
    (tmp_path / "page.html").write_text(
        page.replace("default-src 'none';", "script-src 'unsafe-inline';")
        + INSPECTION.replace("WIDTH", str(width - 32))
    )
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update "
        "disable-sync dump-dom"
    )
    flags += f" window-size={width},900 user-data-dir=profile" + " no-sandbox" * (os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(re.search("<title>(.*?)</title>", shown, re.DOTALL)[1])
    assert (seen["first"], seen["requests"], seen["overflow"]) == ("Verdict", 0, False)
    assert seen["drawn"] == seen["images"] > 10
    assert 2 <= seen["visible"] <= 4 and (width > 390 or not seen["cut"])
    assert "profile &lt;img src=x" in seen["text"] and not re.search(r"\b(nan|None|inf)\b", seen["text"])


def test_text_stays_text_in_csv_and_latex():
    table = tabulate("a", "A", [{"name": '=1+1,"&_\\', "elo": -1.5}], {"Name %": lambda row: row["name"]}, dict)
    assert list(csv.reader(table.csv().splitlines()))[1] == ["'=1+1,\"&_\\", "-1.5"]
    assert r"{Name \%} \\" in table.latex() and r"\&\_\textbackslash{}" in table.latex()


def test_the_sections_declare_every_file_that_they_write(gauntlet_folder):
    written = set(read_json(gauntlet_folder / "report.json")["files"])
    assert len(written) > 30 and written <= set(REPORT_FILES)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda results: results["probes"][0].update(accuracy="much"), "probes[0].accuracy must be a valid number"),
        (lambda results: results["probes"][1].pop("probe"), "probes[1].probe is missing"),
        (lambda results: results.update(arms=[]), "its arms and concepts do not agree"),
    ],
)
def test_damaged_results_are_named_with_the_field_that_is_wrong(tmp_path, change, complaint):
    run = shutil.copytree(ROOT / "tests/stored/v1/gauntlet", tmp_path / "run")
    edit_json(run / "results.json", change)
    with pytest.raises(UserError, match=re.escape(f"results.json: is damaged: {complaint}")):
        api.runs.report(run)


def test_a_built_in_name_with_another_definition_gets_no_published_drop():
    results = Results.read(ROOT / "studies/default_run.json")
    restricted, control = results.rows
    assert (papers_drop(results, restricted).drop, papers_drop(results, control)) == (21.7, None)
    redefined = results.concepts[0].model_copy(update={"definition": "one_side(count(own.bishops) > 0)"})
    assert papers_drop(results.model_copy(update={"concepts": [redefined]}), restricted) is None


@pytest.mark.parametrize(
    ("stored", "agrees"),
    [
        (b"queen,16.30123456789013,3", True),
        (b"queen,16.30124456789012,3", False),
        (b"queen,-16.30123456789012,3", False),
        (b"queen,16.30123456789012,4", False),
        (b"rook,16.30123456789012,3", False),
    ],
)
def test_a_table_from_another_processor_verifies_but_an_edited_one_does_not(stored, agrees):
    assert agree_but_for_rounding(stored, b"queen,16.30123456789012,3") == agrees


def test_the_tables_and_the_citation_compile_within_the_width_of_a_plain_article(gauntlet_folder):
    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        pytest.skip("pdflatex is not installed")
    for file in (*(tables := list(gauntlet_folder.glob("tables/*.tex"))), gauntlet_folder / "about/citation.bib"):
        shutil.copy(file, ".")
    inputs = "\n\n".join(rf"\input{{{table.name}}}" for table in tables)
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{graphicx}}\begin{{document}}{inputs}"
        "\n\n"
        r"\nocite{*}\bibliographystyle{plain}\sloppy\bibliography{citation}\end{document}"
    )
    for command in (latex := ["pdflatex", "-halt-on-error", "paper"], ["bibtex", "paper"], latex):
        said = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=True).stdout
    assert (
        len(tables) > 5
        and "Overfull \\hbox" not in said
        and "source hash" in " ".join(Path("paper.bbl").read_text().split())
    )


def test_a_finished_run_opens_as_tables_with_the_figures_of_its_csv_files(gauntlet_folder):
    tables = api.tables(gauntlet_folder)
    (row,) = csv.DictReader((gauntlet_folder / "tables/by_seed.csv").read_text().splitlines())
    assert tables["by_seed"].cost.tolist() == tables["costs"].extra_drop.tolist() == [pytest.approx(float(row["cost"]))]
    assert set(tables["worths"].net) == {"regular", *tables["drops"].name}
