"""Follows the Dockerfile in clean Debian roots, where no Docker engine runs: `make test-images`."""

import functools
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template

import chess
import pytest
from docker.utils.build import exclude_paths

from testbed.nnue.netfile import nnue_parts, read_net
from tests.helpers import COMMAND, ROOT, run
from tests.stand_ins.docker_run import Container, DockerRun
from tests.stand_ins.dockerfile import STAGES

pytestmark = pytest.mark.skipif(
    not os.environ.get("TESTBED_TEST_CHROOT"), reason="takes minutes and root; `make test-images` runs it"
)


MATCH = ("match", "classical", "official", "--depths", 1, "--games", 2)
NAMELESS = 4321
AS_NAMELESS = f"{NAMELESS}:{NAMELESS}"


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", source, target], check=True)


class Root:
    def __init__(self, folder, environment):
        self.folder, self.environment, self.user = folder, dict(environment), "root"
        self.entry_point = []

    def run(self, *command, check=True):
        """Runs a step of a build."""
        chroot = [shutil.which("chroot"), f"--userspec={self.user}", self.folder]
        return subprocess.run([*chroot, *map(str, command)], env=self.environment, check=check)

    def contain(self, container, user=None):
        """Runs it as `docker run --network none` would. Its root and mounts are its own, and go when it ends."""
        changes, root = self.folder.with_name("changes"), self.folder.with_name("merged")
        changes.mkdir(exist_ok=True)
        root.mkdir(exist_ok=True)
        layers = f"lowerdir={self.folder},upperdir={changes}/upper,workdir={changes}/work"
        steps = [
            ["mount", "-t", "tmpfs", "changes", changes],
            ["mkdir", changes / "upper", changes / "work"],
            ["mount", "-t", "overlay", "overlay", "-o", layers, root],
            ["mount", "-t", "proc", "proc", root / "proc"],
            ["mount", "-t", "tmpfs", "shm", root / "dev/shm"],
        ]
        for inside, source in sorted(container.mounts.items()):
            steps += [["mkdir", "-p", f"{root}{inside}"], ["mount", "--bind", source, f"{root}{inside}"]]
        chroot = [shutil.which("chroot"), f"--userspec={user or self.user}", root]
        steps.append(["exec", *chroot, "env", "-C", container.working_folder, *self.entry_point, *container.arguments])
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        # It has no owner here, whose end would stop it.
        environment = self.environment | container.environment | {"TESTBED_OWNER": ""}
        apart = [shutil.which("unshare"), "--net", "--mount", "sh", "-c", script]
        return subprocess.run(apart, env=environment, capture_output=True, text=True, check=False, umask=0o022)

    def run_in(self, folder, *arguments, user=None):
        """Runs as `docker run -v FOLDER:/work -w /work IMAGE ARGUMENTS` would, and returns the output."""
        made = self.contain(Container({"/work": folder}, "/work", {}, arguments), user)
        assert made.returncode == 0, made.stderr
        return made.stdout


@pytest.fixture
def work(tmp_path):
    """A folder of a user who has no name in any image."""
    folder = tmp_path / "work"
    folder.mkdir(0o700)
    os.chown(folder, NAMELESS, NAMELESS)
    return folder


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    assert os.geteuid() == 0 and shutil.which("debootstrap"), "this needs root and debootstrap"
    folder = tmp_path_factory.mktemp("roots")
    for name in sorted(exclude_paths(str(ROOT), (ROOT / ".dockerignore").read_text().split())):
        if not (ROOT / name).is_dir():
            copy(ROOT / name, folder / "context" / name)
    subprocess.run(
        ["debootstrap", "--variant=minbase", "bookworm", folder / "base"], check=True, stdout=subprocess.DEVNULL
    )

    # The roots reach packages as this machine does.
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    environment |= {
        name: value for name, value in os.environ.items() if name.lower().endswith("_proxy") or name == "PIP_INDEX_URL"
    }
    shutil.copy("/etc/hosts", folder / "base/etc/hosts")
    if certificates := os.environ.get("PIP_CERT"):
        shutil.copy(certificates, folder / "base/etc/lent.crt")
        environment["PIP_CERT"] = "/etc/lent.crt"
    for wheel in Path(os.environ.get("PIP_FIND_LINKS", folder)).glob("torch-*+cpu-*.whl"):
        copy(wheel.resolve(), folder / "base/wheels" / wheel.name)
        environment["PIP_FIND_LINKS"] = "/wheels"

    @functools.cache
    def stage(name):
        parent_name, steps = STAGES[name]
        parent = Root(folder / "base", environment) if parent_name == "$BASE" else stage(parent_name)
        root, arguments = Root(folder / name, parent.environment), {}
        copy(parent.folder, root.folder)
        for verb, written in steps:
            known = root.environment | arguments
            words = [Template(word).substitute(known) for word in written]
            match verb:
                case "RUN":
                    root.run(*words)
                case "COPY":
                    source = folder / "context"
                    if words[0].startswith("--from"):
                        source = stage(words.pop(0).partition("=")[2]).folder
                    for path in words[:-1]:
                        name_there = Path(path).name if words[-1].endswith("/") else ""
                        copy(source / path.lstrip("/"), root.folder / words[-1][1:] / name_there)
                case "ARG":
                    arguments |= dict(word.split("=", 1) for word in words)
                case "ENV":
                    root.environment |= dict(word.split("=", 1) for word in words)
                case "USER":
                    root.user = words[0]
                case "WORKDIR":
                    (root.folder / words[0][1:]).mkdir()
                case "ENTRYPOINT":
                    root.entry_point = [words[0].strip("[]")]
                case _:
                    assert verb in ("CMD", "LABEL")
        return root

    yield stage
    shutil.rmtree(folder)


def test_the_engine_image_plays_the_games_that_are_played_outside(image, narrow, work):
    root = image("engine")
    os.chown(work, 1000, 1000)
    shutil.copy(narrow, work)
    match = ["match", "official", "--depths", "3,6", "--games", 10, "--out", "out"]
    root.run_in(work, "testbed", *match, "narrow.npz")
    run(*match, narrow)
    assert (work / "out/games.pgn").read_bytes() == Path("out/games.pgn").read_bytes()
    assert (work / "out").stat().st_uid == 1000 and run("verify", work / "out")["ok"]
    root.run_in(work, "testbed", "verify", "out", "--all")
    assert (
        root.run("python", "-c", "import torch", check=False).returncode
        and root.run("which", "gcc", check=False).returncode
    )


def test_a_gauntlet_verifies_in_the_engine_image(image, gauntlet_folder):
    assert json.loads(image("engine").run_in(gauntlet_folder, "testbed", "verify", ".", "--json", user="0:0"))["ok"]


def test_the_engine_image_fails_to_build_with_another_engine(image):
    check = "cp /usr/bin/true /opt/testbed/stockfish && /build/check-engine.sh"
    made = image("engine").contain(Container({}, "/", {}, ["sh", "-c", check]), user="0:0")
    assert made.returncode and "get_engine" in made.stderr


def test_the_trainer_image_trains_the_net_that_is_trained_outside_and_probes_it(image, data, narrow, work):
    root = image("trainer")
    shutil.copy(data, work)
    train = ["train", "--profile", "smoke", "--data", "data.binpack", "--out", "a.npz"]
    root.run_in(work, "testbed", *train, user=AS_NAMELESS)
    assert nnue_parts(read_net(work / "a.npz")) == nnue_parts(read_net(narrow))
    probe = ["probe", "a.npz", "--positions", "data.binpack", "--sample", 5000, "--concepts", "rook_pair"]
    root.run_in(work, "testbed", *probe, user=AS_NAMELESS)
    root.run("python", "-c", "import testbed.training.torch_backend, testbed.erasure.measuring")


def test_the_full_image_plays_the_default_gauntlet_offline_for_a_user_with_no_name(image, stockfish, work):
    root = image("full")
    inside = json.loads(root.run_in(work, "gauntlet", "bishop_pair", "--json"))
    # Without the time limit of `run`, which a slow machine would pass.
    outside = json.loads(subprocess.check_output([*COMMAND, "gauntlet", "bishop_pair", "--json"]))
    assert inside["verdict"] == outside["verdict"] and all(net["shipped"] for net in inside["training"])
    assert len(inside["provenance"]["matches"]) == 3 and inside["probes"] == outside["probes"]
    assert inside["provenance"]["positions"] == outside["provenance"]["positions"]
    assert len(run("compare", work / inside["folder"], outside["folder"])["studies"]) == 1
    for match in inside["provenance"]["matches"]:
        games = [
            Path(folder, match, "games.pgn").read_bytes() for folder in (work / inside["folder"], outside["folder"])
        ]
        assert games[0] == games[1]
    assert {path.lstat().st_uid for path in work.rglob("*")} == {NAMELESS} and (work / ".cache/probed").is_dir()

    # These are as with --user, and under Apptainer.
    assert json.loads(root.run_in(work, "verify", inside["folder"], "--json", user=AS_NAMELESS))["ok"]
    root.run_in(work, "gauntlet", "queen", "--profile", "smoke", "--method", "erase", user=AS_NAMELESS)
    root.run_in(work, "train", "--profile", "smoke", "--out", "a.npz", user=AS_NAMELESS)


def test_the_full_image_refuses_an_output_outside_its_mounted_folder(image, tmp_path):
    for mounts, out, seen in (
        ({"/work": tmp_path}, ["--out", tmp_path / "mine"], "sees only /work."),
        ({"/work": tmp_path}, ["--out", "../mine"], "sees only /work."),
        ({"/work": tmp_path}, ["--out", "/tmp"], "sees only /work."),
        ({}, [], "sees no folder of yours."),
        ({}, ["--out", ".cache/x"], "sees no folder of yours."),
    ):
        made = image("full").contain(Container(mounts, "/work", {}, [*MATCH, *out]))
        assert made.returncode == 1 and "would be lost with the container" in made.stderr and seen in made.stderr
        assert "Playing" not in made.stderr


def test_the_full_image_runs_a_script_with_a_concept_in_python(image, work):
    (work / "mine.py").write_text(
        "from testbed import api\n"
        "def check(board):\n"
        "    return board.is_check()\n"
        "print(api.labels(check, api.from_fens(['4k3/8/8/8/8/8/8/r3K3 w - - 0 1'])).sum())\n"
    )
    assert image("full").run_in(work, "python", "mine.py").split() == ["1"]


def test_docker_run_keeps_any_spelling_of_a_path_and_takes_further_folders(image, work, tmp_path):
    script, link, books = DockerRun(tmp_path / "bin"), tmp_path / "link", tmp_path / "books"
    link.symlink_to(work)
    books.mkdir()
    (books / "a.epd").write_text(f"{chess.STARTING_FEN}\n")
    (work / "books").symlink_to(books)

    def docker_run(*arguments, **settings):
        environment = {"HOME": str(tmp_path), **settings}
        return image("full").contain(script.container(*arguments, cwd=work, env=environment, umask=0o077))

    for name, folder in (("a", work), ("b", link), ("c", "../work"), ("d", "~/work")):
        assert docker_run(*MATCH, f"--out={folder}/{name}").returncode == 0
        assert docker_run("elo", f"{folder}/{name}/games.pgn").returncode == 0
        assert (work / name / "games.pgn").stat().st_mode & 0o777 == 0o600

    refused = docker_run(*MATCH, "--book", "books/a.epd")
    assert refused.returncode == 1 and f"sees only {work}." in refused.stderr and "TESTBED_FOLDERS=" in refused.stderr
    assert docker_run(*MATCH, "--book", "books/a.epd", TESTBED_FOLDERS="books").returncode == 0


@pytest.mark.parametrize("kind", ["trainer", "full"])
def test_an_image_for_cpus_has_no_cuda_library_and_no_compiler(image, kind):
    files = [path.name for path in image(kind).folder.rglob("*")]
    assert "libtorch_cpu.so" in files and "cc1" not in files
    assert not [
        name
        for name in files
        if name.startswith(("libcuda", "libcublas", "libcudnn", "libnv", "libnccl", "libtorch_cuda"))
    ]
