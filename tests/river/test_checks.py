"""river's own checks, run offline."""

import numpy as np
import pytest
from river import base, checks, datasets

from streamsim import river as ssr
from tests.support.streams import sine

ESTIMATORS = [
    ssr.NoveltyDetector(),
    ssr.NoveltyDetector(on="V1"),
    ssr.MatrixProfileDetector(),
    ssr.MatrixProfileDetector(on="V1"),
    ssr.BagOfPatterns(),
    ssr.BagOfPatterns(on="gallup"),
    ssr.TemplateDistances(**next(ssr.TemplateDistances._unit_test_params())),
    ssr.TemplateDistances({"rise": [1, 2, 3]}, on="gallup"),
]


class PlantedAnomalies:
    """Stands in for CreditCard, which river would download."""

    def take(self, count):
        columns = np.column_stack([sine(count, 20 + 7 * k, seed=k) for k in range(4)])
        for at, row in enumerate(columns):
            anomalous = at % 300 == 299
            yield (
                {f"V{k}": value + 8 * anomalous for k, value in enumerate(row.tolist())},
                anomalous,
            )


@pytest.mark.filterwarnings("ignore:on=.* has not been seen")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda model: f"{model}-{model.on}")
def test_rivers_checks_pass(estimator, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", PlantedAnomalies)
    assert not estimator._unit_test_skips()
    checks.check_estimator(estimator)


@pytest.mark.parametrize("drift", [ssr.PatternDrift(), ssr.RegimeDrift()], ids=str)
def test_a_drift_detector_passes_the_checks_that_apply_to_rivers_own(drift):
    assert isinstance(drift, base.DriftDetector)
    for name in (
        "repr",
        "doc",
        "clone_is_idempotent",
        "clone_with_new_params_applies",
        "pickling_supports_roundtrip",
        "get_params_matches_signature",
    ):
        getattr(checks.common, f"check_{name}")(drift)
