"""A cached result is believed only while it is as it was stored."""

import shutil

import pytest

from testbed.generation.sampling import SamplePositions
from testbed.runtime.cache import RESULT, cached
from testbed.runtime.local import Runtime
from tests.helpers import ROOT, edit_json

JOB, OTHER = (SamplePositions.of(ROOT / "tests/stored/v1/data.binpack", count, 7) for count in (20, 30))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """These tests damage it, and another worker may be running one of them."""
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content["result"].update(positions=21),
        lambda content: content["result"].pop("skipped"),
        lambda content: content["files"].clear(),
    ],
)
def test_a_damaged_result_is_made_again(damage):
    finished = Runtime(1).run_one(JOB)
    assert cached(JOB) == finished
    edit_json(finished.folder / RESULT, damage)
    assert cached(JOB) is None and Runtime(1).run_one(JOB) == finished


def test_another_jobs_result_is_not_believed():
    own, other = Runtime(1).run([JOB, OTHER])
    shutil.copytree(other.folder, own.folder, dirs_exist_ok=True)
    assert cached(JOB) is None


def test_a_result_of_an_earlier_release_has_no_seal_and_is_kept():
    finished = Runtime(1).run_one(OTHER)
    edit_json(finished.folder / RESULT, lambda content: content.pop("seal"))
    assert cached(OTHER) == finished
