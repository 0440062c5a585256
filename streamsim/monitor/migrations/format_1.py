"""Format 1 had no versions, left out default settings, and knew runners by their order."""

from typing import Any

import numpy as np

# Defaults that rest on the template or the window are still those of format 1, but for the
# envelope's. A test pins them.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "match": {"method": "euclidean", "normalize": True},
    "nearest": {"method": "euclidean", "normalize": True, "k": 1, "history": 8192},
    "motif": {"normalize": True, "every_repeat": False, "history": 8192},
    "novelty": {"sensitivity": 1.0},
}
_DEFAULT_MAX_SERIES = 100_000
# The methods whose rules ran together, if they agreed in these options.
_SHARED_OPTIONS: dict[Any, dict[str, Any]] = {
    "euclidean": {},
    "dtw": {"band": None},
    "abba": {"tol": 0.1, "alpha": 0.5, "max_edits": None},
}


def rule(given: dict[str, Any]) -> dict[str, Any]:
    defaults = _DEFAULTS[given["kind"]]
    state = {"settings": defaults | given, "defaulted": list(defaults.keys() - given.keys())}
    if given.get("method") == "envelope":
        state["settings"] = _envelope_defaults(given) | defaults | given
    return {"kind": given["kind"], **_first(state)}


def _envelope_defaults(given: dict[str, Any]) -> dict[str, Any]:
    length = len(given["template"])
    window = given.get("window") or min(max(length // 8, 4), 16)
    return {
        "window": window,
        "epsilon": 0.3,
        "max_gap": window,
        "min_fraction": 0.85,
        "min_length": min(2 * window, length),
        "scale_tolerance": 1.2,
        "stride": max(min(length // 128, window // 4), 1),
    }


def monitor(stored: dict[str, Any]) -> dict[str, Any]:
    groups: dict[Any, list[str]] = {}
    for given in stored["rules"]:
        groups.setdefault(_sharing(_DEFAULTS[given["kind"]] | given), []).append(given["name"])
    options, directory, series = stored["options"], stored["directory"], stored["clock"]["series"]
    # Whoever chose a limit may rely on what it did.
    when_full = "refuse" if options["max_series"] == _DEFAULT_MAX_SERIES else "evict"
    first_points = series["last_point"] - np.maximum(series["position"] - 1, 0)
    admission = {
        "refusals": {"count": 0},
        "widest": max(directory["channels"], default=1),
        **dict.fromkeys(("unticked", "unwatched_dropped", "next_review"), 0),
    }
    return {
        "options": options | {"when_full": when_full},
        "admission": _first(admission),
        "rules": [rule(given) for given in stored["rules"]],
        "series": _first(directory | {"first_points": first_points}),
        "clock": _first(stored["clock"]),
        "events": stored["events"],
        "runners": [
            {"rules": names, **_first(_runner(runner))}
            for names, runner in zip(groups.values(), stored.pop("runners"), strict=True)
        ],
    }


def _sharing(settings: dict[str, Any]) -> Any:
    if (method := settings.get("method")) not in _SHARED_OPTIONS:
        return settings["name"]
    options = [settings.get(key, default) for key, default in _SHARED_OPTIONS[method].items()]
    series, first = settings.get("series", "*"), settings["template"][0]
    patterns = frozenset([series] if isinstance(series, str) else series)
    channels = len(first) if isinstance(first, list) else 1
    return method, tuple(options), settings["normalize"], channels, patterns


def _runner(stored: dict[str, Any]) -> dict[str, Any]:
    state = stored["state"]
    if isinstance(state, list):  # a detector for each series
        state = [_first(detector) for detector in state]
    return {"slots": stored["slots"], "recent": _first(stored["trail"]), "state": state}


def _first(state: Any) -> dict[str, Any]:
    return {"version": 1, "state": state}
