"""Joint ratings: against a published table, against their own definition, and by simulation."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed.api import rate_pgn
from testbed.base.errors import BadFile
from testbed.matches import foreign
from testbed.stats.joint import Encounters, joint_strengths

ELO_PER_LOGIT = 400 / math.log(10)


def tournament(results):
    """Writes a file in which each two players have that many wins, draws and losses."""
    text = ""
    for (white, black), counts in results.items():
        for result, count in zip(["1-0", "1/2-1/2", "0-1"], counts, strict=True):
            text += f'[White "{white}"]\n[Black "{black}"]\n[Result "{result}"]\n\n{result}\n\n' * count
    Path("a.pgn").write_text(text)
    return "a.pgn"


def rows_of(results, anchor, **options):
    return {row["name"]: row for row in rate_pgn(tournament(results), anchor, joint=True, **options)["rows"]}


def test_stiglers_table_of_citations_gives_the_published_abilities():
    """The counts are Stigler's. The abilities and errors are those of Turner and Firth's R package BradleyTerry2."""
    citations = {
        ("Biometrika", "Comm Statist"): (730, 0, 33),
        ("Biometrika", "JASA"): (498, 0, 320),
        ("Biometrika", "JRSS-B"): (221, 0, 284),
        ("Comm Statist", "JASA"): (68, 0, 813),
        ("Comm Statist", "JRSS-B"): (17, 0, 276),
        ("JASA", "JRSS-B"): (142, 0, 325),
    }
    published = {"JRSS-B": (0.2689541, 0.0708), "JASA": (-0.4795698, 0.0606), "Comm Statist": (-2.9490725, 0.1025)}
    rows = rows_of(citations, "Biometrika")
    assert list(rows) == list(published)
    for name, (ability, error) in published.items():
        assert rows[name]["elo"] / ELO_PER_LOGIT == pytest.approx(ability, abs=1e-6)
        assert (rows[name]["elo_high"] - rows[name]["elo"]) / ELO_PER_LOGIT / 1.96 == pytest.approx(error, rel=0.03)


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 4, 90]), st.integers(1, 3), st.integers(0, 4)), min_size=6, max_size=6)
)
def test_every_player_is_expected_to_score_what_it_did_whoever_the_anchor_is(counts):
    results = dict(zip(itertools.combinations("abcd", 2), counts, strict=True))
    rows = rows_of(results, "a")
    elos = {"a": 0} | {name: row["elo"] for name, row in rows.items()}
    for name, row in rows.items():
        opponents = {"".join(pair).strip(name): sum(games) for pair, games in results.items() if name in pair}
        expected = sum(games / (1 + 10 ** ((elos[other] - elos[name]) / 400)) for other, games in opponents.items())
        assert expected == pytest.approx(row["wins"] + row["draws"] / 2)
        assert row["elo_low"] < row["elo"] < row["elo_high"]
    assert rows_of(results, "d")["a"]["elo"] == pytest.approx(-elos["d"], abs=1e-6)


def test_a_gauntlet_has_the_same_rows_with_and_without_joint():
    results = {("a", "base"): (9, 9, 3), ("b", "base"): (5, 0, 0), ("c", "base"): (1, 7, 9)}
    rows = rows_of(results, "base", scale="ordo")
    assert rows == {row["name"]: row for row in rate_pgn("a.pgn", "base", "ordo")["rows"]}


def test_players_without_a_finite_rating_are_named_and_do_not_move_the_others(capsys):
    results = {("a", "b"): (6, 4, 2), ("b", "c"): (3, 4, 5)}
    rows = rows_of(results | {("perfect", "c"): (4, 0, 0), ("far", "away"): (1, 1, 1)}, "a")
    assert [rows[name]["elo"] for name in ("perfect", "far", "away")] == [None] * 3
    assert "no finite rating for 'perfect', 'far', 'away'" in capsys.readouterr().err
    assert rows["c"]["elo"] == pytest.approx(400 * math.log10(4 / 8 * 7 / 5))


def test_one_drawn_game_between_two_groups_leaves_their_gap_uncertain():
    rows = rows_of({("a", "b"): (99, 99, 99), ("b", "c"): (0, 1, 0), ("c", "d"): (99, 99, 99)}, "a")
    assert rows["b"]["elo_high"] < 50 and rows["d"]["elo_high"] > 600


def test_too_many_players_are_refused(monkeypatch):
    monkeypatch.setattr(foreign, "MOST_PLAYERS", 2)
    with pytest.raises(BadFile, match="has 3 players, and at most 2"):
        rows_of({("a", "b"): (1, 1, 1), ("b", "c"): (1, 1, 1)}, "a")


def test_intervals_cover_the_truth_when_openings_suit_some_players():
    chance = np.random.default_rng(1)
    players, openings, runs = 5, 50, 250
    truth = np.linspace(0, 0.8, players)
    first, second = np.repeat(list(itertools.combinations(range(players), 2)), openings, axis=0).T
    opening = np.arange(len(first)) % openings
    games = np.full(len(first), 2)
    covered = 0
    for _ in range(runs):
        suits = chance.choice([-0.12, 0.12], (players, openings))
        scores = 1 / (1 + np.exp(truth[second] - truth[first])) + suits[first, opening] - suits[second, opening]
        encounters = Encounters(first, second, games, games, chance.binomial(4, scores), opening)
        strengths = joint_strengths(encounters, players, 0)
        covered += sum(abs(each.log_odds - truth[player]) <= each.half_width for player, each in strengths.items())
    assert 0.93 <= covered / (runs * (players - 1)) <= 0.97
