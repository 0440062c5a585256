"""Queues of points that are not yet samples, as linked lists in one pool that all series share.

A series thus pays for waiting only while it waits. A node is a row of the pool: the next node, a
time, and the values. Node 0 stands for none; its row holds the free list and that list's length.
"""

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, Records, helper, inline, kernel
from streamsim.kernels.core.windows import cleaned

NEXT, WHEN, VALUES = range(3)
FREE_COUNT = WHEN

QUEUE = np.dtype([("first", "i4"), ("last", "i4"), ("size", "i4")])


@inline
def next_of(pool: Floats, node: int) -> int:
    return int(pool[node, NEXT])


@inline
def new_node(pool: Floats, time: float, values: Floats) -> int:
    node = next_of(pool, 0)
    pool[0, NEXT] = pool[node, NEXT]
    pool[0, FREE_COUNT] -= 1
    pool[node, NEXT], pool[node, WHEN] = 0, time
    for channel in range(len(values)):
        pool[node, VALUES + channel] = cleaned(values[channel])
    return node


@inline
def free(pool: Floats, node: int) -> None:
    pool[node, NEXT], pool[0, NEXT] = pool[0, NEXT], node
    pool[0, FREE_COUNT] += 1


@helper
def last_until(pool: Floats, queue: Record, time: float) -> int:
    """Return the last node of a sorted queue that is not after `time`, or 0."""
    if not queue.size or pool[queue.last, WHEN] <= time:
        return int(queue.last)
    found, node = 0, int(queue.first)
    while pool[node, WHEN] <= time:
        found, node = node, next_of(pool, node)
    return found


@helper
def insert(pool: Floats, queue: Record, after: int, node: int) -> None:
    """Put a node after another, or first if that is 0."""
    if after:
        pool[node, NEXT], pool[after, NEXT] = pool[after, NEXT], node
    else:
        pool[node, NEXT], queue.first = queue.first, node
    if after == queue.last:
        queue.last = node
    queue.size += 1


@helper
def remove(pool: Floats, queue: Record, after: int) -> int:
    """Take out the node after another, or the first if that is 0, and return it."""
    node = next_of(pool, after) if after else int(queue.first)
    if after:
        pool[after, NEXT] = pool[node, NEXT]
    else:
        queue.first = next_of(pool, node)
    if node == queue.last:
        queue.last = after
    queue.size -= 1
    pool[node, NEXT] = 0
    return node


@helper
def discard(pool: Floats, queue: Record, after: int) -> int:
    """Free every node after one, or all if that is 0, and return how many."""
    before = int(queue.size)
    while queue.last != after:
        free(pool, remove(pool, queue, after))
    return before - int(queue.size)


@helper
def _move_list(old: Floats, node: int, new: Floats, used: int) -> int:
    while node:
        used += 1
        for column in range(WHEN, old.shape[1]):
            new[used, column] = old[node, column]
        node = next_of(old, node)
        new[used, NEXT] = used + 1 if node else 0
    return used


@kernel
def move(series: Records, waiting: Records, behind: Records, old: Floats, new: Floats) -> None:
    """Copy a pool's nodes to the front of another, in order of series, and free the rest."""
    used = 0
    for slot in range(len(series)):
        state = series[slot]
        if VALUES + state.channels != old.shape[1]:
            continue
        if state.previous:
            used = state.previous = _move_list(old, int(state.previous), new, used)
        for queue in (waiting[slot], behind[slot]):
            if queue.size:
                used = queue.last = _move_list(old, int(queue.first), new, used)
                queue.first = used - queue.size + 1
    for node in range(len(new) - 1, used, -1):
        free(new, node)
