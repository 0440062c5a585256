"""The clock of version 1 took points as they came, and remembered only their last two times."""

from typing import Any

import numpy as np

from streamsim.kernels.time.arrival import TALLY
from streamsim.kernels.time.fingerprints import MEMORY
from streamsim.kernels.time.grid import GRID, MEAN
from streamsim.kernels.time.queues import QUEUE
from streamsim.kernels.time.series import SERIES


def migrate(stored: dict[str, Any], _: Any) -> dict[str, Any]:
    old = stored["series"]
    series, memories = _recast(old, SERIES), np.zeros(len(old), MEMORY)
    series["mean_step"], series["taken"] = old["spacing"], old["times"] > 0
    series["newest"] = np.maximum(old["last_time"], old["time_before"])
    state = {
        "tally": _recast(stored["tally"], TALLY),
        "pools": [],
        "series": series,
        "memories": memories,
        "waiting": np.zeros(len(old), QUEUE),
        "behind": np.zeros(len(old), QUEUE),
    }
    if "grids" in stored:
        grids, cells = stored["grids"], stored["cells"]
        series["newest"], series["taken"] = grids["newest"], grids["accepted"] > 0
        # A grid kept one point that lay far ahead in a last cell of its own.
        state["grids"], state["cells"] = _recast(grids, GRID), cells[:, :, :-1].copy()
        state["to_queue"] = [
            (slot, grids["suspect_time"][slot], cells[slot, :, -1, MEAN])
            for slot in np.flatnonzero(grids["patience"]).tolist()
        ]
    # As if each series had begun at its newest time: nothing older can be shown to be a repeat.
    series["gap_end"] = memories["known_after"] = memories["next_known_after"] = series["newest"]
    memories["landmark_times"], series["ties"] = series["newest"][:, None], series["taken"]
    return state


def _recast(old: np.ndarray, dtype: np.dtype) -> np.ndarray:
    new = np.zeros(len(old), dtype)
    for name in set(old.dtype.names or ()) & set(dtype.names or ()):
        new[name] = old[name]
    return new
