"""A run's findings use all of its games, and allow for each time that it was extended."""

from pathlib import Path

import pytest

from testbed import api
from testbed.experiment.deriving import stored_results
from testbed.experiment.run_folder import RunFolder
from tests.helpers import ROOT, edit_json, slow

pytestmark = pytest.mark.usefixtures("without_the_slow_last_steps")


def gauntlet(games=20, depths=(1,), **changes):
    profile = ROOT / "tests/stored/v2/profile.toml"
    return api.gauntlet("bishop_pair", profile=profile, match={"games": games, "depths": depths}, **changes)


@slow
def test_a_smaller_command_leaves_the_findings_and_a_larger_one_faces_a_stricter_test():
    first = gauntlet(seeds=2)
    for smaller in (gauntlet(10, seeds=1), gauntlet(seeds=2, controls=False), gauntlet(seeds=2)):
        assert (smaller["folder"], smaller["contrasts"], smaller["rows"]) == (
            first["folder"],
            first["contrasts"],
            first["rows"],
        )
    assert gauntlet(depths=[2], dry_run=True)["folder"] == f"{first['folder']}-2"

    (extended,) = gauntlet(24, seeds=1, out=first["folder"])["contrasts"]
    assert (first["contrasts"][0]["look"], extended["look"], extended["games"]) == (1, 2, 2 * 3 * 24)
    folder = RunFolder(Path(first["folder"]))
    edit_json(folder.results_file, lambda file: file.update(verdicts={}))
    (at_once,) = stored_results(folder).contrasts
    assert extended["extra_drop"] == at_once.extra_drop and extended["p"] == pytest.approx(min(4 * at_once.p, 1))
    assert extended["high"] > at_once.high


@slow
def test_verify_names_games_that_are_in_no_finding():
    folder = Path(gauntlet(seeds=1, out="few")["folder"])
    assert not any("no finding" in line for line in api.verify(folder, 0)["unchecked"])
    gauntlet(24, seeds=1, out="more")
    (folder / "pairs.log").write_bytes(Path("more/pairs.log").read_bytes())
    assert "8 games that were played in few, but are in no finding" in api.verify(folder, 0)["unchecked"]


def test_a_book_that_is_too_short_for_all_direct_games_gets_as_many_as_it_can(book):
    jobs = api.gauntlet("bishop_pair", book=book, match={"games": 300}, dry_run=True)["jobs"]
    assert "400 games in direct/bishop_pair" in [job["name"] for job in jobs]
