"""Follows the Dockerfiles in clean Debian roots, where no Docker engine runs: `make test-images`."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path
from string import Template

import pytest
from docker.utils.build import exclude_paths

from testbed.nnue.netfile import nnue_parts, read_net
from tests.helpers import COMMAND, ROOT, run
from tests.stand_ins.dockerfile import stages_of

pytestmark = pytest.mark.skipif(
    not os.environ.get("TESTBED_TEST_CHROOT"), reason="takes minutes and root; `make test-images` runs it"
)


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", source, target], check=True)


class Root:
    def __init__(self, folder, environment):
        self.folder, self.environment, self.user = folder, dict(environment), "root"
        self.entry_point, self.working_folder = [], "/"

    def run(self, *command, check=True, before=(), **options):
        chroot = [shutil.which("chroot"), f"--userspec={self.user}", self.folder]
        shell = ["sh", "-c", f'cd {self.working_folder} && exec "$@"', "sh"]
        return subprocess.run(
            [*before, *chroot, *shell, *map(str, command)], env=self.environment, check=check, **options
        )

    def run_offline(self, mounted, *arguments):
        """As `docker run --network none --read-only -v MOUNTED:/work IMAGE ARGUMENTS`."""
        mounts = (
            'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && mount -t proc proc "$0/proc" && '
            'mount -t tmpfs tmp "$0/tmp" && mount --bind "$1" "$0/work" && shift && exec "$@"'
        )
        apart = [shutil.which("unshare"), "--net", "--mount", "sh", "-c", mounts, self.folder, mounted]
        return self.run(*self.entry_point, *arguments, before=apart, stdout=subprocess.PIPE).stdout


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
    def stage(kind, name):
        parent_name, steps = stages_of(kind)[name]
        parent = Root(folder / "base", environment) if parent_name == "$BASE" else stage(kind, parent_name)
        root, arguments = Root(folder / f"{kind}-{name}", parent.environment), {}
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
                        source = stage(kind, words.pop(0).partition("=")[2]).folder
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
                    root.working_folder = words[0]
                    (root.folder / words[0][1:]).mkdir()
                case "ENTRYPOINT":
                    root.entry_point = [words[0].strip("[]")]
                case _:
                    assert verb in ("CMD", "LABEL")
        return root

    yield stage
    shutil.rmtree(folder)


def test_the_engine_image_plays_the_games_that_are_played_outside(image, narrow):
    root = image("engine", "debian")
    shutil.copy(narrow, root.folder / "tmp")
    match = ["match", "official", "--depths", "3,6", "--games", 10, "--out"]
    root.run("testbed", *match, "/tmp/out", "/tmp/narrow.npz")
    run(*match, "out", narrow)
    assert (root.folder / "tmp/out/games.pgn").read_bytes() == Path("out/games.pgn").read_bytes()
    assert (root.folder / "tmp/out").stat().st_uid == 1000 and run("verify", root.folder / "tmp/out")["ok"]
    root.run("testbed", "verify", "/tmp/out", "--all")
    assert (
        root.run("python", "-c", "import torch", check=False).returncode
        and root.run("which", "gcc", check=False).returncode
    )


def test_the_engine_image_fails_to_build_with_another_engine(image):
    root = image("engine", "runner")
    copy(root.folder / "usr/bin/true", root.folder / "opt/testbed/stockfish")
    assert root.run("/build/check-engine.sh", check=False).returncode
    (root.folder / "opt/testbed/stockfish").unlink()


def test_the_trainer_image_trains_the_net_that_is_trained_outside_and_probes_it(image, data, narrow):
    root = image("trainer", "trainer")
    shutil.copy(data, root.folder / "tmp")
    root.run("testbed", "train", "--profile", "smoke", "--data", "/tmp/data.binpack", "--out", "/tmp/a.npz")
    assert nnue_parts(read_net(root.folder / "tmp/a.npz")) == nnue_parts(read_net(narrow))
    root.run(
        "testbed",
        "probe",
        "/tmp/a.npz",
        "--positions",
        "/tmp/data.binpack",
        "--sample",
        5000,
        "--concepts",
        "rook_pair",
    )
    root.run("python", "-c", "import testbed.training.torch_backend, testbed.erasure.measuring")
    root.run("sh", "-c", "echo '#include <Python.h>' | gcc -I /usr/include/python3.11 -shared -x c -o /tmp/a.so -")


def test_the_full_image_plays_the_default_gauntlet_offline_for_a_user_with_no_name(image, stockfish, tmp_path):
    root, work = image("full", "full"), tmp_path / "work"
    work.mkdir(0o700)
    os.chown(work, 4321, 4321)
    inside = json.loads(root.run_offline(work, "gauntlet", "bishop_pair", "--json"))
    # Without the time limit of `run`, which a slow machine would pass.
    outside = json.loads(subprocess.check_output([*COMMAND, "gauntlet", "bishop_pair", "--json"]))
    assert inside["verdict"] == outside["verdict"] and all(net["shipped"] for net in inside["training"])
    assert len(inside["provenance"]["matches"]) == 3
    for match in inside["provenance"]["matches"]:
        games = [
            Path(folder, match, "games.pgn").read_bytes() for folder in (work / inside["folder"], outside["folder"])
        ]
        assert games[0] == games[1]
    assert {path.lstat().st_uid for path in work.rglob("*")} == {4321} and (work / ".cache/probed").is_dir()

    root.user = "4321:4321"  # as with --user, and under Apptainer
    assert json.loads(root.run_offline(work, "verify", inside["folder"], "--json"))["ok"]
    root.run_offline(work, "gauntlet", "queen", "--profile", "smoke", "--method", "erase")
    root.run_offline(work, "train", "--profile", "smoke", "--out", "a.npz")


def test_the_full_image_for_cpus_has_no_cuda_library_and_no_compiler(image):
    files = [path.name for path in image("full", "full").folder.rglob("*")]
    assert "libtorch_cpu.so" in files and "cc1" not in files
    assert not [
        name
        for name in files
        if name.startswith(("libcuda", "libcublas", "libcudnn", "libnv", "libnccl", "libtorch_cuda"))
    ]
