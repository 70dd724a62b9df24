"""The published figures follow from the kept files."""

import runpy
import shutil

import pytest

from testbed.api.runs import report, verify
from testbed.base.records import first_difference
from testbed.base.spelling import STARTED_BY
from testbed.experiment.deriving import stored_results
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.profile_files import load_profile
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.shipped import ShippedNets
from testbed.files.hashes import sha256_of
from testbed.matches.ratings import Performance
from testbed.report.verdict import ThisUser, verdict
from tests.helpers import ROOT, slow

STUDY = ROOT / "studies"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    return lambda name: runpy.run_path(STUDY / name)


def test_the_kept_erasures_are_intact_and_follow_from_the_kept_ratings(script):
    kept = RunFolder(STUDY / "erasure")
    results, manifest, match = (
        script("erasure_tables.py")["Results"].read(kept.results_file),
        kept.manifest(),
        kept.match(),
    )
    for path in (kept.results_file, match.ratings_file):
        assert sha256_of(path) == manifest.files[kept.name_of(path)]
    assert [row.set_fields(Performance) for row in results.rows] == [
        row.set_fields(Performance) for row in match.ratings().rows
    ]
    assert results.provenance.settings.match == load_profile(STUDY / "erasure.toml").match


@slow
def test_the_deep_run_is_the_planned_one_and_follows_from_its_games(tmp_path):
    run = RunFolder(shutil.copytree(STUDY / "confirmation/deep", tmp_path / "deep"))
    results = stored_results(run)
    assert list(results.provenance.settings.match.depths) == [14, 15, 16]
    assert sum(row.games for row in results.rows) == 900

    report(run.path)
    # One such game takes 20 seconds to replay.
    assert verify(run.path, games=0).problems == []


def test_the_results_pages_have_the_kept_results(script):
    pages = script("redraw.py")["pages"]()
    assert len(pages) == 3
    for path, text in pages.items():
        assert path.read_text() == text


def test_the_figures_that_come_with_the_nets_follow_from_the_parts(script):
    derived = script("published.py")["published_study"](StudyFolder(STUDY / "confirmation/results"))
    assert first_difference(ShippedNets().study.plain(), derived.plain(), "the parts give") is None


def test_the_readme_shows_the_verdict_of_the_default_run(monkeypatch):
    monkeypatch.setenv(STARTED_BY, "make")
    results = Results.read(ROOT / "studies/default_run.json")
    assert " ".join(str(verdict(results, ThisUser("", [], None))).partition("For such a run,")[0].split()) in " ".join(
        (ROOT / "README.md").read_text().split()
    )
    settings = results.provenance.settings
    assert settings.match.games * settings.seeds == load_profile().match.games
