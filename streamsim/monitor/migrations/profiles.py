"""Version 1 of the motif detector stored its buffers whole, slack and all."""

from typing import Any

import numpy as np


def motif_without_slack(stored: dict[str, Any], _: Any) -> dict[str, Any]:
    return stored | {"profile": _profile(stored["profile"]), "known_since": stored["marks"]}


def _profile(stored: dict[str, Any]) -> dict[str, Any]:
    length, history, exclusion, _, dropped, used, _, _ = stored["cursor"].item()
    kept, anchors = min(dropped + used, history + 1), stored["anchors"]
    # A buffer that had just slid lacks the sample before the history, which is never compared.
    samples = np.pad(stored["samples"], ((0, 0), (1, 0)), constant_values=np.nan)
    return {
        "count": dropped + used,
        "samples": samples[:, used + 1 - kept :],
        "covariances": stored["covariances"][:, : history - length - exclusion],
        "peaks": stored["peaks"],
        "anchors": anchors[anchors >= used - kept] + dropped,
        "keys": np.zeros((0, max(kept + 1 - length, 0))),
    }
