"""Brute force, straight from the definitions. Nothing here uses streamsim."""

import itertools
from collections import Counter

import numpy as np
from scipy.stats import norm


def sax_word(window, word_length, alphabet):
    if not np.isfinite(window).all():
        return ""
    x = np.asarray(window, np.longdouble)
    x, level = x - x[0], x.mean()
    flat = x.std() <= 4 * 2.0**-52 * abs(level)
    z = np.zeros(len(x)) if flat else (x - x.mean()) / x.std()
    means = np.repeat(z, word_length).reshape(word_length, -1).mean(axis=1)
    return "".join(chr(97 + sum(mean >= cut - 1e-9 for cut in cuts(alphabet))) for mean in means)


_CUTS = {size: norm.ppf(np.arange(1, size) / size).tolist() for size in range(2, 27)}
cuts = _CUTS.__getitem__


def sax_words(x, window, word_length, alphabet):
    """The word of each whole window."""
    starts = range(len(x) - window + 1)
    return [sax_word(x[at : at + window], word_length, alphabet) for at in starts]


def bag(words):
    return Counter(word for word, _ in itertools.groupby(words) if word)


def cosine(a, b):
    dot = sum(count * b[word] for word, count in a.items())
    return dot / (sum(n * n for n in a.values()) * sum(n * n for n in b.values())) ** 0.5


def occurrences(costs, settle, cooldown):
    """The starts that are reported, given each window's cost, or None where it fails."""
    found, held, armed, earliest = [], None, True, 0
    for start, cost in enumerate(costs):
        if held is not None and start > held + settle:
            found.append(held)
            held, earliest = None, held + cooldown + 1
        if cost is None:
            armed = True
        elif start >= earliest and (armed if held is None else cost < costs[held]):
            held, armed = start, False
    return found if held is None else [*found, held]


def knots(x, tolerance, longest=None):
    """Where pieces meet. `tolerance` is a number, or a function of the sample being tried."""
    found = [0]
    for end in range(2, len(x)):
        piece = x[found[-1] : end + 1] - x[found[-1]]
        error = np.square(np.linspace(0, piece[-1], len(piece)) - piece).sum()
        allowed = tolerance(end) if callable(tolerance) else tolerance
        if error > allowed * (len(piece) - 2) or len(piece) - 1 > (longest or len(x)):
            found.append(end - 1)
    return [*found, len(x) - 1]


def pieces(x, tolerance, longest=None):
    at = knots(x, tolerance, longest)
    return np.column_stack([np.diff(at), np.diff(x[at])])


def fabba_groups(rows, alpha):
    points = rows / np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
    groups = np.full(len(points), -1)
    for leader in np.argsort(np.linalg.norm(points, axis=1), kind="stable"):
        if groups[leader] < 0:
            groups[(groups < 0) & (np.linalg.norm(points - points[leader], axis=1) <= alpha)] = (
                leader
            )
    return groups


def gap(symbol, piece, span, unit):
    return np.hypot(*(np.subtract(piece, symbol) / np.maximum(np.abs(symbol), [span, unit])))


def edit_distance(a, b, same):
    table = np.add.outer(range(len(a) + 1), range(len(b) + 1))
    for i, j in itertools.product(range(len(a)), range(len(b))):
        swap = table[i, j] + (not same(a[i], b[j]))
        table[i + 1, j + 1] = min(swap, table[i, j + 1] + 1, table[i + 1, j] + 1)
    return table[-1, -1]


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def drawn(string, meanings, anchors):
    """Between anchors, lengths over 1 stretch in proportion, and increments shift alike."""
    times, values = [0], [anchors[0][2]]
    for (first, start, low), (stop, end, high) in itertools.pairwise(anchors):
        lengths, rises = np.array([meanings[s] for s in string[int(first) : int(stop)]]).T
        slack = lengths - 1 + 1e-9
        lengths = 1 + slack * (end - start - len(slack)) / slack.sum()
        times += list(start + np.floor(lengths.cumsum() + 0.500001))
        values += list(low + np.cumsum(rises + (high - low - rises.sum()) / len(rises)))
    return np.interp(np.arange(times[-1] + 1), times, values)
