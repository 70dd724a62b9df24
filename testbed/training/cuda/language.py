"""What the kernels share: a typed decorator, their tiling, and the net's sizes as Triton constants."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import triton
import triton.language as tl

from testbed.nnue import architecture
from testbed.training import model

FEATURES = tl.constexpr(architecture.FEATURES)
FEATURES_PER_KING = tl.constexpr(architecture.FEATURES_PER_KING)
KING_BUCKETS = tl.constexpr(architecture.KING_BUCKETS)
STACKS = tl.constexpr(architecture.STACKS)
LAYER_A = tl.constexpr(architecture.LAYER_A)
LAYER_B = tl.constexpr(architecture.LAYER_B)
PRODUCT_SCALE = tl.constexpr(model.PRODUCT_SCALE)

# Three products on the tensor cores give the accuracy of float32.
PRECISION = tl.constexpr("tf32x3")


class Tiling(NamedTuple):
    """The part of a table that one program of a kernel works on."""

    floats: int
    columns: int  # at most
    warps: int

    def shape(self, table_columns: int) -> tuple[int, int]:
        """Returns the tile's rows and columns. The columns divide the table's, so no kernel has to mask any."""
        columns = math.gcd(table_columns, self.columns)
        return self.floats // columns, columns


def kernel(function: Callable[..., Any]) -> Any:
    return triton.jit(function)


@kernel
def dot(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    return tl.dot(left, right, input_precision=PRECISION)


@kernel
def unit_clip(values: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(values, 0.0), 1.0)


@kernel
def where_unclipped(values: tl.tensor, gradient: tl.tensor) -> tl.tensor:
    """Returns the gradient, taken back through `unit_clip(values)`."""
    return tl.where((values >= 0.0) & (values <= 1.0), gradient, 0.0)
