"""A table of values gives what its net gives, however it was saved."""

import gzip
from pathlib import Path

import chess
import numpy as np
import pytest

from benchmarks.flaws import PlantedFlaw
from testbed import api
from testbed.api import valuing
from testbed.board.positions import for_white
from testbed.sources.tables import TableSource
from testbed.worth.choices import GLANCING
from tests.helpers import run

FENS = ["4k3/8/8/8/8/8/4P3/4K3 w - - 0 1", "4k3/8/8/8/8/8/4P3/4K3 b - - 0 1", "4k3/8/8/8/8/8/4Q3/4K3 b - - 0 1"]


def write_table(positions, **columns):
    rows = zip(api.to_fens(positions), *columns.values(), strict=True)
    Path("values.csv").write_text("\n".join(",".join(map(str, row)) for row in [("FEN", *columns), *rows]))


def test_columns_in_any_unit_and_from_either_view_give_the_worth_of_their_net(stockfish, monkeypatch):
    monkeypatch.setattr(valuing, "ASKING", GLANCING)
    wanted = api.positions_for_worth("bishop_pair")
    values = api.evaluate("official", wanted)
    write_table(wanted, mover=values, white=values * for_white(wanted) / 1000)
    found = api.worth(["official", "table:values.csv,column=mover", "table:values.csv,column=White"], "bishop_pair")
    assert [row["worth"] for row in found["rows"]] == pytest.approx(3 * [found["rows"][0]["worth"]], abs=1e-3)
    assert found["pawn_units"] == pytest.approx({"official": 361, "mover": 361, "White": 0.361}, rel=1e-3)
    with pytest.raises(api.UserError, match=r"lacks .* positions.*--write-positions"):
        api.worth("table:values.csv,column=mover", "knight_outpost")
    write_table(wanted, chance=1 / (1 + np.exp(-values / 400)))
    with pytest.raises(api.UserError, match="level game must be near zero"):
        api.worth("table:values.csv", "bishop_pair")
    write_table(wanted, wins_less_losses=100 * np.tanh(values / 800))
    with pytest.raises(api.UserError, match="level off as chances of winning do"):
        api.worth("table:values.csv", "bishop_pair")


def test_a_planted_flaw_is_found_in_the_values_of_the_positions_that_were_written(stockfish):
    assert run("diagnose", "--write-positions", "wanted.csv", "--sample", 30_000)["positions"] > 29_000
    wanted = api.from_fens(Path("wanted.csv").read_text().splitlines()[1:])
    flawed = PlantedFlaw(chess.KNIGHT, chess.BB_FILE_A | chess.BB_FILE_H, -0.4).planted_in(api.load_net("regular-2"))
    write_table(wanted, old=api.evaluate("regular", wanted), new=api.evaluate(flawed, wanted))
    first = api.diagnose("table:values.csv,column=old", "table:values.csv,column=new", sample=30_000)["rows"][0]
    assert first["thing"] == "a knight on the rim" and first["shift"] == pytest.approx(
        -0.4 / 0.85, rel=0.15
    )  # its pawn


@pytest.mark.parametrize(
    "saved",
    [
        "FEN,v\n{},1.5\n{},-0.25\n{},#-3\n",
        "\ufeffMy values\r\n\r\nV;fen\r\n1,5;{}\r\n\r\n\u22120,25;{}\r\n-M3;{}\r\n",
        'fen\tv\n"{}"\t+1.5\n{}\t -.25 \n{}\tmate -3',
    ],
)
@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_a_table_is_read_as_people_save_it(saved, packed):
    Path("values").write_bytes(packed(saved.format(*FENS).encode()))
    assert TableSource("", Path("values"), None).scores(api.from_fens(FENS)).tolist() == [1.5, -0.25, -np.inf]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("FEN,v\n{},1\n{},\n{},1", "line 3: '' is not a value"),
        ("FEN,v\n{},1\n{},nan\n{},1", "line 3: 'nan' is not a value"),
        ("FEN,v\n{},1\n{},0,25\n{},1", "line 3: .* more cells"),
        ("FEN;v\n{};950\n{};1,250\n{};1", "thousands or decimals"),
        ("FEN;v\n{};950\n{};1.250\n{};1", "thousands or decimals"),
        ("FEN,v\n{0},1\n{1},1\n{0},2", "line 4: has another value"),
        ("FEN,a,b\n{},1,1\n{},1,1\n{},1,1", "column=a"),
        ("{},1\n{},1\n{},1", "needs a header"),
        ("FEN,v\n{} w,1\n{},1\nK{},1", "not a usable FEN"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(saved, words):
    Path("values.csv").write_text(saved.format(*FENS))
    with pytest.raises(api.UserError, match=words):
        TableSource("", Path("values.csv"), None)
