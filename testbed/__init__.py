"""Measure how much a chess concept matters to a Stockfish 15.1 net. See `testbed.api`."""

import os
import sys

from testbed.base.kernels import pin_kernels

pin_kernels()

# Both libraries read these as they load, so this cannot wait.
if sys.platform == "darwin":
    # Apple's BLAS cannot be limited later, and its threads would change the order of sums.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # torch and LightGBM each bring an OpenMP, and the two crash once either starts threads (pytorch#191933).
    os.environ.setdefault("OMP_NUM_THREADS", "1")
