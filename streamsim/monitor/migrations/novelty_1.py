"""Version 1 of novelty was another detector. Only the samples that it retained carry over."""

from typing import Any

import numpy as np


def replay(stored: dict[str, Any], runner: Any) -> dict[str, Any]:
    """Let the runner learn from each series' ring of values, times and positions."""
    retained = stored["recent"]["state"]
    for row, (seen, ring) in enumerate(zip(retained["seen"], retained["ring"], strict=True)):
        places = np.arange(max(seen - len(ring), 0), seen) % len(ring)
        causes = np.zeros(len(places))
        runner.learn(row, np.ascontiguousarray(np.vstack([ring[places].T, causes])))
    state: dict[str, Any] = runner.dump()
    return state | {"slots": stored["slots"]}
