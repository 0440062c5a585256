"""Version 1 of the motif and novelty detectors stored their buffers whole, slack and all."""

from typing import Any

import numpy as np


def motif_without_slack(stored: dict[str, Any], _: Any) -> dict[str, Any]:
    return stored | {"profile": _profile(stored["profile"], ""), "known_since": stored["marks"]}


def novelty_without_slack(stored: dict[str, Any], _: Any) -> dict[str, Any]:
    channels: list[dict[str, Any]] = []
    while f"{(at := len(channels))}.clock" in stored:
        channel = {name: stored[f"{at}.{name}"] for name in ("clock", "tracks", "summaries")}
        seen, history = channel["clock"][["seen", "history"]].item()
        places = np.arange(max(seen - history, 0), seen) % (history + 512)
        scales = [f"{at}.{scale}." for scale in range(5) if f"{at}.{scale}.cursor" in stored]
        profiles = [_profile(stored, prefix) for prefix in scales]
        channels.append(channel | {"samples": stored[f"{at}.ring"][places], "profiles": profiles})
    return {"raised": stored["raised"], "channels": channels}


def _profile(stored: dict[str, Any], prefix: str) -> dict[str, Any]:
    length, history, exclusion, _, dropped, used, _, _ = stored[prefix + "cursor"].item()
    kept, anchors = min(dropped + used, history + 1), stored[prefix + "anchors"]
    # A buffer that had just slid lacks the sample before the history, which is never compared.
    samples = np.pad(stored[prefix + "samples"], ((0, 0), (1, 0)), constant_values=np.nan)
    return {
        "count": dropped + used,
        "samples": samples[:, used + 1 - kept :],
        "covariances": stored[prefix + "covariances"][:, : history - length - exclusion],
        "peaks": stored[prefix + "peaks"],
        "anchors": anchors[anchors >= used - kept] + dropped,
        "keys": np.zeros((0, max(kept + 1 - length, 0))),
    }
