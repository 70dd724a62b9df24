"""Scheduling, resuming, and what a match refuses."""

import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.engine.install import Stockfish
from testbed.files.hashes import sha256_of
from testbed.files.locks import locked
from testbed.formats.openings import read_book
from testbed.matches import pairs
from testbed.matches.match import MatchStopped, run_match
from testbed.matches.settings import MatchSettings
from tests.helpers import (
    ROOT,
    finish,
    lines_in,
    pgn_games,
    processes_in,
    read_json,
    refusal,
    run,
    script,
    slow,
    start,
    wait_until,
)


def pgn(folder="out"):
    return Path(folder, "games.pgn").read_bytes()


@pytest.fixture
def play(rival, book):
    def played(*more, **changes):
        return api.match("official", rival, *more, **{"book": book, "depths": [2], "games": 8, "out": "out"} | changes)

    return played


def test_a_compact_net_is_kept_byte_for_byte_so_that_a_rerun_finds_its_cached_probes(play):
    packed_with_lzma = ROOT / "nets/regular-2.npz"
    play(packed_with_lzma, games=2)
    assert sha256_of(packed_with_lzma) in map(sha256_of, Path("out/nets").glob("*.npz"))


@slow
def test_kills_at_any_moment_lose_and_repeat_nothing(rival, narrow, book, tmp_path):
    command = ["match", "official", rival, narrow, "--book", book, "--depths", "1,2", "--games", 30, "--out"]
    run(*command, "calm", "--jobs", 1)
    chance, journal = random.Random(1), tmp_path / "out/pairs.log"
    for goal in (1, 21, 41):
        process = start(*command, "out")
        wait_until(lambda: lines_in(journal) >= goal)  # noqa: B023
        process.send_signal(chance.choice([signal.SIGKILL] * 3 + [signal.SIGINT, signal.SIGTERM]))
        finish(process)
        wait_until(lambda: not processes_in(tmp_path / "out"))
        with journal.open("ab") as file:
            file.write(journal.read_bytes()[: chance.randrange(200)])  # a write that the kill tore
    assert run(*command, "out")["games_reused"] >= 82
    assert pgn() == pgn("calm")
    assert lines_in(journal) == 60


def test_ctrl_c_prints_a_rating_that_is_balanced(rival, narrow, book, tmp_path):
    process = start(
        "match", "official", rival, narrow, "--book", book, "--depths", "1,2", "--games", 400, "--out", "out"
    )
    wait_until(
        lambda: (tmp_path / "out/pairs.log").exists() and (tmp_path / "out/pairs.log").read_text().count("narrow") > 6
    )
    process.send_signal(signal.SIGINT)
    status, out, err = finish(process)
    rows = read_json(tmp_path / "out/ratings.json")["rows"]
    assert status == 130 and "carries on" in err and "pooled" in out
    assert len({each["games"] for row in rows for each in row["by_limit"]}) == 1
    assert len(pgn_games(pgn().decode())) == 2 * rows[0]["games"] > 0
    assert api.verify("out", 2)["ok"]


@slow
def test_a_full_disk_stops_the_run_and_the_same_command_carries_on(book, tmp_path):
    command = ["match", "classical", "classical", "--book", book, "--depths", 1, "--games", 40, "--out"]
    run(*command, "calm")

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    status, _, err = finish(start(*command, "out", preexec_fn=fill))
    assert status == 1 and "pairs.log: cannot be written" in err
    assert 0 < run(*command, "out")["games_reused"] < 40
    assert pgn() == pgn("calm")


def test_more_games_depths_or_challengers_play_only_what_is_new(play, narrow):
    assert play()["games_reused"] == 0
    assert play(games=12)["games_reused"] == 8
    assert play(games=12, depths=[1, 2])["games_reused"] == 12
    assert play(narrow, games=12, depths=[1, 2])["games_reused"] == 24
    play(narrow, games=12, depths=[1, 2], out="at_once")
    assert pgn() == pgn("at_once")


def test_a_damaged_line_is_played_again(play, tmp_path):
    play()
    before, journal = pgn(), tmp_path / "out/pairs.log"
    journal.write_bytes(journal.read_bytes().replace(b"{", b"[", 1))
    assert play()["games_reused"] == 6
    assert pgn() == before


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"hash": 8}, "hash was 16 and is now 8"),
        ({"adjudicate": "paper"}, "adjudicate was none"),
        ({"book": None}, None),
    ],
)
def test_changed_settings_never_mix(play, book, tmp_path, change, complaint):
    play()
    before = pgn()
    if not complaint:
        (tmp_path / "other.epd").write_text("".join(book.read_text().splitlines(True)[1:]))
        change, complaint = {"book": "other.epd"}, "the book differs from opening 1"
    with pytest.raises(UserError, match=complaint):
        play(**change)
    assert pgn() == before


def test_another_net_under_the_same_name_or_another_build_is_refused(play, stockfish, official, rival, book, tmp_path):
    play()
    shutil.copy(official, "rival.nnue")
    with pytest.raises(UserError, match=r"nets\.rival was"):
        api.match("official", "rival.nnue", book=book, depths=[2], games=8, out="out")
    other = Stockfish(stockfish.path, "0" * 64, "Compiled with AVX2")
    with pytest.raises(UserError, match=r"engine\.compiler was"):
        run_match(
            other,
            {"official": official, "rival": rival},
            read_book(book, 4)[0],
            MatchSettings(games=8),
            tmp_path / "out",
        )


def test_two_processes_cannot_write_to_one_run(rival, tmp_path):
    with locked(tmp_path / "out/.run.lock"):
        assert "in use by another process" in refusal("match", "official", rival, "--out", "out")


@slow
def test_six_equal_challengers_get_the_same_openings_and_four_engines_at_most(play, rival, monkeypatch, capsys):
    alive, most, start_engine = [], [], pairs.start_engine

    def counted(*arguments):
        alive.append(start_engine(*arguments))
        most.append(sum(engine._process.poll() is None for engine in alive))
        return alive[-1]

    monkeypatch.setattr(pairs, "start_engine", counted)
    rows = play(*[rival] * 5, depths=[1], games=24, jobs=2)["rows"]
    games = pgn_games(pgn().decode())
    openings = {frozenset(g.headers["FEN"] for g in games if g.headers["White"] == row["name"]) for row in rows}
    assert [len(each) for each in openings] == [12]
    assert len({(row["wins"], row["draws"]) for row in rows}) == 1 and len({row["name"] for row in rows}) == 6
    assert max(most) == 4
    assert "rival and rival-2 have identical weights" in capsys.readouterr().err


def test_awkward_paths_and_names_stay_text(rival, book, tmp_path):
    (folder := tmp_path / 'dé  jà; $(vu) "x"').mkdir()
    shutil.copy(rival, folder / 'a "b" \\ c.NNUE')
    result = run(
        "match",
        "official",
        f'../{folder.name}/a "b" \\ c.NNUE',
        "--depths",
        1,
        "--games",
        2,
        "--out",
        "o ut",
        cwd=folder,
    )
    assert result["rows"][0]["name"] == 'a "b" \\ c'
    assert api.rate_pgn(folder / "o ut/games.pgn", "official")["rows"][0]["name"] == 'a "b" \\ c'


def test_the_pgn_has_hashes_and_scores_and_rates_the_same(play, rival, tmp_path):
    (ours,) = play(depths=[1, 3], games=24)["rows"]
    (game, *_) = pgn_games(pgn().decode())
    assert game.headers["WhiteNet"] == sha256_of(rival) and "/1}" in pgn().decode()
    (theirs,) = run("elo", "out/games.pgn", "--anchor", "official")["rows"]
    assert all(ours[key] == pytest.approx(theirs[key]) for key in ("games", "wins", "elo", "elo_low", "elo_high"))
    if not (extract := shutil.which("pgn-extract", path=f"{os.environ['PATH']}:/usr/games")):
        pytest.skip("pgn-extract is not installed")
    assert (
        subprocess.run([extract, "-s", "out/games.pgn"], capture_output=True, check=True).stdout.count(b"[Result") == 48
    )


def test_stopping_rules_do_not_depend_on_the_number_of_jobs(narrow, book):
    def test(**changes):
        return api.match("official", narrow, book=book, depths=[1], games=400, **changes)["rows"][0]

    first, second = (test(sprt={"elo0": 0, "elo1": 100}, jobs=jobs, out=f"sprt{jobs}") for jobs in (1, 3))
    assert first == second and first["sprt"]["accepted"] == "H0" and first["games"] < 100
    (from_pgn,) = api.rate_pgn("sprt1/games.pgn", "official", sprt=[0, 100])["rows"]
    assert (from_pgn["sprt"], from_pgn["pairs"]) == (first["sprt"], first["by_limit"][0]["pairs"])
    precise = api.match("classical", "classical", book=book, depths=[1], games=400, precision=30, out="p")["rows"][0]
    assert precise["precision_reached"] and precise["games"] == 100 and precise["elo_high"] <= 30


def test_nodes_and_options_reach_the_engine(play):
    assert play(depths=[], nodes=[300], games=2)["rows"][0]["by_limit"][0]["nodes"] == 300
    play(games=2, depths=[4], out="plain")
    play(games=2, depths=[4], options={"MultiPV": "3"}, out="wide")
    assert pgn("plain") != pgn("wide")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"options": {"MultyPV": "2"}}, "Did you mean MultiPV"),
        ({"options": {"MultiPV": "0"}}, "from 1 to 500"),
        ({"options": {"Threads": "2"}}, "unrepeatable"),
        ({"options": {"SyzygyPath": "a\nquit"}}, "line breaks"),
        ({"options": {"SyzygyPath": "absent"}}, "no folder with tablebases"),
        ({"games": 7}, "must be even"),
        ({"depths": [0]}, "depths must be"),
        ({"games": 402}, "book.epd: has 200 distinct openings, enough for 400 games"),
    ],
)
def test_bad_settings_are_refused_before_game_one(play, tmp_path, change, complaint):
    with pytest.raises(UserError, match=complaint):
        play(**change)
    assert not lines_in(tmp_path / "out/pairs.log")


@pytest.fixture
def faulty(stockfish, official, rival, book, tmp_path, monkeypatch):
    (tmp_path / "faults").mkdir()
    for name, value in {"REAL_ENGINE": stockfish.path, "FAULTS": tmp_path / "faults"}.items():
        monkeypatch.setenv(name, str(value))
    engine = Stockfish(script("faulty_engine.py", tmp_path / "engine"), stockfish.sha256, stockfish.compiler)

    def played(faults, at):
        monkeypatch.setenv("FAULT_AT", str(at))
        for number, fault in enumerate(faults):
            (tmp_path / "faults" / f"{fault}{number}").touch()
        settings = MatchSettings(depths=(2,), games=8, move_timeout=3)
        return run_match(
            engine, {"official": official, "rival": rival}, read_book(book, 4)[0], settings, tmp_path / "out", 1
        )

    return played


@pytest.mark.parametrize("faults", [["crash", "hang"], ["illegal", "none"]])
def test_a_fault_is_replayed_and_never_scored(faulty, play, faults):
    assert faulty(faults, at=20).faults == 2
    play(out="calm")
    assert pgn() == pgn("calm")


def test_a_repeated_fault_stops_the_run_with_the_engines_words_and_the_position(faulty, tmp_path):
    with pytest.raises(MatchStopped, match=r"(?s)exit code 3\) in \S+/\S+ [wb] .*my last words") as stop:
        faulty(["crash"] * 9, at=2)
    assert stop.value.result.rows[0].games == 0 and pgn() == b""
    wait_until(lambda: not processes_in(tmp_path / "out"))
