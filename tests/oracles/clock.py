"""What the default clock must make of a regular series, given the spacing that it has to learn.

A sample is `(value, time, position)`, and one in a break is `(None, None, position)`.
"""

LONGEST_FILL, WAIT_POINTS, WAIT_SECONDS = 5, 32, 120


def in_hindsight(points, spacing):
    """Return the samples of `(time, value)` points, with each there once and in its place."""
    samples, before = [], None
    for position, (time, value) in enumerate(sorted(set(points))):
        missing = round((time - before[0]) / spacing) - 1 if before else 0
        if missing > LONGEST_FILL:
            samples += [(None, None, position)] * (missing % 16 or 16)
        else:
            for share in (n / (missing + 1) for n in range(1, missing + 1)):
                between = [a + (b - a) * share for a, b in zip(before, (time, value), strict=True)]
                samples.append((between[1], between[0], position - 1))
        samples.append((value, time, position))
        before = time, value
    return samples


def as_they_come(points, spacing):
    """Return the points that are used, and for each the index of the arrival that releases it."""
    released, waiting, newest = {}, set(), points[0][0] - spacing
    for arrival, point in enumerate(points):
        if point[0] > newest:
            waiting.add(point)
        while waiting:
            first, last = min(waiting), max(waiting)
            patient = len(waiting) <= WAIT_POINTS and last[0] - first[0] + spacing < WAIT_SECONDS
            if first[0] - newest > 1.5 * spacing and patient:
                break
            released[first], newest = arrival, first[0]
            waiting.remove(first)
    return released | dict.fromkeys(sorted(waiting), len(points))
