import ctypes
import gzip
import hashlib
import json
import os
import random
import re
import struct
from pathlib import Path

import chess
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed.base.errors import BadFile
from testbed.board.native import address, core
from testbed.board.positions import NO_MOVE, NO_SCORE, buckets, from_fens, in_check, join, to_fens, uci
from testbed.files.hashes import sha256_of
from testbed.formats.files import PositionFile, write_positions
from testbed.generation.playouts import play_outs
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from tests.helpers import ROOT, random_game, refusal, run, shared, slow


def read(path):
    return join(list(PositionFile(Path(path))))


def entries(positions):
    columns = (positions[name].tolist() for name in ("score", "ply", "result"))
    return list(zip(to_fens(positions), map(uci, positions["move"]), *columns, strict=True))


def plain(board, chance):
    """A game as .plain text, written with python-chess."""
    moves, board, text = board.move_stack, board.root(), ""
    for move in moves:
        result = 1 if board.turn else -1
        text += (
            f"fen {board.fen()}\nmove {move.uci()}\nscore {chance.randint(-32000, 32000)}\nply "
            f"{board.ply()}\nresult {result}\ne\n"
        )
        board.push(move)
    return text


@slow
def test_the_reference_binpack_gives_everything_expected():
    expected, found = json.loads(shared("small.expected.json").read_text()), read(shared("small.binpack"))
    text = "".join("|".join(map(str, (fen.rpartition(" ")[0], *rest))) + "\n" for fen, *rest in entries(found))
    assert hashlib.sha256(text.encode()).hexdigest() == expected["canonical_text"]["without_move_number"]["sha256"]
    counts = expected["statistics"]
    assert np.bincount(buckets(found)).tolist() == counts["bucket_counts"]
    assert (in_check(found).sum(), np.sum(found["score"] == NO_SCORE)) == (counts["side_to_move_in_check"], 10200)
    stats = run("data", "stats", shared("small.binpack"))
    ours = [
        stats["concepts"][name] for name in ("white_has_queen", "white_queen_on_initial_square", "queen", "rook_pair")
    ]
    ours += [stats["concepts"][name] for name in ("bishop_pair", "knight_pair", "opposite_bishops", "five_dark_pawns")]
    assert (stats["positions"], ours) == (
        expected["positions"],
        [each["count"] for each in expected["concepts"].values()],
    )


def with_upstreams_move_numbers(text):
    """Stockfish's tools write White's move number one too low."""
    return re.sub(rb"( w \S+ \S+ \d+ )(\d+)", lambda fen: b"%s%d" % (fen[1], int(fen[2]) - 1), text)


def test_conversions_equal_upstreams_byte_for_byte_but_for_its_move_numbers():
    expected = json.loads(shared("small.expected.json").read_text())
    for form in ("plain", "bin"):
        write_positions(Path(f"a.{form}"), PositionFile(shared("small.binpack")))
    upstreams = expected["upstream_conversions"]
    assert sha256_of(Path("a.bin")) == upstreams["bin"]["sha256"]
    text = with_upstreams_move_numbers(Path("a.plain").read_bytes())
    assert hashlib.sha256(text).hexdigest() == upstreams["plain"]["sha256"]
    run("data", "convert", "a.plain", "a.binpack")
    assert sha256_of(Path("a.binpack")) == expected["sha256"]


def test_a_binpack_of_own_games_gives_the_counts_of_python_chess():
    chance = random.Random(3)
    Path("a.plain").write_text("".join(plain(random_game(chance), chance) for _ in range(4)))
    games = read("a.plain")
    games["score"][::10] = NO_SCORE
    write_positions(Path("a.binpack"), [games])
    boards = [chess.Board(fen) for fen in to_fens(games)]

    found = read("a.binpack")
    assert entries(found) == entries(games)
    assert buckets(found).tolist() == [(len(board.piece_map()) - 1) // 4 for board in boards]
    assert in_check(found).tolist() == [board.is_check() for board in boards]
    stats = run("data", "stats", "a.binpack")
    with_white_queen = sum(bool(board.pieces(chess.QUEEN, chess.WHITE)) for board in boards)
    assert 0 < with_white_queen < len(boards)
    assert (stats["positions"], stats["concepts"]["white_has_queen"]) == (len(boards), with_white_queen)


def test_conversions_have_the_bytes_that_the_formats_prescribe():
    text = b"fen 4k3/8/8/8/8/8/4P3/4K3 w - - 0 1\nmove e2e4\nscore 25\nply 0\nresult 1\ne\n"
    Path("in.plain").write_bytes(text)
    for form in ("plain", "bin", "binpack"):
        write_positions(Path(f"a.{form}"), PositionFile(Path("in.plain")))
    assert Path("a.plain").read_bytes() == text

    # .bin: fields from the lowest bit on. Squares run from a8 to h1, without the kings'.
    turn_and_kings = [(0, 1), (chess.E1, 6), (chess.E8, 6)]
    squares = [(0, 7 + 5 * 8 + 4), (0b0001, 4), (0, 1), (0, 3 + 7)]  # empty ones, a pawn, its colour, empty ones
    rights_and_counters = [(0, 4), (0, 1), (0, 6), (0, 16)]  # castling, en passant, clock, move number
    position = 0
    for value, bits in reversed(turn_and_kings + squares + rights_and_counters):
        position = position << bits | value
    move = chess.E2 << 6 | chess.E4
    expected = position.to_bytes(32, "little") + struct.pack("<hHHbB", 25, move, 0, 1, 255)
    assert Path("a.bin").read_bytes() == expected

    # .binpack: the occupied squares, a nibble for each piece, and then numbers whose sign is their lowest bit.
    pieces = struct.pack(">Q16s", chess.BB_E1 | chess.BB_E2 | chess.BB_E8, b"\x0a\x0b")
    stem = pieces + struct.pack(">5H", move << 2, 2 * 25, 2 << 14, 0, 0)
    assert Path("a.binpack").read_bytes() == b"BINP" + struct.pack("<I", len(stem)) + stem


@given(st.integers(0, 10**6), st.sampled_from(["binpack", "bin", "plain"]))
def test_any_game_survives_any_format(seed, form):
    chance = random.Random(seed)
    board = random_game(chance, chance.randint(1, 120))
    Path("in.plain").write_text(plain(board, chance))
    original = read("in.plain")
    assert list(map(uci, original["move"])) == [move.uci() for move in board.move_stack]
    write_positions(Path(f"out.{form}"), np.array_split(original, 3))
    assert entries(read(f"out.{form}")) == entries(original)


def test_a_plain_file_is_written_with_the_move_numbers_that_it_was_read_with():
    text = plain(random_game(random.Random(1), 12), random.Random(1))
    Path("in.plain").write_text(text)
    write_positions(Path("out.plain"), [read("in.plain")])
    assert Path("out.plain").read_text() == text


@pytest.mark.parametrize("form", ["plain", "bin", "binpack"])
@pytest.mark.parametrize(("ply", "step"), [(0, 1), (7, 1), (0, 2), (0, 3)])
def test_games_are_told_apart_when_the_ply_never_counts(form, ply, step):
    chance = random.Random(4)
    games = [plain(random_game(chance, 18), chance).split("\ne\n")[4:-1:step] for _ in range(4)]
    text = "".join(f"{entry}\ne\n" for game in games for entry in game)
    Path("in.plain").write_text(re.sub(r"ply \d+", f"ply {ply}", text))
    write_positions(Path(f"a.{form}"), [read("in.plain")])
    file = PositionFile(Path(f"a.{form}"))
    _, sizes = np.unique(join(list(file))["game"], return_counts=True)
    assert (file.games, sizes.tolist()) == (4, [len(games[0])] * 4)


def test_positions_of_other_games_stay_apart_when_the_ply_never_counts():
    chance = random.Random(5)
    last_entries = [plain(random_game(chance, 9), chance).split("\ne\n")[-2] for _ in range(30)]
    Path("a.plain").write_text("\ne\n".join([*last_entries, ""]).replace("ply 8", "ply 0"))
    assert len(np.unique(read("a.plain")["game"])) == 30


@pytest.mark.parametrize("first", [0, 1])
def test_a_rook_moving_to_the_en_passant_square_takes_no_pawn(first):
    board = chess.Board("5k2/2R5/6P1/8/6p1/2p2r2/6KP/8 w - - 0 45")
    for move in ("h2h4", "f3h3", "c7c3"):
        board.push_uci(move)
    Path("a.plain").write_text(plain(board, random.Random(1)))
    write_positions(Path("a.binpack"), [read("a.plain")[first:]])
    assert to_fens(read("a.binpack"))[-1].startswith("5k2/2R5/6P1/8/6pP/2p4r/6K1/8 w")


def test_an_illegal_move_is_never_written():
    Path("a.plain").write_text(plain(random_game(random.Random(1), 10), random.Random(1)))
    game = read("a.plain")
    game["move"][5] = game["move"][4]
    with pytest.raises(BadFile, match="entry 6"):
        write_positions(Path("a.binpack"), [game])
    assert [path.name for path in Path().iterdir()] == ["a.plain"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("formats"), random.Random(2)
    (folder / "in.plain").write_text("".join(plain(random_game(chance, 30), chance) for _ in range(3)))
    for form in ("binpack", "bin"):
        write_positions(folder / f"in.{form}", [read(folder / "in.plain")])
    return {path.suffix: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("suffix", [".binpack", ".bin", ".plain"])
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 7)), min_size=1, max_size=4), st.booleans())
def test_flipped_bits_give_valid_positions_or_our_own_error(samples, suffix, flips, is_cut):
    content = bytearray(samples[suffix])
    for offset, bit in flips:
        content[offset % len(content)] ^= 1 << bit
    (path := Path(f"fuzzed{suffix}")).write_bytes(content[: flips[0][0] % len(content)] if is_cut else content)
    try:
        found = read(path)
    except BadFile as error:
        assert path.name in str(error)
        return
    for position, (fen, move, *_) in zip(found, entries(found), strict=True):
        assert position["move"] == NO_MOVE or chess.Board(fen).is_legal(chess.Move.from_uci(move))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"<html>", "web page"),
        (b"version https://git-lfs", "LFS"),
        (b"BINP\xff\0\0\0abc", "byte 0: is cut off"),
        (b"", "empty"),
    ],
)
def test_a_bad_file_is_named_before_training(content, complaint):
    Path("bad.binpack").write_bytes(content)
    message = refusal("train", "--data", "bad.binpack", "--out", "a.nnue")
    assert "bad.binpack" in message and complaint in message and "Training" not in message


def test_filter_removes_exactly_the_concept_and_keeps_its_input(data):
    Path("IN.BINPACK.gz").write_bytes(gzip.compress(data.read_bytes(), 1))
    before, removed = (
        run("data", "stats", data),
        run("data", "filter", "IN.BINPACK.gz", "out.binpack", "--without", "queen"),
    )
    after = run("data", "stats", "out.binpack")
    assert after["concepts"]["queen"] == 0 < before["concepts"]["queen"] == removed["removed"]
    assert after["positions"] == before["positions"] - removed["removed"]
    assert "would be lost" in refusal("data", "filter", "out.binpack", "out.binpack", "--without", "rook_pair")


def test_generated_data_has_the_same_bits_anywhere_and_is_quiet(data):
    command = ["data", "generate", "again.binpack", "--profile", "smoke", "--games", 150]
    run(*command, "--jobs", 1, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert (
        sha256_of(Path("again.binpack"))
        == sha256_of(data)
        == "02533efdd330873580fdc2a9a1c7f474c53db26c41db127903a277a5325b8132"
    )
    found = read(data)
    assert not in_check(found).any() and 140 <= len(np.unique(found["game"])) <= 150


@pytest.mark.parametrize(
    ("profile", "jobs", "sha256"),
    [
        ("laptop", 1, "2bd7b83f036af0fb"),
        ("laptop", 2, "2bd7b83f036af0fb"),
        (ROOT / "studies/earlier_laptop.toml", 2, "7220337b302ce109"),
    ],
    ids=["one core", "two cores", "the earlier laptop"],
)
def test_the_playouts_behind_our_nets_have_the_same_bits_anywhere(stockfish, profile, jobs, sha256):
    run("data", "generate", "a.binpack", "--profile", profile, "--games", 220, "--jobs", jobs)
    assert sha256_of(Path("a.binpack")).startswith(sha256)
    found = read(Path("a.binpack"))
    assert not in_check(found).any() and 200 <= len(np.unique(found["game"])) <= 220


def test_a_playout_is_a_legal_game_that_takes_what_hangs(official):
    judge = Evaluator(read_net(official))
    (games,) = play_outs(judge, 1, 20, 12, np.copy, 1)
    for game in games:
        board = chess.Board(to_fens(game[:1])[0])
        for move, fen in zip(game["move"][:-1], to_fens(game[1:]), strict=True):
            board.push_uci(uci(move))
            assert board.fen() == fen
    history = from_fens(["4k3/pp6/8/3q4/8/2N5/PP6/4K3 w - - 0 30"]).repeat(2)
    assert core.play_out(ctypes.byref(judge.weights), address(history), 1, 2, 1) == 2
    assert uci(history["move"][0]) == "c3d5"
