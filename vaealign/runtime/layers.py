"""Parts of small neural networks, for use inside kernels."""

from typing import Any

from vaealign.arrays import Array, Floats
from vaealign.runtime.jit import inlined
from vaealign.runtime.simd import LANES, load, maximum, splat, spread, store

ROWS = 6  # that `multiply` takes at a time


@inlined
def multiply(inputs: Floats, top: int, stride: int, rows: int, weights: Floats, out: Array, at: int) -> None:
    """Write the products of some rows with the weights, from row `at` of `out`.

    The rows begin `stride` apart, from row `top` of `inputs`, and may overlap. Six go at a time, as AVX2 has
    registers for no more, so `out` needs room for five more rows.
    """
    (depth, width), last = weights.shape, (top + rows - 1) * stride
    for row in range(0, rows, ROWS):
        a = (top + row) * stride
        b, c, d = min(a + stride, last), min(a + 2 * stride, last), min(a + 3 * stride, last)
        e, f = min(a + 4 * stride, last), min(a + 5 * stride, last)
        for column in range(0, width, LANES):
            sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = splat(0)
            for k in range(depth):
                weight = load(weights, k * width + column)
                sum_a += spread(inputs, a + k) * weight
                sum_b += spread(inputs, b + k) * weight
                sum_c += spread(inputs, c + k) * weight
                sum_d += spread(inputs, d + k) * weight
                sum_e += spread(inputs, e + k) * weight
                sum_f += spread(inputs, f + k) * weight
            sums = sum_a, sum_b, sum_c, sum_d, sum_e, sum_f
            for k in range(ROWS):
                store(out, (at + row + k) * width + column, sums[k])


@inlined
def tanh(vector: Any) -> Any:
    """Return the hyperbolic tangent of each lane, to within a millionth.

    A Padé fraction gives that of an eighth of the argument, and then the argument is doubled three times.
    """
    eighth = splat(-1 / 8) * maximum(splat(0) - maximum(vector, splat(-9)), splat(-9))
    square = eighth * eighth
    above, below = eighth * (splat(1) + square * splat(1 / 15)), splat(1) + square * splat(2 / 5)
    for _ in range(3):
        above, below = (above + above) * below, above * above + below * below
    return above / below


@inlined
def sigmoid(vector: Any) -> Any:
    return tanh(vector * splat(0.5)) * splat(0.5) + splat(0.5)
