import numpy as np
import pytest

from tests.support.shared_data import shared


@pytest.fixture(scope="session")
def arrow_heads():
    parts = [shared(f"ucr_classification/ArrowHead_{part}.tsv") for part in ("TRAIN", "TEST")]
    return np.vstack([np.loadtxt(part) for part in parts])[:, None, 1:]


@pytest.fixture(scope="session")
def gait():
    """Nine accelerometer channels, as `(channels, points)`."""
    path = shared("multichannel/daphnet_S06R02E0.csv")
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 10)).T
