"""Brute-force chains, consensus, snippets and searches over lengths and channels."""

import itertools
import math

import numpy as np

from tests.oracles.search import blank_diagonal, flat, squared, windows


def between_shapes(a, b, length, normalize):
    """Return squared distances, with NaN for the flat windows too if they are normalised."""
    squares = squared(a, b, length, normalize)[0]
    if normalize:
        squares[flat(windows(a, length)).all(axis=(1, 2))] = np.nan
        squares[:, flat(windows(b, length)).all(axis=(1, 2))] = np.nan
    return squares


def chains(x, length, normalize):
    squares = blank_diagonal(between_shapes(x, x, length, normalize), math.ceil(length / 4))
    squares = np.nan_to_num(squares, nan=np.inf)
    following = {}
    for at, row in enumerate(squares[:-1]):
        later = at + 1 + row[at + 1 :].argmin()
        if np.isfinite(row[later]) and squares[later, :later].argmin() == at:
            following[at] = int(later)
    found = [[head] for head in following if head not in following.values()]
    for chain in found:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return sorted(map(tuple, found), key=len, reverse=True)


def consensus_radii(fleet, length, normalize):
    """Return, for each window of each series, its largest squared distance to another series."""
    return [
        np.max(
            [
                np.fmin.reduce(between_shapes(x, other, length, normalize), axis=1)
                for other in fleet
                if other is not x
            ],
            axis=0,
        )
        for x in fleet
    ]


def in_best_channels(x, length, size, normalize):
    """Return each pair's least squared distance over every choice of `size` channels."""
    each = [between_shapes(line, line, length, normalize) for line in x]
    sums = [sum(choice) for choice in itertools.combinations(each, size)]
    return blank_diagonal(np.fmin.reduce(sums), length - 1)


def snippets(x, length, k, normalize):
    """Return the snippets' starts, and each one's MPdist to every stretch."""
    short = math.ceil(length / 2)
    distances, width = np.sqrt(squared(x, x, short, normalize)[0]), length - short + 1

    def mpdist(one, other):
        block = distances[one : one + width, other : other + width]
        nearest = np.sort([*block.min(axis=0), *block.min(axis=1)])
        return np.nan if np.isnan(block).any() else nearest[math.ceil(length / 10)]

    places = range(x.shape[1] - length + 1)
    profiles = {
        start: np.array([mpdist(start, other) for other in places])
        for start in places[::length]
        if np.isfinite(x[:, start : start + length]).all()
    }
    chosen = []
    for _ in range(k):
        totals = {
            start: np.nansum(np.min([profiles[each] for each in [*chosen, start]], axis=0))
            for start in profiles
        }
        chosen.append(min(totals, key=totals.get))
    return chosen, np.array([profiles[start] for start in chosen])


def discords_by_vote(x, lengths, k):
    scores = {}
    for length in lengths:
        squares = blank_diagonal(squared(x, x, length, True)[0], length - 1)
        nearest = np.sqrt(np.fmin.reduce(squares, axis=1))
        standard = (nearest - np.nanmean(nearest)) / np.nanstd(nearest)
        scores |= {(at, length): z for at, z in enumerate(standard) if np.isfinite(z)}
    found = []
    for _ in range(k):
        votes = np.zeros((max(lengths) + 1, x.shape[1]))
        for (at, length), z in scores.items():
            votes[length, at : at + length] = np.maximum(votes[length, at : at + length], z)
        point = votes.sum(axis=0).argmax()
        start, length = max((w for w in scores if w[0] <= point < sum(w)), key=scores.get)
        found.append((start, length))
        scores = {w: z for w, z in scores.items() if sum(w) <= start or w[0] >= start + length}
    return found
