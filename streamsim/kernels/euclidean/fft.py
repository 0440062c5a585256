"""Correlation by a radix-4 Fourier transform in float32, sixteen points to a vector.

A kernel cannot call a library's transform, and a correlation needs less than one gives: the
spectrum may stay in whatever order the butterflies leave it, since the way back undoes that.
Complex arrays have two rows, real and imaginary. Sizes are powers of 4, from 64.
"""

import numpy as np

from streamsim.kernels.core.jit import Singles, helper, inline, kernel, stay_out_of_line
from streamsim.kernels.core.simd import SINGLE_WIDTH, Lanes, fma, load, store
from streamsim.kernels.core.simd_shuffles import interleave

Complex = tuple[Lanes, Lanes]
Four = tuple[Complex, Complex, Complex, Complex]

_SMALLEST = 4 * SINGLE_WIDTH


def fill_twiddles(twiddles: Singles, size: int) -> None:
    """Fill `2 * size` columns. The factors for a span of n points start at column n."""
    span = SINGLE_WIDTH
    while span <= size:
        points = np.arange(max(span // 4, SINGLE_WIDTH)).reshape(-1, 1, SINGLE_WIDTH) % (span // 4)
        angles = (points * np.array([[1], [2], [3]])).ravel() * (-2 * np.pi / span)
        twiddles[:, span : span + len(angles)] = np.cos(angles), np.sin(angles)
        span *= 4


@inline
def _get(z: Singles, at: int) -> Complex:
    return load(z, (0, at)), load(z, (1, at))


@inline
def _get_four(z: Singles, at: int, step: int) -> Four:
    return _get(z, at), _get(z, at + step), _get(z, at + 2 * step), _get(z, at + 3 * step)


@inline
def _put(z: Singles, at: int, value: Complex) -> None:
    store(z, (0, at), value[0])
    store(z, (1, at), value[1])


@inline
def _put_four(z: Singles, at: int, step: int, four: Four) -> None:
    _put(z, at, four[0])
    _put(z, at + step, four[1])
    _put(z, at + 2 * step, four[2])
    _put(z, at + 3 * step, four[3])


@inline
def _times(a: Complex, b: Complex, sign: float) -> Complex:
    """Multiply `a` by `b`, or by its conjugate if `sign` is -1."""
    return fma(a[0], b[0], a[1] * b[1] * -sign), fma(a[1], b[0], a[0] * b[1] * sign)


@inline
def _twiddled(four: Four, twiddles: Singles, at: int, sign: float) -> Four:
    return (
        four[0],
        _times(four[1], _get(twiddles, at), sign),
        _times(four[2], _get(twiddles, at + SINGLE_WIDTH), sign),
        _times(four[3], _get(twiddles, at + 2 * SINGLE_WIDTH), sign),
    )


@inline
def _butterfly(four: Four) -> Four:
    (a, ai), (b, bi), (c, ci), (d, di) = four
    p, pi, q, qi = a + c, ai + ci, a - c, ai - ci
    r, ri, s, si = b + d, bi + di, b - d, bi - di
    return (p + r, pi + ri), (q + si, qi - s), (p - r, pi - ri), (q - si, qi + s)


@inline
def _butterfly_back(four: Four) -> Four:
    a, b, c, d = _butterfly(four)
    return a, d, c, b


@inline
def _swap_quarters(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Transpose four vectors as a square of quarters."""
    (p, q), (r, s) = interleave(a, c, 4, 16), interleave(b, d, 4, 16)
    (a, b), (c, d) = interleave(p, r, 4, 16), interleave(q, s, 4, 16)
    return a, b, c, d


@inline
def _swap_lanes(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Transpose each quarter of four vectors as a square of lanes."""
    (p, q), (r, s) = interleave(a, c, 1, 4), interleave(b, d, 1, 4)
    (a, b), (c, d) = interleave(p, r, 1, 4), interleave(q, s, 1, 4)
    return a, b, c, d


@inline
def _transposed(four: Four, quarters: bool) -> Four:
    (a, ai), (b, bi), (c, ci), (d, di) = four
    a, b, c, d = _swap_quarters(a, b, c, d) if quarters else _swap_lanes(a, b, c, d)
    ai, bi, ci, di = _swap_quarters(ai, bi, ci, di) if quarters else _swap_lanes(ai, bi, ci, di)
    return (a, ai), (b, bi), (c, ci), (d, di)


@kernel
def transform(z: Singles, first: int, size: int, twiddles: Singles) -> None:
    """Replace `size` points from column `first` on by their spectrum."""
    span = size
    while span >= _SMALLEST:
        step = span // 4
        for base in range(first, first + size, span):
            for at in range(0, step, SINGLE_WIDTH):
                four = _butterfly(_get_four(z, base + at, step))
                _put_four(z, base + at, step, _twiddled(four, twiddles, span + 3 * at, 1.0))
        span = step
    for at in range(first, first + size, _SMALLEST):
        four = _butterfly(_transposed(_get_four(z, at, SINGLE_WIDTH), True))
        four = _butterfly(_transposed(_twiddled(four, twiddles, SINGLE_WIDTH, 1.0), False))
        _put_four(z, at, SINGLE_WIDTH, four)


@helper
def correlate(
    spectrum: Singles, templates: Singles, first: int, size: int, twiddles: Singles, dots: Singles
) -> None:
    """Give `size` times the dot product of a real template with the points from each one on.

    The template's spectrum starts at column `first`. The two rows of points stay apart.
    """
    stay_out_of_line()
    for at in range(0, size, _SMALLEST):
        x, y = _get_four(spectrum, at, SINGLE_WIDTH), _get_four(templates, first + at, SINGLE_WIDTH)
        a, b = _times(x[0], y[0], -1.0), _times(x[1], y[1], -1.0)
        four = _butterfly_back((a, b, _times(x[2], y[2], -1.0), _times(x[3], y[3], -1.0)))
        four = _butterfly_back(_twiddled(_transposed(four, False), twiddles, SINGLE_WIDTH, -1.0))
        _put_four(dots, at, SINGLE_WIDTH, _transposed(four, True))
    span = _SMALLEST
    while span <= size:
        step = span // 4
        for base in range(0, size, span):
            for at in range(0, step, SINGLE_WIDTH):
                four = _twiddled(_get_four(dots, base + at, step), twiddles, span + 3 * at, -1.0)
                _put_four(dots, base + at, step, _butterfly_back(four))
        span *= 4
