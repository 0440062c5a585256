"""Random projections of cases, and search among their signs by Hamming distance."""

import math

import numpy as np

from streamsim.kernels.core import windows
from streamsim.kernels.core.jit import Floats, Ints, parallel_kernel
from streamsim.kernels.core.simd import WIDTH, count_bits, fma, load, load_first, splat, total
from streamsim.kernels.core.windows import ENERGY, RAW_FRAME, cleaned, measure, squared_gap

WORD_BITS = 64


@parallel_kernel
def standardize(cases: Floats, normalize: bool, frames: Floats, prepared: Floats) -> int:
    """Copy cases, z-normalised if asked. Return the first with a missing value, or -1."""
    length = cases.shape[2]
    stretch = math.sqrt(length) if normalize else 1.0
    for case in range(len(cases)):
        for channel in range(len(frames)):
            source, line = cases[case, channel], prepared[case, channel]
            for at in range(length):
                line[at] = cleaned(source[at])
        measure(prepared[case], 0, length, frames)
        for channel in range(len(frames)):
            if math.isnan(frames[channel, ENERGY]):
                return case
            origin, mean, weight = windows.frame_of(frames, channel, normalize)
            line = prepared[case, channel]
            for at in range(length):
                line[at] = (line[at] - origin - mean) * (weight * stretch)
    return -1


@parallel_kernel
def project(cases: Floats, vectors: Floats, starts: Ints, projections: Floats) -> None:
    """Give the dot product of each case's span from `starts[hash]` with `vectors[hash]`."""
    rest = (vectors.shape[2] - 1) % WIDTH + 1
    body = vectors.shape[2] - rest
    for case in range(len(cases)):
        for function in range(len(starts)):
            start, products = starts[function], splat(0.0)
            for channel in range(cases.shape[1]):
                for at in range(0, body, WIDTH):
                    samples = load(cases, (case, channel, start + at))
                    products = fma(samples, load(vectors, (function, channel, at)), products)
                samples = load_first(cases, (case, channel, start + body), rest)
                tail = load_first(vectors, (function, channel, body), rest)
                products = fma(samples, tail, products)
            projections[case, function] = total(products)


@parallel_kernel
def closest_words(words: Ints, query: Ints, bits: Ints, places: Ints, found: Ints) -> None:
    """Fill `bits` with each case's Hamming distance, and `found` with the closest, in order.

    This is a counting sort cut short. `places` has an element for each possible distance.
    """
    for distance in range(len(places)):
        places[distance] = 0
    for case in range(len(words)):
        differing = 0
        for word in range(len(query)):
            differing += count_bits(words[case, word] ^ query[word])
        bits[case] = differing
        places[np.uint64(differing)] += 1
    closer = cutoff = 0
    while closer < len(found):
        places[cutoff], closer = closer, closer + places[cutoff]
        cutoff += 1
    for case in range(len(words)):
        distance = bits[case]
        if distance < cutoff and places[distance] < len(found):
            found[places[distance]] = case
            places[distance] += 1


@parallel_kernel
def true_squares(cases: Floats, chosen: Ints, query: Floats, squares: Floats) -> None:
    """Give the squared distance from a query to each chosen case. Both are flattened."""
    for at in range(len(chosen)):
        case = cases[chosen[at]]
        squares[at] = squared_gap(case, 0, RAW_FRAME, query, 0, RAW_FRAME, len(query), math.inf)
