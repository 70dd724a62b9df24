"""Builds the C core. It is loaded with ctypes, so it needs no Python headers."""

import platform
from pathlib import Path

from setuptools import Extension, setup

NATIVE = Path("testbed/native")

# Sums must wrap as the engine's do, and no fused multiply-add may change which samples are kept.
FLAGS = ["-O3", "-std=gnu11", "-fwrapv", "-ffp-contract=off"]
if platform.system() == "Linux":
    FLAGS.append("-fno-semantic-interposition")
if platform.machine() == "x86_64":
    FLAGS.append("-mpopcnt")

setup(
    ext_modules=[
        Extension(
            "testbed.native._core",
            sources=sorted(map(str, NATIVE.glob("*.c"))),
            depends=sorted(map(str, NATIVE.glob("*.h"))),
            extra_compile_args=FLAGS,
            extra_link_args=["-Wl,-Bsymbolic"] if platform.system() == "Linux" else [],
            libraries=["m"],
        )
    ]
)
