"""The manifest, and the two ways of making an engine from it. Neither needs root."""

import platform
import re
import shutil
import subprocess
import tempfile
import tomllib
from importlib import resources
from pathlib import Path

from testbed.base import machine
from testbed.base.errors import UserError
from testbed.base.settings import Settings
from testbed.files.hashes import sha256_of

APT_HELPER = "/usr/lib/apt/apt-helper"  # downloads one file as apt would, with its proxies and credentials

# Stockfish 15.1 gives clang this flag. It has been the default since clang 13, and clang 16 refuses it.
OBSOLETE_CLANG_FLAG = b"-fexperimental-new-pass-manager"


class DebianPackage(Settings):
    package: str
    binary: str
    pool_file: str  # its path on a mirror
    sha256: dict[str, str]  # of that file, for each architecture


class SourceRelease(Settings):
    repository: str
    tag: str


class Manifest(Settings):
    version: int
    name: str
    bench_nodes: int
    net_sha256: str
    debian: DebianPackage
    source: SourceRelease


def load_manifest() -> Manifest:
    text = resources.files("testbed.engine").joinpath("manifest.toml").read_text()
    return Manifest.checked(tomllib.loads(text))


def _run(command: list[str], folder: Path) -> str:
    """Runs the command in the folder, and returns all that it printed."""
    if not shutil.which(command[0]):
        raise UserError(f"{command[0]} is not installed")
    result = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    output = result.stdout.decode(errors="replace")
    if result.returncode:
        raise UserError(f"{command[0]} failed: {_last_lines(output)}")
    return output


def _last_lines(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return " / ".join(lines[-3:])


def _mirrors(folder: Path) -> list[str]:
    """Returns the archives that this system's apt is set up with. Those that look like Debian's own come first."""
    listing = _run(["apt-get", "indextargets", "--no-release-info", "--format", "mirror $(REPO_URI)"], folder)
    mirrors = dict.fromkeys(re.findall(r"^mirror (\S+)$", listing, re.MULTILINE))
    return sorted(mirrors, key=lambda mirror: not mirror.endswith(("/debian/", "/debian.list/")))


def _download_by_hash(package: DebianPackage, folder: Path) -> Path:
    """Returns the package's file from the first of the system's mirrors that has it with the right hash."""
    mirrors = _mirrors(folder)
    architecture = _run(["dpkg", "--print-architecture"], folder).strip()
    if architecture not in package.sha256:
        raise UserError(f"the package's hash is not known for {architecture}")
    pool_file = package.pool_file.format(architecture=architecture)
    download = folder / "from-pool"
    failures = []  # the most telling first
    for mirror in mirrors:
        download.unlink(missing_ok=True)  # or apt would go on from the last mirror's bytes
        try:
            _run([APT_HELPER, "download-file", mirror + pool_file, str(download)], folder)
        except UserError as error:
            failures.append(str(error))
            continue
        if download.is_file() and sha256_of(download) == package.sha256[architecture]:
            return download
        failures.insert(0, f"{mirror}{pool_file} does not have the expected SHA-256")
    raise UserError(failures[0] if failures else "apt has no mirrors")


def _download_by_name(package: DebianPackage, folder: Path) -> Path:
    """Returns the package's file, if the system's release lists it. Apt checks the signature of that list."""
    download = ["download", package.package]
    try:
        _run(["apt-get", *download], folder)
    except UserError:
        # A fresh system has no package lists, and only root may write the system's own.
        (folder / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}", "-oDebug::NoLocking=1"]
        _run([*apt, "update"], folder)
        _run([*apt, *download], folder)
    return next(folder.glob("*.deb"))


def _download(package: DebianPackage, folder: Path) -> Path:
    failures = []
    for download in (_download_by_hash, _download_by_name):
        try:
            return download(package, folder)
        except UserError as error:
            failures.append(str(error))
    raise UserError("; and ".join(dict.fromkeys(failures)))


def unpack_debian(manifest: Manifest, target: Path) -> None:
    """Downloads Debian 12's package from the mirrors that this system is set up with, and extracts its binary."""
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        package_file = _download(manifest.debian, folder)
        _run(["dpkg-deb", "--extract", str(package_file), "root"], folder)
        (folder / "root" / manifest.debian.binary).replace(target)


def best_arch(system: str) -> str:
    """Returns Stockfish's name for the fastest build that this CPU can run under that system.

    An image is Linux on any host.
    """
    cpu = platform.machine().lower()
    if cpu in ("arm64", "aarch64"):
        return "apple-silicon" if system == "Darwin" else "armv8"
    if cpu not in ("x86_64", "amd64"):
        return "general-64"
    flags = machine.cpu_field("flags").split()
    if "avx2" in flags:
        return "x86-64-avx2"
    return "x86-64-modern" if {"sse4_1", "popcnt"} <= {*flags} else "x86-64"


def _compiler() -> str:
    """Returns Stockfish's name for the compiler to use. On macOS, g++ is clang under another name."""
    if shutil.which("g++") and platform.system() != "Darwin":
        return "gcc"
    if shutil.which("clang++"):
        return "clang"
    raise UserError("neither g++ nor clang++ is installed")


def _get_net(manifest: Manifest, source: Path) -> None:
    """Lets Stockfish's Makefile download the official net. It reports success even if that fails."""
    output = _run(["make", "net"], source)
    net = source / f"nn-{manifest.net_sha256[:12]}.nnue"
    if not net.is_file() or sha256_of(net) != manifest.net_sha256:
        raise UserError(f"`make net` did not get {net.name}, which needs curl or wget: {_last_lines(output)}")


def build_from_source(manifest: Manifest, target: Path) -> None:
    """Clones the release and compiles it to `target`, with the official net embedded."""
    compiler = _compiler()
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        release = manifest.source
        _run(["git", "clone", "--depth=1", f"--branch={release.tag}", release.repository, "source"], folder)
        source = folder / "source/src"
        _get_net(manifest, source)
        if compiler == "clang":
            makefile = source / "Makefile"
            makefile.write_bytes(makefile.read_bytes().replace(OBSOLETE_CLANG_FLAG, b""))
        _run(
            ["make", f"-j{machine.cores()}", "build", f"ARCH={best_arch(platform.system())}", f"COMP={compiler}"],
            source,
        )
        (source / "stockfish").replace(target)
