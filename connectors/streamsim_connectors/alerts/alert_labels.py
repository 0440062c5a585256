"""The labels of an alert in Alertmanager: its series', the receiver's and our own."""

import re
from collections.abc import Mapping

from streamsim.labels import add_labels, is_plain_key, parse_series
from streamsim_connectors.alerts.firing import FiringAlert
from streamsim_connectors.runtime.text import printable

_NOT_ALLOWED = re.compile(r"[^A-Za-z0-9_]|^(?=\d)|^$")


def alert_labels(alert: FiringAlert, added: Mapping[str, str]) -> dict[str, str]:
    own = {"alertname": alert.rule, "series": alert.series, "kind": alert.kind}
    own |= {"escalation": alert.escalation} if alert.escalation else {}
    labels = {**added, **{key: printable(text) for key, text in own.items()}}
    given = parse_series(alert.series)[1]
    # A label that needs no new name comes first, and so keeps it.
    for key in sorted(given, key=lambda key: key in labels or not is_plain_key(key)):
        if given[key] and not key.startswith("__"):
            add_labels(labels, {_NOT_ALLOWED.sub("_", key): printable(given[key])})
    return labels
