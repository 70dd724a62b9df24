import os
import shutil
import signal
import threading
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from testbed import api
from testbed.engine.install import get_engine, official_net
from testbed.files.locks import locked
from testbed.nnue.netfile import read_net, write_net
from tests.helpers import finish, kill_started_processes, nudged, random_positions, run, start

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_configure():
    """Makes Ctrl-C work as in a terminal, here and in every child process.

    A shell starts a background command with SIGINT ignored, and children inherit that. A handler is not
    inherited, so once this process has one, its children start with the default.
    """
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown():
    """Ends a test's processes. As a hook, not a fixture, it also runs when a fixture has failed."""
    kill_started_processes()


def pytest_sessionfinish():
    """Ends the processes of a test that Ctrl-C cut short, which gets no teardown."""
    kill_started_processes()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the tests of a costly run, first, so that no other waits for it or repeats it."""
    costly = {"first_run", "study"}
    for item in items:
        for fixture in costly.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))
    items.sort(key=lambda item: costly.isdisjoint(item.fixturenames))


@pytest.fixture(scope="session", autouse=True)
def common(tmp_path_factory):
    """A folder that all of xdist's workers share, with the cache in it."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["TESTBED_CACHE"] = str(folder / "cache")
    if not os.environ.get("TESTBED_TEST_DOCKER"):
        os.environ["DOCKER_HOST"] = f"unix://{folder}/absent.sock"  # keeps the tests off any real engine
    return folder


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _once(path, make):
    with locked(path.with_name(f"{path.name}.lock")):
        if not path.exists():
            make(path)
    return path


@pytest.fixture(scope="session")
def stockfish(common):
    with locked(common / "engine.lock"):
        return get_engine()


@pytest.fixture(scope="session")
def official(stockfish):
    return official_net(stockfish)


@pytest.fixture(scope="session")
def rival(common, official):
    """The official net with slightly other weights."""
    return _once(common / "rival.nnue", lambda path: write_net(path, nudged(read_net(official), 1)))


@pytest.fixture(scope="session")
def data(common, stockfish):
    return _once(
        common / "data.binpack", lambda path: run("data", "generate", path, "--profile", "smoke", "--games", 150)
    )


@pytest.fixture(scope="session")
def narrow(common, data):
    return _once(common / "narrow.npz", lambda path: api.train(path, data, profile="smoke"))


@pytest.fixture(scope="session")
def book(common, stockfish):
    return _once(common / "book.epd", lambda path: run("data", "book", path, "--openings", 200))


@pytest.fixture(scope="session")
def positions(stockfish):
    """Of generated games; the smoke profile's sample."""
    return api.load_positions(count=12_000)


@pytest.fixture(scope="session")
def boards():
    """python-chess boards from random games, with the same positions in our form."""
    return random_positions(games=25, seed=1)


@pytest.fixture(scope="session")
def tiny_profile(common):
    path = common / "tiny.toml"
    text = """
        extends = "smoke"
        training = {width = 16, samples = 60_000, batch = 2048}
        probing = {probes = ["ridge"], baselines = ["piece_count"]}
        autoencoder = {epochs = 1, most_per_class = 100}
    """
    return _once(path, lambda path: path.write_text(text))


class FirstRun(NamedTuple):
    home: Path  # where the command was typed
    profile: Path
    said: str


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, stockfish, tiny_profile):
    """A tiny gauntlet as a user starts it. Its profile has a name that must stay text."""
    home = tmp_path_factory.mktemp("home")
    profile = shutil.copy(tiny_profile, home / "<img src=x onerror=alert(1)>.toml")
    status, out, err = finish(start("gauntlet", "bishop_pair", "--profile", profile, cwd=home))
    assert status == 0, err
    return FirstRun(home, profile, " ".join(out.split()))


@pytest.fixture(scope="session")
def gauntlet_folder(first_run):
    (page,) = first_run.home.rglob("report.html")
    return page.parent


@pytest.fixture
def moved(gauntlet_folder, tmp_path):
    return shutil.copytree(gauntlet_folder, tmp_path / "else where", symlinks=True)


@pytest.fixture(scope="session")
def study(common, stockfish, tiny_profile):
    """The folder of a tiny study with two seeds. It takes minutes, so only slow tests use it."""
    concepts = ("bishop_pair", "knight_pair", "rook_pair", "five_dark_pawns")
    size = ("--profile", tiny_profile, "--seeds", 2, "--depths", 1, "--games", 20)
    return _once(common / "study", lambda path: run("study", *concepts, *size, "--out", path))


@pytest.fixture
def no_docker(monkeypatch, tmp_path):
    """Points the Docker SDK at a socket that is not there, whatever engine this machine runs."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
