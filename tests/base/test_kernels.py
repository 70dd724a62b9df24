"""The libraries' own variables stand in for other processors."""

import os
import subprocess
import sys

import pytest

from testbed.base import kernels
from testbed.base.machine import cpu_field
from tests.helpers import run, slow

needs_avx2 = pytest.mark.skipif("avx2" not in cpu_field("flags").split(), reason="this processor lacks AVX2")
ANOTHER_PROCESSOR = {"OPENBLAS_CORETYPE": "Nehalem", "ATEN_CPU_CAPABILITY": "default", "MKL_CBWR": "AUTO"}

PRODUCT = """
import numpy as np, zlib
x = np.random.default_rng(1).random((300, 300), np.float32)
print(zlib.crc32(x @ x))
"""


def printed(program, **settings):
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | settings)


@needs_avx2
def test_a_product_has_the_same_bits_whichever_kernels_openblas_picks_and_whatever_is_imported_first():
    usual = printed(f"import testbed{PRODUCT}")
    assert printed(PRODUCT, **ANOTHER_PROCESSOR) != usual
    for imports in ("testbed", "numpy, testbed"):
        assert printed(f"import {imports}{PRODUCT}", **ANOTHER_PROCESSOR) == usual


@needs_avx2
@slow
def test_the_autoencoder_has_the_same_bits_whichever_kernels_torch_picks(tiny_profile):
    first, second = (
        run("autoencoder", "--profile", tiny_profile, env=os.environ | settings)
        for settings in ({"TESTBED_CACHE": "one"}, {"TESTBED_CACHE": "other"} | ANOTHER_PROCESSOR)
    )
    assert first["autoencoder"]["epochs"] and first["autoencoder"] == second["autoencoder"]


@pytest.mark.parametrize(("flags", "is_pinned"), [("avx avx2 fma avx512f", True), ("avx fma", False), ("", False)])
def test_only_a_processor_that_can_run_the_kernels_is_held_to_them(monkeypatch, flags, is_pinned):
    monkeypatch.setattr(kernels, "cpu_field", lambda _: flags)
    monkeypatch.setattr(os, "environ", {})
    kernels.pin_kernels()
    assert ("OPENBLAS_CORETYPE" in os.environ) == ("NPY_DISABLE_CPU_FEATURES" in os.environ) == is_pinned
