"""Commands in one of our images, whose mounts are staged by a table of our own."""

import os
import signal
import sys
from pathlib import Path

import chess
import pytest

from testbed.base import machine
from testbed.base.errors import UserError
from testbed.cli import checkup
from testbed.cli.main import main
from testbed.files import mounts

LOST = "what is written here would be lost with the container"

# Each has the part of its file system that is mounted, its place, and its type.
OF_EVERY_CONTAINER = [
    ("/", "/", "overlay"),
    ("/", "/proc", "proc"),
    ("/", "/dev", "tmpfs"),
    ("/", "/dev/shm", "tmpfs"),
    ("/docker/0123", "/sys/fs/cgroup/memory", "cgroup"),
    ("/var/lib/docker/containers/0123/hosts", "/etc/hosts", "ext4"),
]


def mount(*more):
    lines = [
        f"9 8 0:1 {part} {str(point).replace(' ', chr(92) + '040')} rw master:1 - {kind} none rw\n"
        for part, point, kind in (*OF_EVERY_CONTAINER, *more)
    ]
    mounts.MOUNT_TABLE.write_text("".join(lines))


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The current folder, which is the only one that the container shares with its host."""
    folder = tmp_path.resolve() / "my work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TESTBED_IN_IMAGE", "1")
    monkeypatch.setenv("TESTBED_CACHE", os.environ["TESTBED_CACHE"])  # a command may move it, and this undoes that
    monkeypatch.setattr(mounts, "MOUNT_TABLE", tmp_path / "mountinfo")
    mount(("/home/user", folder, "ext4"))
    return folder


@pytest.fixture
def testbed(work, monkeypatch, capsys):
    """Runs a command in this process, and returns its error message, which is empty if it succeeds."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def error_of(*arguments):
        monkeypatch.setattr(sys, "argv", ["__main__.py", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        error = capsys.readouterr().err.partition("error: ")[2]
        assert stop.value.code == (1 if error else 0)
        return error

    return error_of


@pytest.mark.parametrize(
    "command",
    [
        "match classical regular --out ../out",
        "gauntlet bishop_pair --out ../out",
        "autoencoder --out ../out",
        "train --out ../out/a.npz",
        "probe regular --out ../out",
        "erase regular --concept queen --out a.nnue --control ../out/b.nnue",
        "export regular ../out/a.nnue",
        "data generate ../out/a.binpack",
        "data book ../out/a.epd",
        "images --save ../out/a.tar",
    ],
)
def test_an_output_outside_the_shared_folders_is_refused(testbed, work, command):
    error = testbed(*command.split())
    assert error.startswith(f"{work.parent}/out: {LOST}. The container sees only {work}. To add a folder")
    assert not (work.parent / "out").exists() and not list(work.iterdir())


@pytest.mark.parametrize("command", ["match classical regular", "gauntlet bishop_pair", "probe regular without_queen"])
def test_without_a_shared_folder_the_default_output_is_refused(testbed, work, command):
    mount()
    error = testbed(*command.split())
    assert error.startswith(f"{work}/runs") and "sees no folder of yours" in error and '-v "$PWD":/work' in error
    assert not list(work.iterdir())


@pytest.mark.parametrize("command", ["match classical regular --out .cache/x", "export regular .cache/x/a.npz"])
def test_an_output_in_a_cache_that_would_be_lost_is_refused(testbed, work, monkeypatch, command):
    monkeypatch.setenv("TESTBED_CACHE", str(work / ".cache"))
    mount()
    assert testbed(*command.split()).startswith(f"{work}/.cache/x: {LOST}") and not list(work.iterdir())


def test_a_cache_that_would_be_lost_still_takes_the_files_of_jobs(work):
    with mounts.guarding_outputs():
        mounts.check_lasting(machine.cache_folder() / "trained/0123/net.npz")
        assert machine.cache_folder().is_relative_to(mounts.tempfile.gettempdir())


def test_a_script_runs_with_its_arguments_and_neighbours_and_its_outputs_are_guarded(testbed, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("neighbour.py").write_text("NET = 'regular'")
    Path("mine.py").write_text(
        "import sys, neighbour\nfrom testbed import api\n"
        "if __name__ == '__main__':\n    api.save_net(api.load_net(neighbour.NET), sys.argv[1])\n    sys.exit(0)"
    )
    assert not testbed("python", "mine.py", "a.npz") and Path("a.npz").exists()
    with pytest.raises(UserError, match=LOST):
        testbed("python", "mine.py", "../a.npz")
    assert "sees only" in testbed("python", "../mine.py") and "name a script" in testbed("python")


def test_doctor_asks_for_no_engine_inside_an_image(work):
    assert "plain processes" in checkup._docker()


def test_a_command_that_writes_nothing_needs_no_shared_folder(testbed):
    mount()
    assert not testbed("eval", "regular", chess.STARTING_FEN)


def test_a_run_in_the_shared_folder_may_use_the_cache_and_temporary_files(testbed, work, stockfish):
    assert not testbed("match", "classical", "regular", "--depths", 1, "--games", 2, "--out", work / "out")
    assert not testbed("verify", f"../{work.name}/out")


def test_an_output_in_tmp_is_no_temporary_file(testbed, tmp_path, monkeypatch):
    monkeypatch.setattr(mounts.tempfile, "tempdir", str(tmp_path))
    assert LOST in testbed("export", "regular", tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("part", "kind", "lasts"),
    [
        ("/", "xfs", True),
        ("/a/folder/of/the/hosts/tmp", "tmpfs", True),
        ("/", "tmpfs", False),
        ("/var/lib/docker/volumes/results/_data", "ext4", True),
        (f"/var/lib/docker/volumes/{'a' * 64}/_data", "ext4", False),
    ],
)
def test_the_innermost_mount_decides_and_one_of_the_containers_own_does_not_count(testbed, work, part, kind, lasts):
    mount(("/home/user", work, "ext4"), (part, work / "inner", kind))
    assert (LOST not in testbed("export", "regular", "inner/a.npz")) == lasts == Path("inner/a.npz").exists()


@pytest.mark.parametrize(
    "command",
    [
        "elo {}/a.pgn",
        "match classical {}/a.nnue",
        "gauntlet queen --data {}/a.binpack",
        "gauntlet queen --profile {}/a.toml",
        "verify {}",
        "status {}",
        "export regular {}/a.npz",
    ],
)
@pytest.mark.parametrize("folder", ["../outside", "link"])
def test_a_path_that_leads_outside_is_told_how_to_add_a_folder(testbed, work, monkeypatch, command, folder):
    monkeypatch.setenv("TESTBED_STARTED_BY", "docker/run")
    Path("link").symlink_to(work.parent / "outside")
    error = testbed(*command.format(folder).split())
    assert f"sees only {work}. To add a folder, start with `TESTBED_FOLDERS=/its/path docker/run`" in error
    assert (f"link is a link to {work.parent}/outside" in error) == (folder == "link")


def test_a_missing_file_is_not_blamed_on_a_container_that_could_see_it(testbed, monkeypatch):
    assert testbed("elo", "a.pgn") == "a.pgn: cannot be read: No such file or directory\n"
    monkeypatch.delenv("TESTBED_IN_IMAGE")
    assert testbed("elo", "../a.pgn") == "../a.pgn: cannot be read: No such file or directory\n"
