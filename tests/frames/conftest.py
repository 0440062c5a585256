import numpy as np
import pandas as pd
import polars as pl
import pytest


@pytest.fixture(params=["pandas", "polars"])
def held_by(request):
    """Gives a pandas frame without an index as it is, or as polars holds it."""
    return pl.from_pandas if request.param == "polars" else lambda frame: frame


@pytest.fixture
def wide():
    """Two sensors with a spike each, over the night on which Berlin's clocks go back."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-10-27", periods=300, freq="1min", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times, "pump": rng.random(300), "fan": rng.random(300)})
    frame.loc[130:136, "pump"] = frame.loc[190:196, "fan"] = [0, 2, 9, 30, 9, -9, 0]
    return frame


@pytest.fixture
def long(wide):
    return wide.melt("time", var_name="sensor")
