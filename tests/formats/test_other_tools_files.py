"""Files as other tools write them, each in several spellings."""

import bz2
import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import chess
import pytest

from testbed import api
from testbed.board.positions import join, to_fens
from testbed.experiment.profile_files import load_profile
from testbed.formats.files import PositionFile, training_file


def game(number, white="Dev", black="Base", result="1-0", moves="1. e4 {+0.3/9} e5 {-0.2/9}", tags=""):
    opening = f"{'abcdefgh'[number % 8]}3 {'abcdefgh'[number // 8]}6 2. Nf3"
    players = f'[Event "t"]\n[Round "{number}"]\n[White "{white}"]\n[Black "{black}"]\n[Result "{result}"]\n'
    return f"{players}{tags}\n{moves.replace('e4', opening).replace('e5', 'e6')} {result}\n\n"


GAMES = [game(number, result=("1-0", "1-0", "0-1", "1/2-1/2")[number % 4]) for number in range(8, 16)]


def rated(content, name="games.pgn"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return api.rate_pgn(name, "Base")


def counts(content, name="games.pgn"):
    (row,) = rated(content, name)["rows"]
    return row["wins"], row["draws"], row["losses"]


@pytest.mark.parametrize("cut", ["{+0.", "{", "{[%clk 0:0", "{a remark "])
@pytest.mark.parametrize("first_tag", ['[Event "t"]', '[Site "?"]'])
def test_a_game_cut_off_in_a_comment_does_not_swallow_the_next(cut, first_tag):
    games = [each.replace('[Event "t"]', first_tag) for each in GAMES]
    games[1] = games[1].partition("{")[0] + cut
    assert counts("".join(games)) == (4, 2, 2)


def test_a_tag_that_a_comment_quotes_starts_no_game():
    assert counts("".join(GAMES).replace("{+0.3/9}", '{as in [Event "Paris"], later}')) == (4, 2, 2)


@pytest.mark.parametrize("ending", ["Unplayed", "no-show", "Base did not appear: walkover", "BYE"])
def test_unplayed_games_are_left_out_and_counted(ending):
    unplayed = game(1, moves="", tags=f'[Termination "{ending}"]\n')
    found = rated("".join([*GAMES, unplayed, unplayed]))
    assert found["rows"][0]["games"] == 8 and found["warnings"]["left out because the game was not played"] == 2


@pytest.mark.parametrize("name", ["CrashTest", "Sudden Death 2", "illegal_v2", "Bye"])
def test_a_players_name_is_no_abnormal_ending(name):
    in_tag = game(8, name, tags=f'[Termination "{name} won by resignation"]\n')
    in_comment = game(9, name, moves=f"1. e4 e5 {{{name} wins by adjudication}}")
    on_time = game(10, name, tags=f'[Termination "{name} won on time"]\n')
    endings = rated(in_tag + in_comment + on_time)["abnormal_endings"]
    assert [(each["ending"], each["games"]) for each in endings] == [("time forfeits", 1)]


@pytest.mark.parametrize(
    ("fen", "spellings", "move"),
    [
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 1", "exd6e.p. exd6ep exd6_e.p exd6e.p.! exd6_ep exd6+E.P.", "e5d6"),
        ("4k3/P7/8/8/8/8/8/4K3 w - - 0 1", "a8(Q) a8/Q a8(Q)+ a8/q+ a7-a8(Q)", "a7a8q"),
        ("1r2k3/P7/8/8/8/8/8/4K3 w - - 0 1", "axb8(N) axb8/N", "a7b8n"),
    ],
)
def test_other_spellings_of_en_passant_and_promotion(fen, spellings, move):
    board = chess.Board(fen)
    board.push_uci(move)
    for spelling in spellings.split():
        Path("a.pgn").write_text(f'[FEN "{fen}"]\n\n1. {spelling.replace("_", " ")} (1. Kd1) *\n')
        assert to_fens(join(list(PositionFile(Path("a.pgn")))))[-1] == board.fen(), spelling


def tar_of(members, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_a_tar_archive_of_pgn_files_is_one_file(mode):
    first, second, third = ("".join(GAMES[part]).strip().encode() for part in (slice(3), slice(3, 5), slice(5, 8)))
    members = {"README": b"\0", "1.pgn.bz2": bz2.compress(first), "._1.pgn": b"\0", "x/2.PGN": second}
    assert counts(tar_of(members | {"3.pgn.gz": gzip.compress(third)}, mode), "games.tar") == (4, 2, 2)


TWO_FILES = tar_of({"a.pgn": GAMES[0].encode(), "b.pgn": GAMES[1].encode()})


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (tar_of({"a.txt": b"notes"}), "without a file of games"),
        (tar_of({"a.pgn": GAMES[0].encode(), "b.epd": b"x"}), "holds a .pgn file and a .epd file"),
        (tar_of({"a.pgn": "".join(GAMES * 9).encode()})[:2000], "is damaged or cut off"),
        (tar_of({"a.pgn.gz": gzip.compress(b"x" * (9 << 20))}), "longer than 8 MB"),
        (TWO_FILES[:1024], "is damaged or cut off"),
        (TWO_FILES[:1200], "is damaged or cut off"),
        (TWO_FILES[:1030] + b"x" + TWO_FILES[1031:], "is damaged or cut off"),
        (tar_of({"a.pgn": GAMES[0].encode("utf-16")}), "'a.pgn': is zipped, in UTF-16"),
    ],
    ids=["no chess", "two kinds", "cut off", "past the limit", "cut at a header", "cut in one", "bad header", "wide"],
)
def test_a_tar_archive_that_cannot_be_read_is_named(content, complaint):
    with pytest.raises(api.UserError, match=rf"games\.tar.*{complaint}"):
        rated(content, "games.tar")


BLACK_TO_MOVE = "4k3/8/8/8/8/8/4P3/4K3 b - - 0 9"


@pytest.mark.parametrize("title", ["", "\ufefffen | score | result\r\n", "# my data\n\n"])
def test_bullets_text_is_training_data_from_whites_view(title):
    Path("a.txt").write_text(
        f"{title}{chess.STARTING_FEN} | 30 | 1.0\n{BLACK_TO_MOVE}|+250|1\n{BLACK_TO_MOVE} | -7 | 0.5"
    )
    entries = join(list(training_file(Path("a.txt"))))
    assert entries["score"].tolist() == [108, -902, 25] and entries["result"].tolist() == [1, -1, 0]


def test_a_score_in_pawns_is_refused_with_its_line():
    Path("a.txt").write_text(f"{BLACK_TO_MOVE} | 25 | 1.0\n{BLACK_TO_MOVE} | 0.25 | 1.0\n")
    with pytest.raises(api.UserError, match=r"a\.txt, line 2: needs FEN \| whole score"):
        list(training_file(Path("a.txt")))


def test_a_pytorch_checkpoint_is_named_and_never_loaded():
    with zipfile.ZipFile("last.ckpt", "w") as archive:
        archive.writestr("last/data.pkl", b"cbuiltins\nopen\n(S'loaded'\nS'w'\ntR.")
    with pytest.raises(api.UserError, match=r"last\.ckpt: is a PyTorch checkpoint.*serialize\.py"):
        api.load_net("last.ckpt")
    assert not Path("loaded").exists()


@pytest.mark.parametrize(
    ("text", "hint"),
    [("games = 100", r"under \[generation\] or under \[match\]"), ("[match]\nseeds = 3", "at the top")],
)
def test_a_setting_in_the_wrong_table_is_told_where_it_belongs(text, hint):
    Path("mine.toml").write_text(text)
    with pytest.raises(api.UserError, match=hint):
        load_profile("mine.toml")


def test_an_sprt_may_be_given_as_its_two_bounds():
    Path("mine.toml").write_text("[match]\nsprt = [0, 5]")
    assert load_profile("mine.toml").match == load_profile("mine.toml", match={"sprt": {"elo0": 0, "elo1": 5}}).match
    assert load_profile("mine.toml").match.sprt.elo1 == 5
