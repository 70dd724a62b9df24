from pathlib import Path

import pytest

from testbed.api import rate_pgn
from testbed.base.errors import BadFile
from testbed.stats.sprt import log_likelihood_ratio
from tests.helpers import finish, shared, start

GAME = '[White "{}"]\n[Black "{}"]\n[Result "{}"]\n\n1. {} e5 {}\n\n'


def test_the_authors_match_is_a_known_answer():
    for scale, gap in (("logistic", 28.1), ("Ordo", 28.3)):
        (row,) = rate_pgn(str(shared("pgn/seed-author-match.pgn")), "regular_model", scale)["rows"]
        assert (row["wins"], row["draws"], row["losses"], round(row["elo"], 1)) == (11, 35, 16, -gap)


def test_repeated_and_unfinished_games_are_named(tmp_path, capsys):
    games = [("a", "b", "1-0", "e4"), ("a", "b", "1-0", "e4"), ("b", "a", "1-0", "d4"), ("a", "b", "*", "c4")]
    (tmp_path / "a.pgn").write_text("".join(GAME.format(*game, game[2]) for game in games))
    (row,) = rate_pgn(tmp_path / "a.pgn", "a")["rows"]
    assert (row["name"], row["wins"], row["losses"]) == ("b", 1, 2)
    assert "1 of the games are exact repeats" in capsys.readouterr().err
    with pytest.raises(BadFile, match=r"has no player 'A'\. Did you mean a"):
        rate_pgn(tmp_path / "a.pgn", "A")


def test_a_result_that_contradicts_its_tag_is_refused(tmp_path):
    (tmp_path / "a.pgn").write_text(GAME.format("a", "b", "1-0", "e4", "0-1"))
    with pytest.raises(BadFile, match="game 1, line 1"):
        rate_pgn(tmp_path / "a.pgn")


def test_a_cut_off_game_gets_a_warning(tmp_path):
    (tmp_path / "a.pgn").write_text(GAME.format("a", "b", "1-0", "e4", ""))
    assert "cut-off file" in next(iter(rate_pgn(tmp_path / "a.pgn")["warnings"]))


def test_an_sprt_takes_pairs_or_single_games_but_no_openings_that_were_played_again():
    def games(*rounds):
        played = [
            GAME.format(*players, "1-0", move, "1-0").replace("[Result", f'[Round "{round_}"]\n[Result')
            for round_, players, move in rounds
        ]
        Path("a.pgn").write_text("".join(played))
        return "a.pgn"

    printed = finish(start("elo", games((1, "ab", "e4"), (1, "ba", "e4")), "--sprt", "0,5"))[1]
    assert "b: [0, 0, 1, 0, 0]" in printed and "SPRT for b: LLR" in printed and "undecided" in printed
    (row,) = rate_pgn(games((1, "ab", "e4"), (2, "ab", "d4")), sprt=[0, 5])["rows"]
    assert row["sprt"]["llr"] == log_likelihood_ratio([2, 0, 0], 0, 5, "normalized")
    with pytest.raises(BadFile, match="only 0 of the 4 games"):
        rate_pgn(games(*2 * [(1, "ab", "e4"), (1, "ba", "e4")]), sprt=[0, 5])
