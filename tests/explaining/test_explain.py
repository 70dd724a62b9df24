"""Explanations of real games, against python-chess and a plain reading of the method."""

import re
import shutil
from collections import Counter
from pathlib import Path

import chess
import numpy as np
import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.concepts.catalogue import built_in
from testbed.explaining.explain import first_held
from testbed.explaining.games import played_games
from testbed.explaining.searching import DECIDED, REFEREE, referee_for, search_with_engine
from testbed.explaining.traces import trace_of
from testbed.files.hashes import sha256_of
from testbed.matches.folder import MatchFolder
from tests.helpers import ROOT, edit_json, pgn_games, read_json, slow

pytestmark = pytest.mark.xdist_group("explained")


@pytest.fixture(scope="module")
def explained(stockfish, book, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained") / "match"
    match = api.match("regular", "without_bishop_pair", out=folder, book=book, depths=[2, 7], games=30, hash=1)
    return folder, match, api.explain(folder, "bishop_pair")


@pytest.fixture
def copied(explained):
    return Path(shutil.copytree(explained[0], "copy"))


def has_pair(board, colour):
    return len(board.pieces(chess.BISHOP, colour)) >= 2


def test_the_row_is_what_python_chess_finds_in_the_pgn(explained):
    folder, match, found = explained
    (row,), scale = found["rows"], found["explained"][0]["scale"]
    searches = read_json(folder / "explained/bishop_pair/searches.json")["searches"]
    referees = {"depth 2": searches["referee"], "depth 7": searches["referee at depth 7"]}
    first, gain = Counter(), 0
    for game in pgn_games((folder / "games.pgn").read_text()):
        own = game.headers["White"] == "without_bishop_pair"
        result = {"1-0": own, "0-1": not own}.get(game.headers["Result"], 0.5)
        board = game.board()
        boards = [board.copy(stack=False)] + [board.push(m) or board.copy(stack=False) for m in game.mainline_moves()]
        holds = "".join("x" if has_pair(each, True) != has_pair(each, False) else "." for each in boards)
        presences = [presence.span() for presence in re.finditer(r"x{4,}|x+$", holds)]
        first[
            "neither" if not presences else "challenger" if has_pair(boards[presences[0][0]], own) else "baseline"
        ] += 1

        def expected(ply, boards=boards, own=own, result=result, values=referees[game.headers["SearchLimit"]]):
            if ply == len(boards) - 1:
                return result
            pawns = values[boards[ply].fen()][1] / (100 if boards[ply].turn == own else -100)
            return 1 / (1 + np.exp(-pawns / scale))

        moves = {ply for start, stop in presences for ply in range(max(start - 4, 0), min(stop, len(boards) - 1))}
        gain += sum(expected(ply + 1) for ply in moves if ply + 1 not in moves)
        gain -= sum(expected(ply) for ply in moves if ply - 1 not in moves)
    rated = match["rows"][0]
    assert row["first_held"] == first and row["elo"] == pytest.approx(rated["elo"])
    assert row["at_stake"] == pytest.approx(gain / 60 * rated["elo"] / (rated["score"] - 0.5))
    assert row["at_stake"] + row["elsewhere"] == pytest.approx(row["elo"])
    assert row["beyond_share"] == pytest.approx(row["at_stake"] - row["plies_share"] * row["elo"])
    assert "This speaks of these very nets" in found["verdict"]


def test_each_board_is_a_position_of_its_game_with_the_pair_marked(explained):
    folder, _, found = explained
    decisions = found["explained"][0]["decisions"]
    assert 3 <= len(decisions) <= 6
    for number, decision in enumerate(decisions, 1):
        (game,) = pgn_games((folder / f"explained/bishop_pair/boards/{number}.pgn").read_text())
        board = game.board()
        played = dict((board.fen(), move.uci(), board.push(move))[:2] for move in game.mainline_moves())
        if "played" in decision:
            assert played[decision["fen"]] in (decision["played"], decision["baselines_move"])
        else:
            bishops = chess.Board(decision["fen"]).pieces(chess.BISHOP, decision["owner"] == "White")
            assert decision["fen"] in played and chess.SquareSet(decision["marked"]) == bishops


def as_another_runner_writes_it(text):
    """Without our own tag, and with the games in another order."""
    games = re.sub(r"\[SearchLimit .*\n", "", text).split("[Event")[1:]
    return "".join(f"[Event{game}" for game in games[::2] + games[1::2])


def test_any_runners_pgn_gives_the_figures_of_its_folder_except_those_that_need_nets(stockfish, book):
    api.match("regular", "without_bishop_pair", out="match", book=book, depths=[2], games=60, hash=1)
    Path("other.pgn").write_text(as_another_runner_writes_it(Path("match/games.pgn").read_text()))
    (ours,) = api.explain("match", "passed_pawn")["rows"]
    found = api.explain("other.pgn", "passed_pawn", baseline="regular")
    (theirs,) = found["rows"]
    assert ours["with_concept"] and not theirs["with_concept"] and not found["explained"][0]["decisions"]
    assert theirs["first_held"] == ours["first_held"]
    for figure in ("elo", "at_stake", "at_stake_low", "beyond_share_high"):
        assert theirs[figure] == pytest.approx(ours[figure], rel=1e-4)

    # Repeated games make openings of unequal size, and without comments the players' depth is unknown.
    games = Path("match/games.pgn").read_text().split("[Event ")[1:]
    won = [game for game in games if '[Result "1-0"]' in game and '[White "regular"]' in game]
    Path("bare.pgn").write_text(re.sub(r"\{.*?\}", "", "[Event ".join(["", *games, *won]), flags=re.DOTALL))
    bare = api.explain("bare.pgn", "passed_pawn", baseline="regular", out=Path(found["reports"][0]).parents[1])
    assert bare["rows"][0]["elo"] == pytest.approx(api.rate_pgn("bare.pgn", anchor="regular")["rows"][0]["elo"])
    page = Path(bare["reports"][0])
    for words in ("exact repeats of earlier games", "do not say how deep the players searched"):
        assert words in page.read_text() and any(words in warning for warning in bare["warnings"])
    assert "It searches at depth 6." in page.read_text()
    assert read_json(page.parent.with_suffix(".previous") / "explanation.json")["games"].keys() == {"other.pgn"}

    with pytest.raises(UserError, match=r"other\.pgn: has no player 'regulr'\. Did you mean regular"):
        api.explain("other.pgn", baseline="regulr")


def test_the_ranking_counts_first_presences_as_the_explanation_does_and_is_one_page(copied):
    found = api.explain(copied)
    match = MatchFolder(copied)
    for row in found["ranking"][::5]:
        traces = [trace_of(*game, built_in()[row["concept"]]) for game in played_games(match)]
        first = first_held(traces)
        assert (60 * row["challenger_first"], 60 * row["baseline_first"]) == pytest.approx(
            (first.challenger, first.baseline)
        )
    page = Path(found["report"]).read_text()
    assert len(found["ranking"]) == len(built_in()) and all(f">{name}</td>" in page for name in built_in())
    assert len(found["explained"]) <= 2


def test_the_referee_does_not_depend_on_the_order_and_knows_a_finished_game(stockfish, boards):
    fens = [board.fen() for board in boards[0][5:400:40]]
    assert search_with_engine(REFEREE, fens) == search_with_engine(REFEREE, fens[::-1])[::-1]
    mated, stalemated, mating = "R3k3/8/4K3/8/8/8/8/8 b", "k7/2Q5/2K5/8/8/8/8/8 b", "4k3/8/4K3/8/8/8/8/R7 w"
    found = search_with_engine(REFEREE, [f"{fen} - - 0 1" for fen in (mated, stalemated, mating)])
    assert [each.centipawns for each in found] == [-DECIDED, 0, DECIDED]


@pytest.mark.parametrize(
    ("players", "referee"),
    [("depth 4", "depth 6"), ("depth 16", "depth 16"), ("nodes 600", "depth 6"), ("nodes 5000", "nodes 5000")],
)
def test_the_referee_searches_at_least_as_far_as_the_players(players, referee):
    assert referee_for(players).limit == referee


def renew_hash(folder, name):
    edit_json(folder / "report.json", lambda file: file["files"].update({name: sha256_of(folder / name)}))


@slow
def test_verify_derives_the_explanation_again_and_repeats_its_searches(copied):
    assert api.verify(copied, 2)["problems"] == []
    folder = copied / "explained/bishop_pair"

    def shift(file):
        for search in file["searches"]["referee"].values():
            search[1] += 1

    edit_json(folder / "searches.json", shift)
    renew_hash(folder, "searches.json")
    problems = "\n".join(api.verify(copied, 2)["problems"])
    assert "but the engine gives" in problems and re.search(r"explanation\.json: .* the games give|lacks the", problems)


@pytest.mark.parametrize(
    ("concept", "complaint"),
    [("kings == 3", "never holds"), ("queens >= 3", r"arises in \d+ of 60 games")],
)
def test_a_rare_concept_gets_a_message_and_no_folder(copied, concept, complaint):
    with pytest.raises(UserError, match=f"cannot explain rare: it ({complaint})"):
        api.explain(copied, api.define("rare", concept))
    assert not (copied / "explained/rare").exists()


def test_an_edited_pgn_a_users_file_and_a_folder_that_is_no_run_are_refused(copied):
    Path("mine/bishop_pair").mkdir(parents=True)
    Path("mine/bishop_pair/searches.json").write_text("mine")
    with pytest.raises(UserError, match=r"searches\.json: is not part of the report"):
        api.explain(copied, "bishop_pair", out="mine")
    with pytest.raises(UserError, match="mine: is neither a PGN file nor the folder of a run"):
        api.explain("mine", "bishop_pair")
    pgn = copied / "games.pgn"
    pgn.write_text(pgn.read_text().rpartition("[Event")[0])
    with pytest.raises(UserError, match=r"games\.pgn: does not have the games of without_bishop_pair"):
        api.explain(copied, "bishop_pair")


def test_a_run_of_the_first_release_is_read_and_its_few_games_get_no_number(stockfish):
    with pytest.raises(UserError, match=r"cannot explain bishop_pair: it never holds .* 8 games"):
        api.explain(shutil.copytree(ROOT / "tests/stored/v1/gauntlet", "old"))
