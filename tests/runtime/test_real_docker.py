"""Against a real Docker engine, which builds the images if they are missing."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from docker.errors import ContainerError

from testbed.runtime.docker.client import connect
from testbed.runtime.docker.images import chosen_recipe, image_of
from testbed.runtime.docker.life_cycle import RUN_LABEL
from tests.helpers import ROOT, finish, lines_in, read_json, refusal, run, start, wait_until

pytestmark = pytest.mark.skipif(
    not os.environ.get("TESTBED_TEST_DOCKER"), reason="set TESTBED_TEST_DOCKER=1 to use a real Docker engine"
)

MATCH = ("match", "classical", "official", "--depths", 4, "--runtime", "docker", "--out", "out", "--games")


def our_containers(client, **options):
    return set(client.containers.list(filters={"label": RUN_LABEL}, **options))


@pytest.fixture
def client():
    engine = connect()
    before = our_containers(engine, all=True)
    yield engine
    assert our_containers(engine, all=True) <= before


def image_id(client, kind):
    return image_of(client, chosen_recipe(client, kind)).id


def test_the_images_run_as_a_user_and_only_the_trainer_has_torch(client):
    script = "import importlib.util, os; print(os.getuid(), bool(importlib.util.find_spec('torch')))"
    for kind, expected in (("engine", b"1000 False\n"), ("trainer", b"1000 True\n")):
        command = ["python", "-c", script]
        assert client.containers.run(image_id(client, kind), command, remove=True, network_mode="none") == expected


def test_a_gauntlet_belongs_to_the_caller_and_replays_inside_and_outside(client, stockfish, tiny_profile, tmp_path):
    own_cache = os.environ | {"TESTBED_CACHE": str(tmp_path / "cache")}
    run("gauntlet", "bishop_pair", "--profile", tiny_profile, "--runtime", "docker", "--out", "out", env=own_cache)
    assert {path.lstat().st_uid for path in tmp_path.rglob("*")} == {os.getuid()}
    assert run("verify", "out", "--all")["games_replayed"] == 80
    assert run("verify", "out", "--runtime", "docker")["ok"]


def docker_run(*arguments, **options):
    command = [ROOT / "docker/run", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_docker_alone_keeps_an_output_or_refuses_it(client, tmp_path):
    work, other = tmp_path / "work", tmp_path / "other"
    work.mkdir()
    other.mkdir()
    match = ("match", "classical", "official", "--depths", 1, "--games", 2, "--out")
    assert docker_run(*match, work / "mine", cwd=work, umask=0o077).returncode == 0
    assert (work / "mine/games.pgn").stat().st_mode & 0o777 == 0o600
    assert docker_run("elo", work / "mine/games.pgn", cwd=work).returncode == 0
    for outside in (other, "../other", "/tmp/lost"):
        refused = docker_run(*match, outside, cwd=work)
        assert refused.returncode == 1 and "would be lost with the container" in refused.stderr
    added = os.environ | {"TESTBED_FOLDERS": str(other)}
    assert docker_run(*match, "../other", cwd=work, env=added).returncode == 0 and (other / "games.pgn").exists()


def test_a_plain_docker_run_needs_a_mounted_folder_for_its_output(client, tmp_path):
    image, match = image_id(client, "full"), ["match", "classical", "official", "--depths", "1", "--games", "2"]
    with pytest.raises(ContainerError, match="sees no folder of yours"):
        client.containers.run(image, match, remove=True, network_mode="none")
    client.containers.run(image, match, remove=True, network_mode="none", volumes=[f"{tmp_path}:/work"])
    assert list(tmp_path.glob("runs/*/games.pgn"))


def test_docker_alone_runs_a_gauntlet_in_the_current_folder(client, stockfish, tmp_path, monkeypatch):
    monkeypatch.delenv("TESTBED_CACHE")
    command = [ROOT / "docker/run", "gauntlet", "bishop_pair", "--games", "60", "--out", "out", "--json"]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert all(net["shipped"] for net in results["training"]) and Path(".cache/probed").is_dir()
    assert {path.lstat().st_uid for path in tmp_path.rglob("*")} == {os.getuid()}
    recorded = read_json(Path("out/manifest.json"))["images"]["full"]
    assert run("verify", "out", "--runtime", "docker")["images"] == [recorded] and run("verify", "out", "--all")["ok"]


def test_the_full_image_saves_and_ends_when_its_client_is_killed(client):
    image, match = image_id(client, "full"), [word for word in MATCH if word not in ("--runtime", "docker")]
    with subprocess.Popen([ROOT / "docker/run", *map(str, match), "40000"]) as process:
        wait_until(lambda: lines_in(Path("out/pairs.log")) > 3)
        process.kill()
    wait_until(lambda: not client.containers.list(filters={"ancestor": image}), 10)
    assert 0 < read_json(Path("out/ratings.json"))["rows"][0]["games"] < 40_000


def test_a_run_verifies_in_its_image_once_that_has_been_saved_removed_and_loaded(client):
    run(*MATCH, 4)
    saved = run("images", "--save", "images.tar", "--of", "out")["images"]
    client.api.remove_image(saved["engine"], force=True)
    try:
        assert "is not in this Docker engine" in refusal("verify", "out", "--runtime", "docker")
    finally:
        loaded = run("images", "--load", "images.tar")["images"]
    assert loaded == saved and run("verify", "out", "--runtime", "docker", "--all")["games_replayed"] == 4


def playing(client):
    image_id(client, "engine")  # building it may take longer than the wait below
    process = start(*MATCH, 40_000, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    wait_until(lambda: lines_in(Path("out/pairs.log")) > 3)
    return process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_gives_a_rating(client, stop):
    process = playing(client)
    process.send_signal(stop)
    status, out, _ = finish(process)
    assert status == 130 and "Against classical" in out


def test_a_container_saves_and_ends_when_its_owner_is_killed(client):
    others, process = our_containers(client), playing(client)
    process.kill()
    finish(process)
    wait_until(lambda: our_containers(client) <= others, 10)
    assert 0 < read_json(Path("out/ratings.json"))["rows"][0]["games"] < 40_000
    assert run(*MATCH, 4)["games_reused"] == 4
