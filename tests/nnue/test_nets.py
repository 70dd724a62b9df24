import gzip
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed import api
from testbed.base.errors import BadFile, EngineFault, UserError
from testbed.engine.uci import Engine, ProcessGroup
from testbed.matches.fallback import ignores_net
from testbed.matches.players import CHECK_FENS, engine_table, eval_tables, make_player, start_engine
from testbed.nnue.architecture import FEATURES
from testbed.nnue.netfile import read_net, write_net
from testbed.nnue.packing import pack_by_king, unpack_by_king
from testbed.training import model
from tests.helpers import lines_in, random_net, refusal, run


def test_the_official_net_round_trips_through_both_formats_and_floats(official, tmp_path):
    net = read_net(official)
    write_net(tmp_path / "a.npz", net)
    write_net(tmp_path / "a.nnue", read_net(tmp_path / "a.npz"))
    write_net(tmp_path / "b.nnue", model.quantise(model.from_net(net), net.width, net.description))
    assert (tmp_path / "a.nnue").read_bytes() == official.read_bytes() == (tmp_path / "b.nnue").read_bytes()


@pytest.mark.parametrize("kind", ["official", "narrow", "extreme"])
def test_the_forward_pass_equals_the_engines_eval(stockfish, official, boards, tmp_path, kind):
    net = read_net(official) if kind == "official" else random_net(6, 1) if kind == "narrow" else random_net(64, 2)
    if kind == "extreme":
        if "AVX" in stockfish.compiler or "SSSE3" in stockfish.compiler:
            pytest.skip("this build of 15.1 saturates 16-bit sums, which weights of 127 can reach")
        net = replace(net, a_weights=np.where(net.a_weights > 0, 127, -127).astype(np.int8))
    write_net(tmp_path / "a.nnue", net)
    fens = tuple(board.fen() for board in boards[0][::37] if not board.is_check())
    with ProcessGroup() as group, Engine(stockfish.path, group) as engine:
        engine.set_options({"EvalFile": tmp_path / "a.nnue"})
        assert [engine_table(engine, fen) for fen in fens] == eval_tables(net, fens)
    assert read_net(tmp_path / "a.nnue").width == net.width


@given(st.integers(0, 10**6), st.sampled_from([0, 7, 15, 30]))
@settings(max_examples=12)
def test_packing_loses_nothing_even_where_differences_wrap(seed, shift):
    chance = np.random.default_rng(seed)
    arrays = {
        name: chance.integers(np.iinfo(kind).min, np.iinfo(kind).max, (FEATURES, 2), kind, endpoint=True) >> shift
        for name, kind in (("rows", np.int16), ("psqt", np.int32))
    }
    unpacked = unpack_by_king(pack_by_king(arrays))
    assert all(
        unpacked[name].dtype == old.dtype and np.array_equal(unpacked[name], old) for name, old in arrays.items()
    )


def test_eval_gives_raw_values_also_in_check(official):
    fens = ["rnb1kbnr/pppp1ppp/8/4p3/5PPq/8/PPPPP2P/RNBQKBNR w KQkq - 1 3", "4k3/8/8/8/8/8/8/QQ2K3 b - - 0 1"]
    values = [row["value"] for row in run("eval", "official", *fens)["rows"]]
    assert values == api.evaluate(official, api.from_fens(fens)).tolist() and values[1] < -1000


def test_an_engine_with_other_weights_does_not_get_to_play(stockfish, official, tmp_path):
    player = make_player(random_net(4, 1), tmp_path)
    player.file.write_bytes(official.read_bytes())
    with ProcessGroup() as group, pytest.raises(EngineFault, match="did not load the net mine"):
        start_engine(stockfish.path, group, player, "mine", {})


def test_a_net_with_the_default_name_is_not_hidden_by_the_embedded_one(rival, book, tmp_path):
    (tmp_path / "nn-ad9b42354671.nnue").write_bytes(rival.read_bytes())
    rows = api.match("official", "nn-ad9b42354671.nnue", rival, book=book, depths=[2], games=12)["rows"]
    assert rows[0]["by_limit"] == rows[1]["by_limit"] and rows[0]["by_limit"][0]["pairs"] != [0, 0, 6, 0, 0]


def test_the_engine_ignores_the_net_only_when_lopsided(stockfish):
    fens = [CHECK_FENS[0], "rnb1kbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", "4k3/8/8/8/8/8/8/Q3K3 w - - 0 1"]
    assert ignores_net(stockfish, api.from_fens(fens)).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda net: net[:-1], "is cut off"),
        (lambda net: net + b"\0", "is too long"),
        (lambda net: net[:4] + b"\1" + net[5:], "another architecture"),
        (lambda net: b"<!DOCTYPE html><html>", "saved web page"),
        (lambda net: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda net: b"", "is empty"),
    ],
)
def test_a_bad_net_stops_a_match_before_game_one(official, book, tmp_path, damage, complaint):
    (tmp_path / "bad.nnue").write_bytes(damage(official.read_bytes()))
    with pytest.raises(BadFile, match=f"bad.nnue: .*{complaint}"):
        api.match("official", "bad.nnue", book=book, games=2, out="out")
    assert not lines_in(tmp_path / "out/pairs.log")


def test_an_empty_or_missing_name_never_means_the_official_net(stockfish):
    assert "name of a net is empty" in refusal("match", "official", "")
    with pytest.raises(UserError, match=r"gone\.nnue: cannot be read"):
        api.match("official", "gone.nnue")


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", header=np.array([print], object))
    with pytest.raises(BadFile, match="not a readable net"):
        read_net(tmp_path / "a.npz")


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nets")
    for name in ("a.npz", "a.nnue"):
        write_net(folder / name, random_net(2, 1))
    return folder, (folder / "a.npz").read_bytes(), gzip.compress((folder / "a.nnue").read_bytes(), 1)


@given(
    st.booleans(),
    st.lists(st.tuples(st.integers(-400, 400), st.integers(0, 255)), min_size=1, max_size=3),
    st.booleans(),
)
def test_a_damaged_net_is_valid_or_our_own_error(small_files, is_compact, edits, is_cut):
    content = bytearray(small_files[1 if is_compact else 2])
    for offset, value in edits:
        content[offset] = value
    (path := small_files[0] / "fuzzed").write_bytes(content[: edits[0][0]] if is_cut else content)
    try:
        net = read_net(path)
    except BadFile as error:
        assert str(path) in str(error)
    else:
        assert api.evaluate(net, api.from_fens(CHECK_FENS)).shape == (len(CHECK_FENS),)


def test_a_mistyped_shipped_net_gets_a_suggestion():
    with pytest.raises(api.UserError, match=r"neither a file nor a shipped net\. Did you mean without_queen"):
        api.load_net("without_quen")
