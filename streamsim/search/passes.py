"""How the search functions compare windows: by which distance, on how many threads."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.top_k import Flags
from streamsim.kernels.profile.join import Comparison, Criteria
from streamsim.kernels.profile.table import Metric
from streamsim.online.matching.template import Threshold
from streamsim.online.window_table import tabulate
from streamsim.search.join import Join, Memo, check_size
from streamsim.validation import as_flag
from streamsim.workers import OnProgress, reporting, thread_count


@dataclass(frozen=True)
class Passes:
    """The settings that the passes of one search share."""

    normalize: bool
    threads: int
    report: OnProgress

    def part(self, done: float, share: float) -> "Passes":
        """Return the settings for a share of the work, which begins when so much is done."""
        return replace(self, report=lambda own: self.report(done + own * share))

    def each(self, count: int) -> list["Passes"]:
        """Return the settings for each of some equal parts of the work."""
        return [self.part(at / count, 1 / count) for at in range(count)]

    def join(
        self,
        x: Floats,
        window: int,
        other: Floats | None = None,
        *,
        zone: int | None = None,
        limit: float = math.inf,
        ban_flat: bool = False,
        banned: Flags | None = None,
        memo: Memo | None = None,
    ) -> Join:
        """Prepare to compare the windows of `x` with those of another series, or its own.

        Its own must start more than `zone` away, and by default must not overlap.
        `memo` keeps the last profile of `x` with itself, for a later join that asks the same.
        """
        check_size(x.shape[1] + (0 if other is None else other.shape[1]))
        metric = Metric(window, self.normalize)
        rows = columns = tabulate(x, metric, ban_flat, banned)
        if other is not None:
            columns, zone = tabulate(other, metric, ban_flat), -1
        criteria = Criteria(limit, 1.0, window - 1 if zone is None else zone, window - 1)
        memo = {} if memo is None or other is not None else memo
        return Join(Comparison(rows, columns, metric, criteria), self.threads, self.report, memo)


@contextmanager
def passes(normalize: bool, n_jobs: int, progress: bool | OnProgress) -> Iterator[Passes]:
    """Check the options that every long search takes, and show its progress meanwhile."""
    settings = as_flag(normalize, "normalize"), thread_count(n_jobs)
    with reporting(progress if callable(progress) else as_flag(progress, "progress")) as report:
        yield Passes(*settings, report)


def squared_limit(threshold: Threshold, size: int) -> float:
    """Return the largest squared distance that passes. With no threshold, all do."""
    if threshold.min_correlation is None and threshold.max_distance is None:
        return math.inf
    return threshold.squared_limit(size)
