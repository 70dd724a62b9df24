"""How another runner's games are grouped by opening, and what their rating warns of."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed.api import rate_pgn
from testbed.base.errors import BadFile
from testbed.matches import foreign
from testbed.report.ratings import pgn_summary
from testbed.stats import elo
from tests.helpers import tally_of

RESULTS = ["0-1", "1/2-1/2", "1-0"]
MOVES = [piece + file + rank for piece in "NBRQ" for file in "abcdefgh" for rank in "3456"]  # a rating replays none


@dataclass(frozen=True)
class Game:
    white: str
    black: str
    white_half_points: int
    book: list[str]
    own_moves: list[str]
    round: str = "1"
    tags: str = ""
    last_comment: str = ""

    def text(self, mark=""):
        result = RESULTS[self.white_half_points]
        moves = [*(f"{move} {mark}" for move in self.book), *self.own_moves, self.last_comment, result]
        names = f'[White "{self.white}"]\n[Black "{self.black}"]\n'
        return f'[Round "{self.round}"]\n{names}[Result "{result}"]\n{self.tags}\n{" ".join(moves)}\n\n'


def match(openings=30, seed=1, plies=(8,)):
    """Pairs of games from a book that favours White, with the challenger's counts of pairs."""
    chance = random.Random(seed)
    games = []
    pairs = [0] * 5
    for _ in range(openings):
        book = chance.sample(MOVES, chance.choice(plies))
        first, second = chance.choices([0, 1, 2], [1, 3, 6], k=2)
        games.append(Game("New", "Base", first, book, chance.sample(MOVES, 6)))
        games.append(Game("Base", "New", second, book, chance.sample(MOVES, 6)))
        pairs[first + 2 - second] += 1
    return games, pairs


def rated(games, mark=""):
    Path("a.pgn").write_text("".join(game.text(mark) for game in games))
    return rate_pgn("a.pgn", "Base")


def assert_is_rated_by_pairs(ratings, pairs):
    (row,) = ratings["rows"]
    right = elo.rate(tally_of(pairs))
    assert row["openings"] == sum(pairs)
    for name in ("elo", "elo_low", "elo_high", "los", "nelo", "nelo_error"):
        assert row[name] == pytest.approx(getattr(right, name)), name


@pytest.mark.parametrize("mark", ["{book}", "{ book }", "{book, mb=+0+0+0+0+0,}", "{Book}", "{\nbook} {[%clk 1:00]}"])
def test_games_are_paired_by_any_book_mark(mark):
    games, pairs = match()
    ratings = rated([replace(game, round=str(number)) for number, game in enumerate(games)], mark)
    assert_is_rated_by_pairs(ratings, pairs)
    assert ratings["pairing"]["by_book_moves"] == 60


def test_a_mark_from_an_engines_own_book_does_not_part_a_pair():
    games, pairs = match()
    games = [replace(game, own_moves=["a3 {0.1/9}", *game.own_moves, "{book}"]) for game in games]
    assert_is_rated_by_pairs(rated(games, "{book}"), pairs)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([(2,), (8,), (4, 7, 12), (40,)]))
def test_unmarked_games_in_any_order_are_paired_by_their_first_moves(seed, plies):
    games, pairs = match(12, seed, plies)
    random.Random(seed).shuffle(games)
    ratings = rated(games)
    assert ratings["pairing"]["by_first_moves"] == 24
    assert ratings["rows"][0]["openings"] == len({tuple(game.book) for game in games})
    if ratings["rows"][0]["openings"] == 12:
        assert_is_rated_by_pairs(ratings, pairs)


def test_the_summary_says_how_the_games_were_paired():
    games, _ = match()
    games[:10] = [replace(game, round=f"{2 + number // 2}.{number % 2}") for number, game in enumerate(games[:10])]
    rated(games[:-1])
    _, words, *_ = pgn_summary(foreign.rate_pgn(Path("a.pgn")))
    assert words.startswith("Games: 10 paired by their round; 48 paired by their first moves; 1 not paired")


@pytest.mark.parametrize("mark", ["", "{book}"])
def test_an_opening_that_was_played_again_differently_counts_once(mark):
    games, _ = match()
    chance = random.Random(2)
    again = [replace(game, own_moves=[game.own_moves[0], *chance.sample(MOVES, 5)]) for game in games]
    (row,) = rated(games + again, mark)["rows"]
    assert (row["games"], row["openings"]) == (120, 30)


def test_games_without_a_book_are_not_paired_by_chance():
    chance = random.Random(1)
    games = [replace(game, book=chance.choices(MOVES[:3], [6, 3, 1], k=20)) for game in match(100)[0]]
    ratings = rated(games)
    assert (ratings["pairing"]["unpaired"], ratings["rows"][0]["openings"]) == (200, 200)


@pytest.mark.parametrize("mark", ["", "{book}"])
def test_a_book_that_wrapped_round_gives_the_rating_of_one_pass(capsys, mark):
    games, pairs = match()
    copies = [replace(game, last_comment="{0.7s}") for game in games * 3]
    assert_is_rated_by_pairs(rated(games + copies, mark), pairs)
    assert "180 of the games are exact repeats" in capsys.readouterr().err


def test_a_round_with_one_repeated_game_is_no_new_opening():
    games, _ = match()
    again = [replace(game, own_moves=["a3"]) if game.white == "New" else game for game in games[:20]]
    numbered = [replace(game, round=str(number // 2)) for number, game in enumerate(games + again)]
    (row,) = rated(numbered)["rows"]
    assert (row["games"], row["openings"]) == (80, 30)


@pytest.mark.parametrize("openings", [3, 30])
def test_repeated_games_do_not_narrow_a_joint_rating(openings):
    games, _ = match(openings)
    third = {"New": "Third", "Base": "New"}
    games += [replace(game, white=third[game.white], black=third[game.black]) for game in match(openings, 2)[0]]
    intervals = []
    for copies in (1, 4):
        rated(games * copies, "{book}")
        rows = rate_pgn("a.pgn", "Base", joint=True)["rows"]
        intervals.append([row[end] for row in rows for end in ("elo_low", "elo_high")])
    assert intervals[1] == pytest.approx(intervals[0])


def test_games_that_were_cut_to_their_first_moves_are_no_repeats():
    ratings = rated([replace(game, book=["e4", "e5"], own_moves=[]) for game in match()[0]])
    assert (ratings["rows"][0]["openings"], ratings["warnings"]) == (60, {})


@pytest.mark.parametrize(("draw", "win"), [("½-½", "1–0"), ("1/2", "1 - 0"), ("0.5 - 0.5", "1:0")])
def test_results_count_in_any_spelling(draw, win):
    games, pairs = match()
    Path("a.pgn").write_text("".join(map(Game.text, games)).replace("1/2-1/2", draw).replace("1-0", win))
    ratings = rate_pgn("a.pgn", "Base")
    assert_is_rated_by_pairs(ratings, pairs)
    assert not ratings["warnings"]


@pytest.mark.parametrize(
    ("tags", "comment", "ending"),
    [
        ('[Termination "Time forfeit"]\n', "", "time forfeits"),
        ('[Termination "time"]\n', "", "time forfeits"),
        ('[Termination "outoftime"]\n', "", "time forfeits"),
        ("", "{White forfeits on time} {0.1s}", "time forfeits"),
        ("", "; White loses on time\n", "time forfeits"),
        ("", "{+0.3/9 2s, Black loses on time}", "time forfeits"),
        ('[Termination "abandoned"]\n', "{White makes an illegal move: e1e8}", "ended by an illegal move"),
        ('[TerminationDetails "Black disconnects"]\n', "", "marked as abandoned or as ended by a fault"),
    ],
)
def test_abnormal_endings_are_named_with_who_gained(capsys, tags, comment, ending):
    games = [replace(game, tags='[Termination "adjudication"]\n') for game in match()[0]]
    for index, half_points in enumerate([2, 0, 0, 1]):
        games[index] = replace(games[index], white_half_points=half_points, tags=tags, last_comment=comment)
    ratings = rated(games)
    assert ratings["abnormal_endings"] == [{"ending": ending, "games": 4, "won_by": {"New": 2, "Base": 1}}]
    warning = f"4 of the games are {ending}, and count as the file scores them: 'New' won 2, 'Base' won 1, 1 drawn"
    assert warning in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("New", "Base", "both players have the same name"),
        ("New", "?", "a player has no name"),
        ("1-0", "*", "there is no result"),
        ("1-0", "+/-", "the result is not understood"),
        ('"New"', "New", "a tag cannot be read"),
    ],
)
def test_a_game_that_cannot_be_rated_is_counted_under_its_cause(old, new, cause):
    good = Game("New", "Base", 2, ["e4", "e5"], []).text()
    Path("a.pgn").write_text(good + good.replace(old, new))
    assert rate_pgn("a.pgn")["warnings"] == {f"left out because {cause}": 1}
    Path("a.pgn").write_text(good.replace(old, new) * 2)
    with pytest.raises(BadFile, match=f"2 left out because {cause}, first at game 1, line 1"):
        rate_pgn("a.pgn")


def test_positions_are_refused_as_games():
    Path("a.pgn").write_text("4k3/8/8/8/8/8/4P3/4K3 w - - 0 1\n")
    with pytest.raises(BadFile, match="is EPD, which has no players"):
        rate_pgn("a.pgn")


def test_a_comment_after_the_result_belongs_to_its_game():
    games, _ = match()
    Path("a.pgn").write_text(games[0].text().rstrip() + " {Black forfeits on time}\n\n" + games[1].text())
    assert [ending["games"] for ending in rate_pgn("a.pgn")["abnormal_endings"]] == [1]


def test_a_note_on_leaving_the_book_marks_no_move():
    games, pairs = match()
    games = [replace(game, own_moves=[game.own_moves[0], "{Book exit}", *game.own_moves[1:]]) for game in games]
    assert_is_rated_by_pairs(rated(games, "{book}"), pairs)


def test_rounds_that_do_not_follow_the_openings_pair_nothing():
    games, pairs = match()
    random.Random(1).shuffle(games)
    assert_is_rated_by_pairs(rated([replace(game, round=str(place // 2)) for place, game in enumerate(games)]), pairs)
