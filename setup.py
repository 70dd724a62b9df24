"""Adds the shipped nets and builds the C core, which is loaded with ctypes, so it needs no Python headers."""

import hashlib
import platform
import zlib
from pathlib import Path

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_py import build_py

NATIVE = Path("testbed/board/native")

CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in sorted(NATIVE.glob("*.[ch]"))))

# Sums must wrap as the engine's do, and no fused multiply-add may change which samples are kept.
FLAGS = ["-O3", "-std=gnu11", "-fwrapv", "-ffp-contract=off"]
if platform.system() == "Linux":
    FLAGS.append("-fno-semantic-interposition")
if platform.machine() == "x86_64":
    FLAGS.append("-mpopcnt")

# The container images build their wheel without the nets.
NETS = {"testbed.nets": "nets"} if Path("nets").is_dir() else {}

# At least those that testbed/runtime/docker/recipes.py names.
RECIPE = (".dockerignore", "LICENSE", "constraints.txt", "pyproject.toml", "setup.py", "docker/**/*", "nets/*.json")


class WithRecipeHashes(build_py):
    """Records the hashes of what the images are made from, so that a wheel and its checkout agree on tags."""

    def run(self):
        super().run()
        if Path("docker").is_dir() and not self.editable_mode:
            files = [path for pattern in RECIPE for path in Path().glob(pattern)]
            lines = {f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}\n" for path in files if path.is_file()}
            Path(self.build_lib, "testbed/runtime/docker/recipe.sha256").write_text("".join(sorted(lines)))


setup(
    cmdclass={"build_py": WithRecipeHashes},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
    packages=[*find_namespace_packages(include=["testbed*"]), *NETS],
    package_dir=NETS,
    ext_modules=[
        Extension(
            "testbed.board.native._core",
            sources=sorted(map(str, NATIVE.glob("*.c"))),
            depends=sorted(map(str, NATIVE.glob("*.h"))),
            define_macros=[("SOURCE_CHECKSUM", f"{CHECKSUM}u")],
            extra_compile_args=FLAGS,
            extra_link_args=["-Wl,-Bsymbolic"] if platform.system() == "Linux" else [],
            libraries=["m"],
            py_limited_api=True,
        )
    ],
)
