"""The README's gauntlet, whatever Python and compiler the checkout was set up with: `make test-fresh`."""

import hashlib

import pytest

from testbed.experiment.results import Results
from tests.helpers import ROOT, slow

# Of the three seeds' PGN files, as Python 3.11, gcc and Debian's engine gave them on x86-64.
GAMES_SHA256 = "9d50be083b46a7d6"


@slow
def test_the_default_gauntlet_plays_the_games_and_finds_the_figures_of_the_readme(default_run):
    games = b"".join((default_run / seed / "games.pgn").read_bytes() for seed in (".", "part-2", "part-3"))
    assert hashlib.sha256(games).hexdigest().startswith(GAMES_SHA256)
    here, published = Results.read(default_run / "results.json"), Results.read(ROOT / "studies/default_run.json")
    assert here.provenance.positions.sha256 == published.provenance.positions.sha256
    assert here.contrasts[0].cost.plain() == pytest.approx(published.contrasts[0].cost.plain())
    assert [row.elo for row in here.rows] == pytest.approx([row.elo for row in published.rows])
    assert [score.accuracy for score in here.probes] == pytest.approx(
        [score.accuracy for score in published.probes], abs=0.02
    )
