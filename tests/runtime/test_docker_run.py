"""What docker/run asks of Docker. test_chroot.py runs such containers in the full image's root."""

import os
import pty
import termios
from dataclasses import replace
from pathlib import Path

import pytest

from testbed.runtime.docker.recipes import DEFAULT_BASE, ImageRecipe
from tests.stand_ins.docker_run import DockerRun

AWKWARD = 'my runs, é:"x* $(false)'


@pytest.fixture
def docker_run(tmp_path):
    return DockerRun(tmp_path / "bin")


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "disk" / AWKWARD
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("torch", ["cpu", "cuda"])
def test_it_builds_the_tag_that_python_computes_once_and_runs_it(docker_run, torch):
    arguments = ["gauntlet", "--define", "a=white.queens & d1", "--device", torch]
    container = docker_run.container(*arguments, env={"HAS_GPU": "1"})
    recipe, (built,) = ImageRecipe("full", torch=torch), docker_run.calls("build")
    assert {recipe.tag, f"nnue-testbed.arguments={recipe.arguments_as_text}", f"TORCH={torch}"} <= set(built)
    assert "--force-rm" in built  # or a failed build would leave its container
    assert container.arguments == arguments and container.environment["TESTBED_OWNER"] == "-"
    assert ("--gpus" in docker_run.calls("run")[-1]) == (torch == "cuda")
    assert docker_run("-h").returncode == 0 and not docker_run.calls("build")


def test_it_takes_the_chosen_image_and_builds_it_again_with_the_same_arguments(docker_run):
    chosen = ImageRecipe("full", "debian:12@sha256:ab", "source", "x86-64-avx2", "cuda")
    settings = {"CHOSEN": chosen.arguments_as_text}
    assert docker_run("-h", env=settings | {"IMAGES": chosen.tag}).returncode == 0 and not docker_run.calls("build")
    assert ["inspect", "--format", "{{.Id}}", chosen.tag] in docker_run.calls("image")
    assert "--gpus" not in docker_run.calls("run")[0]

    assert docker_run("-h", env=settings).returncode == 0
    for_cpu, (built,) = replace(chosen, torch="cpu"), docker_run.calls("build")
    assert {for_cpu.tag, *for_cpu.arguments_as_text.split(), "org.opencontainers.image.base.name=debian:12"} <= set(
        built
    )


@pytest.mark.parametrize(
    ("visible", "is_podman", "cards"),
    [(None, "", "all"), (None, "1", "all"), ("0,2", "", '"device=0,2"'), ("0,2", "1", "0,2")],
)
def test_cards_are_named_as_the_engine_spells_them(docker_run, visible, is_podman, cards):
    settings = {"HAS_GPU": "1", "IS_PODMAN": is_podman} | ({"CUDA_VISIBLE_DEVICES": visible} if visible else {})
    docker_run("gpu-check", env=settings)
    assert [words[words.index("--gpus") + 1] for words in docker_run.calls("run")] == [cards, cards]


@pytest.mark.parametrize("is_podman", ["", "1"])
def test_a_missing_gpu_is_found_before_the_build(docker_run, is_podman):
    made = docker_run("train", "--device=cuda", env={"IS_PODMAN": is_podman})
    assert made.returncode == 1 and made.stderr.startswith("error: Docker has no GPU to give")
    assert not docker_run.calls("build") and DEFAULT_BASE in docker_run.calls("run")[0]


@pytest.mark.parametrize("is_podman", ["", "1"])
def test_an_images_id_has_one_spelling(docker_run, is_podman):
    assert docker_run.container("-h", env={"IS_PODMAN": is_podman}).environment["TESTBED_IMAGE_ID"] == "sha256:0123"


def test_the_current_folder_keeps_its_path(docker_run, here):
    container = docker_run.container("elo", here / "a.pgn", f"--out=../{here.name}/b", "./c", "../outside/d")
    assert container.mounts == {str(here): str(here)} and container.working_folder == str(here)


def test_the_current_folder_also_has_the_names_that_links_give_it(docker_run, here, tmp_path):
    entered, named, inner, other = (tmp_path / name for name in ("entered", "named", "inner", "other"))
    (here / "data").mkdir()
    for link, target in ((entered, here), (named, here.parent), (inner, here / "data"), (other, tmp_path / "bin")):
        link.symlink_to(target)
    paths = (named / here.name / "a.pgn", "--book=../../inner/b.epd", other / "c")
    container = docker_run.container("elo", *paths, env={"PWD": str(entered)})
    assert container.working_folder == str(here)
    assert container.mounts == {
        **dict.fromkeys(map(str, (here, entered, named / here.name)), str(here)),
        str(inner): str(here / "data"),
    }


def test_further_folders_and_the_cache_are_mounted_at_their_paths(docker_run, here, tmp_path):
    data, books, cache = (tmp_path.resolve() / name for name in ("the data", "books", "cache"))
    data.mkdir()
    books.mkdir()
    Path("books").symlink_to(books)
    settings = {"TESTBED_FOLDERS": f"{data}/::books:{data}", "TESTBED_CACHE": "../../cache"}
    container = docker_run.container("-h", env=settings)
    assert container.mounts == {str(folder): str(folder) for folder in (here, data, books, cache)}
    assert container.environment["TESTBED_CACHE"] == str(cache)


@pytest.mark.parametrize(("folder", "cause"), [("/absent", "is not a folder"), ("/usr", "cannot be mounted")])
def test_a_folder_that_cannot_be_added_is_refused_before_the_build(docker_run, folder, cause):
    made = docker_run("-h", env={"TESTBED_FOLDERS": folder})
    assert made.returncode == 1 and f"error: {folder}: {cause}" in made.stderr and not docker_run.calls("build")


def test_a_current_folder_that_would_hide_the_images_files_is_mounted_at_work(docker_run):
    container = docker_run.container("-h", cwd="/usr")
    assert container.mounts == {"/work": "/usr"} and container.working_folder == "/work"


def test_under_selinux_folders_are_labelled_unless_they_cannot_be(docker_run, here, tmp_path):
    plain, selinux = tmp_path.resolve(), {"HAS_SELINUX": "1"}
    assert docker_run("-h", cwd=plain, env=selinux).returncode == 0
    assert f"--volume={plain}:{plain}:z" in docker_run.calls("run")[0]
    assert "has a colon" in docker_run("-h", env=selinux).stderr
    made = docker_run("-h", cwd=plain, env=selinux | {"HOME": str(plain / "disk")})
    assert "holds your home" in made.stderr and not docker_run.calls("run")


def test_the_container_is_told_of_the_umask_and_of_nohup(docker_run):
    told = docker_run.container("-h", before=["nohup"], umask=0o077).environment
    assert int(told["TESTBED_UMASK"], 8) == 0o077 and told["TESTBED_NOHUP"] and "TESTBED_TERMINAL" not in told


def test_the_container_is_told_of_a_terminal_but_keeps_its_streams_apart(docker_run):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 133))
    told = docker_run.container("-h", stderr=theirs).environment
    os.close(ours)
    os.close(theirs)
    assert told["TESTBED_TERMINAL"] and (told["LINES"], told["COLUMNS"]) == ("30", "133")
    assert not {"-t", "--tty"} & set(docker_run.calls("run")[0])
