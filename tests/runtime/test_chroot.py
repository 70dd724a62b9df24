"""Follows the Dockerfiles in clean Debian roots, where no Docker engine runs: `make test-images`."""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from docker.utils.build import exclude_paths

from testbed.nnue.netfile import nnue_parts, read_net
from tests.helpers import ROOT, run

pytestmark = pytest.mark.skipif(
    not os.environ.get("TESTBED_TEST_CHROOT"), reason="takes minutes and root; `make test-images` runs it"
)


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", source, target], check=True)


class Root:
    def __init__(self, folder, environment):
        self.folder, self.environment, self.user = folder, dict(environment), "root"

    def run(self, *command, check=True):
        chroot = [shutil.which("chroot"), f"--userspec={self.user}", self.folder, "sh", "-c", 'exec "$@"', "sh"]
        return subprocess.run([*chroot, *map(str, command)], env=self.environment, check=check)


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
    def stage(dockerfile, name):
        stages = (ROOT / "docker" / dockerfile).read_text().split("\nFROM ")[1:]
        head, *steps = next(text for text in stages if text.split()[2] == name).strip().splitlines()
        parent = (
            Root(folder / "base", environment) if head.startswith("debian:") else stage(dockerfile, head.split()[0])
        )
        root = Root(folder / f"{dockerfile}-{name}", parent.environment)
        copy(parent.folder, root.folder)
        for verb, *words in (shlex.split(step) for step in steps if not step.startswith("#")):
            if verb == "RUN":
                root.run(*words)
            elif verb == "COPY":
                source = (
                    stage(dockerfile, words.pop(0).partition("=")[2]).folder
                    if words[0].startswith("--from")
                    else folder / "context"
                )
                for path in words[:-1]:
                    copy(
                        source / path.lstrip("/"),
                        root.folder / words[-1][1:] / (Path(path).name if words[-1].endswith("/") else ""),
                    )
            elif verb == "ENV":
                root.environment |= dict(
                    word.replace("$PATH", root.environment["PATH"]).split("=", 1) for word in words
                )
            elif verb == "USER":
                root.user = words[0]
            else:
                assert verb == "CMD"
        return root

    yield stage
    shutil.rmtree(folder)


def test_the_engine_image_plays_the_games_that_are_played_outside(image, narrow):
    root = image("engine.Dockerfile", "debian")
    shutil.copy(narrow, root.folder / "tmp")
    match = ["match", "official", "--depths", "3,6", "--games", 10, "--out"]
    root.run("testbed", *match, "/tmp/out", "/tmp/narrow.npz")
    run(*match, "out", narrow)
    assert (root.folder / "tmp/out/games.pgn").read_bytes() == Path("out/games.pgn").read_bytes()
    assert (root.folder / "tmp/out").stat().st_uid == 1000 and run("verify", root.folder / "tmp/out")["ok"]
    assert (
        root.run("python", "-c", "import torch", check=False).returncode
        and root.run("which", "gcc", check=False).returncode
    )


def test_the_engine_image_fails_to_build_with_another_engine(image):
    root = image("engine.Dockerfile", "runner")
    copy(root.folder / "usr/bin/true", root.folder / "opt/testbed/stockfish")
    assert root.run("/build/check-engine.sh", check=False).returncode
    (root.folder / "opt/testbed/stockfish").unlink()


def test_the_trainer_image_trains_the_net_that_is_trained_outside_and_probes_it(image, data, narrow):
    root = image("trainer.Dockerfile", "trainer")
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
    root.run("python", "-c", "import testbed.training.torch_backend, testbed.probing.erasure")
