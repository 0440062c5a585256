"""Version 1 of motif rules stored a whole profile for each series, samples and slack included."""

from typing import Any

import numpy as np


def into_bank(stored: dict[str, Any], runner: Any) -> dict[str, Any]:
    """Leave out the profiles' samples, which are among the runner's recent ones too."""
    detectors = stored.pop("state")
    empty = runner.dump_state()
    bank = {name: np.zeros((len(detectors), *a.shape[1:]), a.dtype) for name, a in empty.items()}
    while detectors:  # from the end, so that each one's memory is free at once
        old, row = detectors.pop()["state"], len(detectors)
        profile, since = old["profile"], old["marks"]
        length, history, exclusion, _, dropped, used, _, _ = profile["cursor"].item()
        bank["cursors"][row], bank["holds"][row] = old["cursor"][0], old["hold"][0]
        bank["covariances"][row] = profile["covariances"][:, : history - length - exclusion]
        bank["peaks"][row] = profile["peaks"]
        oldest = max(dropped + used - history - 1, 0)
        anchors = np.isin(np.arange(history + 1), profile["anchors"] + dropped - oldest)
        bank["anchors"][row] = np.packbits(anchors, bitorder="little")
        waits = np.where(since, np.maximum(since - (dropped + used + 1 - length), 0) + 1, 0)
        for byte, plane in enumerate(bank["waits"][row]):
            plane[:, : waits.shape[1]] = waits >> 8 * byte & 255
    return stored | {"state": bank}
