"""Products of small matrices, four rows at a time, so that each vector that is loaded serves four sums.

Every sum has one fixed order. Another order would round otherwise, and give another net.
"""

from typing import Any

from testbed.training.kernels.simd import at, fma, kernel, load, splat, store_four
from testbed.training.model import LANES


@kernel
def _four_more(sums: Any, factors: Any, first: int, apart: int, vector: Any) -> Any:
    """Returns the four sums, each with the vector added times a factor of its own."""
    return (
        fma(splat(at(factors, first)), vector, sums[0]),
        fma(splat(at(factors, first + apart)), vector, sums[1]),
        fma(splat(at(factors, first + 2 * apart)), vector, sums[2]),
        fma(splat(at(factors, first + 3 * apart)), vector, sums[3]),
    )


@kernel
def _plus(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@kernel
def _every_fourth_term(left: Any, row: int, right: Any, inner: int, columns: int, column: int, start: int) -> Any:
    apart, zero = left.shape[1], splat(0)
    sums = zero, zero, zero, zero
    for quarter in range(inner >> 2):
        k = 4 * quarter + start
        sums = _four_more(sums, left, row * apart + k, apart, load(right, k * columns + column))
    return sums


@kernel
def multiply(left: Any, rows: int, right: Any, inner: int, columns: int, out: Any) -> None:
    """Writes the product of `left` and `right`, which is `inner` by `columns`. It does whole fours of rows."""
    for column in range(0, columns, LANES):
        for row in range(0, rows, 4):
            a = _every_fourth_term(left, row, right, inner, columns, column, 0)
            b = _every_fourth_term(left, row, right, inner, columns, column, 1)
            first_half = _plus(a, b)
            c = _every_fourth_term(left, row, right, inner, columns, column, 2)
            d = _every_fourth_term(left, row, right, inner, columns, column, 3)
            store_four(out, row * out.shape[1] + column, out.shape[1], _plus(first_half, _plus(c, d)))


@kernel
def add_outer_products(left: Any, right: Any, count: int, out: Any, rows: int, columns: int) -> None:
    """Adds to `out`, which is `rows` by `columns`, the outer products of the first `count` rows of the two."""
    for row in range(0, rows, 4):
        for column in range(0, columns, LANES):
            place = row * columns + column
            sums = (
                load(out, place),
                load(out, place + columns),
                load(out, place + 2 * columns),
                load(out, place + 3 * columns),
            )
            for n in range(count):
                sums = _four_more(sums, left, n * left.shape[1] + row, 1, load(right, n * columns + column))
            store_four(out, place, columns, sums)
