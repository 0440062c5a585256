import streamsim as ss
from tests.support.regime_data import regimes


def test_drift_is_flagged_at_the_point_that_confirms_each_change():
    values, drift, flagged = regimes("ABA"), ss.river.RegimeDrift(), {}
    for count, value in enumerate(values.tolist(), 1):
        drift.update(value)
        if drift.drift_detected:
            flagged[count] = drift.change
    assert flagged == {change.reported: change for change in ss.Regimes().extend(values)}
    assert (len(flagged), drift.clone().change) == (2, None)
