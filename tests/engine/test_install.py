import os
import shutil
import subprocess

import pytest

from testbed.base.errors import UserError
from testbed.engine import install, sources
from testbed.engine.sources import SourceRelease, load_manifest
from testbed.files.hashes import sha256_of
from tests.helpers import ROOT, refusal


def pretender(path, name, nodes):
    path.write_text(
        f"#!/bin/sh\nwhile read -r line; do case $line in uci) echo 'id name {name}'; echo uciok;; isready) echo "
        "readyok;;"
        f" bench) echo 'Nodes searched  : {nodes}'; echo 'Nodes/second : 1';; esac; done\n"
    )
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("name", "nodes", "complaint"),
    [("Stockfish 17", 1, "is Stockfish 17, but only"), ("Stockfish 15.1", 7, "bench gives 7 nodes")],
)
def test_any_other_engine_is_refused_by_name(tmp_path, name, nodes, complaint):
    with pytest.raises(UserError, match=complaint):
        install.identify(pretender(tmp_path / "engine", name, nodes))


@pytest.mark.parametrize(("engine", "complaint"), [("/no/such/engine", "no such file"), ("true", "exit code 0")])
def test_an_engine_that_never_starts_gives_no_rating(engine, complaint):
    assert complaint in refusal("match", "classical", "classical", env=os.environ | {"STOCKFISH": engine})


NET = "nn-ad9b42354671.nnue"


def released(folder, net_recipe, build_recipe):
    """A repository with Stockfish's tag and make targets."""
    if not (shutil.which("g++") or shutil.which("clang++")):
        pytest.skip("a build from source needs g++ or clang++")
    (source := folder / "release/src").mkdir(parents=True)
    (source / "Makefile").write_text(f"net:\n\t{net_recipe}\nbuild:\n\t{build_recipe}\n")
    git = ["git", "-C", source.parent, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "release"], ["tag", "sf_15.1"]):
        subprocess.run([*git, *step], check=True)
    return source.parent.as_uri()


def manifest_of(repository):
    return load_manifest().model_copy(update={"source": SourceRelease(repository=repository, tag="sf_15.1")})


def run_script(name, folder, *arguments):
    text = (ROOT / "docker/scripts" / name).read_text().replace("/opt/testbed", str(folder))
    environment = os.environ | {"TMPDIR": str(folder)}
    return subprocess.run(["sh", "-c", text, name, *arguments], env=environment, capture_output=True, text=True)


@pytest.fixture
def release(tmp_path, stockfish, official):
    """A release whose build copies the real binary."""
    build = f"test -f {NET} -a -n '$(ARCH)' -a -n '$(COMP)' && cp '{stockfish.path}' stockfish"
    return released(tmp_path, f"ln -s '{official}' {NET}", build)


def test_without_debians_package_the_tag_is_built(release, stockfish, tmp_path, monkeypatch):
    def no_package(*_):
        raise UserError("apt-get is not installed")

    monkeypatch.setattr(install, "installed", lambda _: None)
    monkeypatch.setattr(install, "unpack_debian", no_package)
    monkeypatch.setattr(install, "engines_folder", lambda: tmp_path / "engines")
    for tag in ("sf_15.1", "missing"):
        manifest = load_manifest().model_copy(update={"source": SourceRelease(repository=release, tag=tag)})
        if tag == "missing":
            with pytest.raises(UserError, match=r"(?s)set STOCKFISH.*apt-get is not installed.*git failed"):
                install.get_engine(manifest)
        else:
            built = install.get_engine(manifest)
            assert (built.path, built.sha256) == (tmp_path / "engines/bin/stockfish", stockfish.sha256)


def test_the_images_script_builds_the_tag(release, stockfish, tmp_path):
    assert run_script("stockfish-source.sh", tmp_path, "x86-64", release).returncode == 0
    assert install.identify(tmp_path / "stockfish").sha256 == stockfish.sha256


@pytest.mark.parametrize("net_recipe", ["echo Failed to download", f"echo '<html>Not found' >{NET}"])
def test_nothing_is_built_when_make_net_succeeds_without_the_net(tmp_path, net_recipe):
    repository = released(tmp_path, net_recipe, "touch stockfish")
    with pytest.raises(UserError, match=f"`make net` did not get {NET}"):
        sources.build_from_source(manifest_of(repository), tmp_path / "stockfish")
    script = run_script("stockfish-source.sh", tmp_path, "x86-64", repository)
    assert script.returncode and f"`make net` did not get {NET}" in script.stderr
    assert not (tmp_path / "stockfish").exists()


def test_clang_is_not_given_the_flag_that_version_16_refuses(official, tmp_path, monkeypatch):
    build = "echo $(COMP) -O3 -fexperimental-new-pass-manager -flto >stockfish"
    manifest = manifest_of(released(tmp_path, f"ln -s '{official}' {NET}", build))
    installed = {"git", "make"}
    monkeypatch.setattr(shutil, "which", installed.__contains__)
    with pytest.raises(UserError, match=r"neither g\+\+ nor clang"):
        sources.build_from_source(manifest, tmp_path / "stockfish")
    installed.add("clang++")
    sources.build_from_source(manifest, tmp_path / "stockfish")
    assert (tmp_path / "stockfish").read_text() == "clang -O3 -flto\n"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A package's file in the second of apt's two mirrors, neither of which lists it, and a manifest with its hash."""
    if not shutil.which("apt-get"):
        pytest.skip("needs apt")
    manifest = load_manifest()
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    contents = {
        "package/DEBIAN/control": "Package: stockfish\nVersion: 15.1-4\nArchitecture: all\n",
        f"package/{manifest.debian.binary}": "the engine",
        "etc/sources.list": f"deb file:{tmp_path}/empty trixie main\ndeb file:{tmp_path}/mirror trixie main\n",
        "apt.conf": f'Dir::Etc "{tmp_path}/etc"; Dir::State "{tmp_path}/state"; Dir::Cache "{tmp_path}/state";\n',
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    file = tmp_path / "mirror" / manifest.debian.pool_file.format(architecture=architecture)
    file.parent.mkdir(parents=True)
    subprocess.run(["dpkg-deb", "--nocheck", "-Znone", "--build", tmp_path / "package", file], check=True)
    package = manifest.debian.model_copy(update={"sha256": {architecture: sha256_of(file)}})
    return file, manifest.model_copy(update={"debian": package})


def test_a_package_that_the_release_does_not_list_is_taken_from_its_mirror(mirror, tmp_path):
    _, manifest = mirror
    sources.unpack_debian(manifest, tmp_path / "stockfish")
    assert (tmp_path / "stockfish").read_text() == "the engine"


def test_a_package_with_another_hash_is_not_unpacked(mirror, tmp_path):
    file, manifest = mirror
    file.write_bytes(file.read_bytes().replace(b"the engine", b"a stranger"))
    with pytest.raises(UserError, match=f"{file.name} does not have the expected SHA-256"):
        sources.unpack_debian(manifest, tmp_path / "stockfish")
    assert run_script("stockfish-debian.sh", tmp_path).returncode
    assert not (tmp_path / "stockfish").exists()


def test_the_images_pin_what_the_manifest_names():
    manifest, scripts = load_manifest(), "".join(path.read_text() for path in (ROOT / "docker/scripts").iterdir())
    hashes = [manifest.net_sha256, *manifest.debian.sha256.values()]
    pinned = [manifest.debian.package, manifest.source.tag, manifest.source.repository, *hashes]
    assert all(word in scripts for word in pinned)
