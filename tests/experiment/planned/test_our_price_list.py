"""The price list in studies, as a reader gets it, and what the README and the manual say of it."""

import csv
import shutil
from pathlib import Path
from statistics import correlation, fmean

import pytest

from testbed.api.runs import report
from testbed.experiment.planned.findings import stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.report.sections.worth import too_small
from testbed.report.table import with_interval
from tests.helpers import ROOT, finish, start

STUDY = ROOT / "studies/prices"


@pytest.fixture(scope="module")
def findings():
    return stored_findings(StudyFolder(STUDY / "results"))


def text_of(page):
    return (ROOT / page).read_text().replace("\N{MINUS SIGN}", "-")


def test_its_plan_is_still_the_one_that_made_its_parts_and_they_give_its_findings():
    ours = StudyFolder(shutil.copytree(STUDY / "results", Path("ours"), ignore=shutil.ignore_patterns("games")))
    assert read_plan(STUDY / "plan.toml")[0].key == ours.plan().key
    status, out, err = finish(start("verify", ours.path, "--games", 0))
    assert status == 0 and "today's formulas" not in out, err


def test_every_planned_part_was_played(findings):
    assert not findings.missing


def test_the_readme_and_the_manual_have_the_drop_at_the_papers_depths(findings):
    (series,) = findings.in_depth["drop"]
    assert list(series.by_depth) == [4, 14, 15, 16]
    value, interval = with_interval(series.at_papers_depths).split(" ", 1)
    assert f"loses {value} Elo {interval}" in text_of("docs/results.md")
    assert f"loses {series.at_papers_depths.value:.0f} Elo" in text_of("README.md")


def test_its_report_names_each_seed_by_its_number():
    tables = (
        report(shutil.copytree(STUDY / "results", "ours", ignore=shutil.ignore_patterns("games"))).parent / "tables"
    )
    rows = csv.DictReader((tables / "by_seed.csv").read_text().splitlines())
    assert [row["seed"] for row in rows if row["concept"] == "bishop_pair"] == ["21", "22", "23"]


def test_the_readmes_table_has_every_real_concept_with_a_cost(findings):
    worths = {each.concept: each.worth.worth for each in findings.prices}
    costly = [row for row in findings.importance.contrasts if row.answer == "costs" and not row.is_sham]
    costly.sort(key=lambda row: -row.extra_drop)
    rows = [f"| `{row.concept}` | {worths[row.concept]:.2f} | {row.extra_drop:.1f} |\n" for row in costly]
    assert f"|---|--:|--:|\n{''.join(rows)}\n" in text_of("README.md")
    assert max(row.cost.half_width for row in costly) < 4.4


def test_the_manual_has_each_hypothesis_as_it_fell(findings):
    rows = [line for line in text_of("docs/results.md").splitlines() if "| Yes |" in line or "| No |" in line]
    for each, row in zip(findings.hypotheses, rows, strict=True):
        assert ("| Yes |" in row) == each.holds
        style = ".1f" if each.concept or each.claim == "parabola" else ".2f"
        value, interval = with_interval(each.figure, style).split(" ", 1)
        assert value.lstrip("-") in row and ("(" not in row or interval in row)


def test_two_correlations_differ_by_no_more_than_two(findings):
    (lead,) = (each.figure for each in findings.hypotheses if each.claim == "follows_better")
    assert (lead.value, lead.low, lead.high) == pytest.approx((-0.63, -2, 1.42), abs=0.01)


def test_a_concept_without_games_is_not_called_worthless_if_its_phases_cancel(findings):
    answers = {each.concept: too_small(each.worth) for each in findings.prices if each.cost is None}
    assert "a discount of 46% on a lead in the endgame" in answers["opposite_bishops"]
    assert "change of sign" not in answers["rook_a5_b3_f5_h6"]


def test_the_change_of_other_positions_goes_with_the_cost(findings):
    folder = StudyFolder(STUDY / "results")
    parts, rows = folder.parts(folder.plan()), findings.importance.contrasts
    changes = [fmean(edit.elsewhere for edit in parts[f"ignoring_{row.concept}"].edits) for row in rows]
    assert f"(r = {correlation(changes, [row.extra_drop for row in rows]):.2f})" in text_of("docs/results.md")
