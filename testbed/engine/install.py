"""Finds Stockfish 15.1, or gets it, and refuses any other engine."""

import functools
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile, UserError
from testbed.base.machine import cache_folder, engines_folder
from testbed.engine.sources import Manifest, build_from_source, load_manifest, unpack_debian
from testbed.engine.uci import Engine, ProcessGroup
from testbed.files.hashes import key_of, remembered_sha256, sha256_of
from testbed.files.locks import locked
from testbed.files.versioned import StoredRecord


class EngineBuild(StoredRecord):
    sha256: str
    compiler: str


@dataclass(frozen=True)
class Stockfish:
    """A binary that passed the checks. Builds can differ in rare positions, so games record which."""

    path: Path
    sha256: str
    compiler: str

    @property
    def build(self) -> EngineBuild:
        return EngineBuild(sha256=self.sha256, compiler=self.compiler)


def identify(path: Path, manifest: Manifest | None = None) -> Stockfish:
    """Returns the Stockfish at this path, after checking its name and the node count of its bench.

    The bench takes seconds, so a pass is remembered by the binary's hash.
    """
    manifest = manifest or load_manifest()
    path = path.absolute()
    if not path.is_file():
        raise BadFile(path, "is not an engine: there is no such file")
    return _checked(path, remembered_sha256(path), manifest.name, manifest.bench_nodes)


@functools.cache  # every job asks for the engine, and starting it takes a good part of a second
def _checked(path: Path, sha256: str, name: str, bench_nodes: int) -> Stockfish:
    with ProcessGroup() as group, Engine(path, group) as engine:
        if engine.name != name:
            raise BadFile(path, f"is {engine.name}, but only {name} can load the testbed's nets")
        lines = engine.ask("compiler").splitlines()
        compiler = " ".join(" ".join(line.split()) for line in lines if line.startswith("Compil"))
        found = Stockfish(path, sha256, compiler)
        passed = cache_folder() / "benches" / key_of(found.build.plain(), bench_nodes)
        if not passed.exists():
            progress.note(f"Checking {path} with its bench")
            nodes = re.findall(r"^Nodes searched\s*: (\d+)", engine.ask("bench", "Nodes/second", 600), re.MULTILINE)
            if nodes != [str(bench_nodes)]:
                cause = f"its bench gives {' '.join(nodes) or 'no'} nodes, not {bench_nodes}"
                raise BadFile(path, f"is not the real {name}: {cause}")
            with suppress(BadFile):
                found.build.write(passed)
    return found


def installed(manifest: Manifest | None = None) -> Stockfish | None:
    """Returns the engine that is already on this machine, or None.

    One named by STOCKFISH must pass the checks. Otherwise the first on PATH or in engines/ that passes is taken.
    """
    if chosen := os.environ.get("STOCKFISH"):
        return identify(Path(shutil.which(chosen) or chosen), manifest)
    on_path = shutil.which("stockfish", path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
    for candidate in (on_path, engines_folder() / "bin" / "stockfish"):
        if candidate and Path(candidate).exists():
            try:
                return identify(Path(candidate), manifest)
            except UserError as error:
                progress.note(f"Passing over {error}")
    return None


def get_engine(manifest: Manifest | None = None) -> Stockfish:
    if found := installed(manifest):
        return found
    manifest = manifest or load_manifest()
    target = engines_folder() / "bin" / "stockfish"
    failures = []
    with locked(target.with_suffix(".lock")):
        for label, make in (
            ("Unpacking Debian's package", unpack_debian),
            ("Building from source", build_from_source),
        ):
            progress.note(f"{label} of {manifest.name}")
            try:
                make(manifest, target)
                return identify(target, manifest)
            except UserError as error:
                failures.append(f"\n  {label}: {error}")
                target.unlink(missing_ok=True)
    raise UserError(f"could not get {manifest.name}; set STOCKFISH to the path of its binary.{''.join(failures)}")


def official_net(stockfish: Stockfish | None = None) -> Path:
    """Returns the path of the net embedded in the engine, which is exported to the cache on first use."""
    path = cache_folder() / "official.nnue"
    expected = load_manifest().net_sha256
    if path.exists() and remembered_sha256(path) == expected:
        return path
    binary = (stockfish or get_engine()).path
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as name, ProcessGroup() as group:
        exported = Path(name) / path.name
        with Engine(binary, group, exported.parent) as engine:
            engine.ask(f"export_net {exported.name}")
        if not exported.exists() or sha256_of(exported) != expected:
            raise BadFile(binary, f"did not export the official net; is there room in {path.parent}?")
        exported.replace(path)
    return path
