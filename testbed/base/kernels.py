"""Makes the numerical libraries compute alike on every x86-64 processor with AVX2.

Left alone, each picks its kernels by the processor. Other kernels round differently, and training magnifies that.
"""

import ctypes
import os
import sys
from contextlib import suppress

from testbed.base.machine import cpu_field

AVX2_SETTINGS = {
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",  # torch's own kernels
    "MKL_CBWR": "COMPATIBLE",  # torch's BLAS, which heeds no other choice on AMD's processors
}


def pin_kernels() -> None:
    """The libraries read these variables once, so this must run before they are imported or compute."""
    if not {"avx2", "fma"} <= set(cpu_field("flags").split()):
        return
    os.environ.update(AVX2_SETTINGS)
    if "NPY_ENABLE_CPU_FEATURES" not in os.environ:  # NumPy refuses to load with both
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
    if "numpy" in sys.modules:
        _restart_openblas()


def _restart_openblas() -> None:
    """Makes each OpenBLAS that is loaded already choose again, as in a notebook or a Dask worker."""
    from threadpoolctl import threadpool_info

    for library in threadpool_info():
        if library["internal_api"] == "openblas" and library["architecture"] != AVX2_SETTINGS["OPENBLAS_CORETYPE"]:
            loaded = ctypes.CDLL(library["filepath"])
            with suppress(AttributeError):  # not every build exports these
                forget, choose = loaded.gotoblas_dynamic_quit, loaded.gotoblas_dynamic_init
                forget()
                choose()
