"""Events and other results, as a frame."""

import dataclasses
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

import msgspec
import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from streamsim.errors import InputError, InputTypeError
from streamsim.frames.columns import Columns
from streamsim.frames.libraries import is_frame
from streamsim.frames.recording import as_recording
from streamsim.frames.roles import assign_roles
from streamsim.frames.style import Style
from streamsim.online.matrix_profile import MatrixProfile, Profile

_LIBRARIES = "pandas", "polars"
# The columns that a frame has even with no events in it.
_USUAL = dict.fromkeys(["id", "kind", "rule", "series"], pa.string())
_USUAL |= dict.fromkeys(["start", "end"], pa.int64())
_USUAL |= dict.fromkeys(["start_time", "end_time", "distance", "correlation"], pa.float64())
_TIME_FIELD = re.compile(r"(neighbor_)?(start_|end_|onset_)?time")


def to_frame(results: Any, source: Any = None, *, library: str | None = None) -> Any:
    """Turn events, matches, motifs or a profile into a frame, with a column for each field.

    Fields that no result has are left out. `neighbor`, `labels`, `details` and `expected` get a
    column for each part, such as `neighbor_start` or `expected_low`.

    Args:
        results: A list of results, a profile, or a `MatrixProfile` for the windows that it keeps.
        source: The frame that they came from. The result has its library, its type of dates with
            their zone, and its integer ids, and results that have only positions gain times. What
            `extend_frame` returns knows its source. Without one, dates are in UTC.
        library: "pandas" or "polars". By default the source's, or else the one in use.

    Returns:
        A frame with a row for each result.

    Example:
        >>> from streamsim import MatchRule, Monitor
        >>> monitor = Monitor([MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.99)])
        >>> events = monitor.extend("pump", [3, 2, 2, 4, 12, 4, 2, 3], 1.7e9 + np.arange(8))
        >>> to_frame(events, library="pandas")[["rule", "series", "start", "start_time"]]
            rule series  start                start_time
        0  spike   pump      2 2023-11-14 22:13:22+00:00
    """
    if source is not None and not is_frame(source):
        raise InputTypeError(f"source must be a pandas or polars frame, not {source!r:.80}")
    style: Style | None = getattr(results, "style", None)
    cells = _cells(results)
    is_timed = "start_time" in cells
    if "start" in cells and not is_timed:  # a search result's `time` is that of its start
        cells = {"start_time" if name == "time" else name: each for name, each in cells.items()}
    if source is not None and cells and not is_timed:
        recording = as_recording(source)
        if isinstance(results, Profile):
            _refuse_last_part(results, len(recording.values))
        cells |= {} if recording.times is None else _times_at(cells, recording.times)
        style = recording.style
    elif source is not None and style is None:
        columns = Columns(source)
        style = Style.of(columns, assign_roles(columns))
    if style is None or library is not None:
        style = (style or Style(None))._replace(library=_library(library))
    cells = cells or {name: pa.array([], kind) for name, kind in _USUAL.items()}
    return style.frame({name: _array(name, column, style) for name, column in cells.items()})


def _refuse_last_part(profile: Profile, points: int) -> None:
    """A profile does not know where it begins, but its neighbours show if that is not at 0."""
    if len(profile.neighbors) <= profile.neighbors.max(initial=-1) < points:
        raise InputError(
            "this profile may cover only the end of the series: pass the MatrixProfile itself, "
            "or leave the source out if it is the profile of a join"
        )


def _library(name: str | None) -> Any:
    if name is None:
        present = [each for each in _LIBRARIES if sys.modules.get(each)]
        present = present or [each for each in _LIBRARIES if find_spec(each)]
        if not present:
            raise ModuleNotFoundError("to_frame needs pandas or polars: pip install pandas")
        name = present[0]
    if name not in _LIBRARIES:
        raise InputError(f'library must be "pandas" or "polars", not {name!r:.80}')
    return nw.Implementation.from_string(name)


def _fields(result: Any) -> dict[str, Any] | None:
    if isinstance(result, msgspec.Struct):
        return msgspec.structs.asdict(result)
    if dataclasses.is_dataclass(result):
        shown = {f.name: getattr(result, f.name) for f in dataclasses.fields(result) if f.repr}
        return shown | ({"end": result.end} if hasattr(result, "end") else {})
    if hasattr(result, "_asdict"):
        return dict(result._asdict())
    return dict(result) if isinstance(result, Mapping) else None


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if value is None:
            continue
        if isinstance(value, str | int | float):
            yield f"{prefix}{key}", value
        elif key == "expected" and not prefix:
            yield from zip(("expected_low", "expected_high"), value, strict=True)
        elif parts := _fields(value):
            yield from _flat(parts, f"{prefix}{key}_")
        elif parts is None:
            yield f"{prefix}{key}", value


def _cells(results: Any, first_start: int = 0) -> dict[str, Any]:
    """Return each column, as a list or an array."""
    if isinstance(results, MatrixProfile):
        return _cells(results.profile(), results.start)
    if (fields := _fields(results)) is not None:
        if not all(isinstance(column, np.ndarray) for column in fields.values()):
            return _cells([results])
        arrays = {name.removesuffix("s"): column for name, column in fields.items()}
        if "neighbor" not in arrays:
            return arrays
        neighbors = arrays["neighbor"]
        arrays["neighbor"] = pa.array(neighbors, mask=neighbors < 0)
        return {"start": first_start + np.arange(len(neighbors))} | arrays
    rows = []
    for result in results if np.iterable(results) else [results]:
        if (fields := _fields(result)) is None:
            raise InputTypeError(f"expected events, matches or the like, not {result!r:.80}")
        rows.append(dict(_flat(fields)))
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _times_at(cells: dict[str, Any], times: np.ndarray) -> dict[str, Any]:
    """Look up the times of positions. An end's is that of the last point before it."""
    found = {}
    for name in ("start", "end", "position"):
        if name in cells:
            rows = np.asarray(cells[name]) - (name == "end")
            if rows.max(initial=0) >= len(times):
                raise InputError(f"source has {len(times):,} rows, but a result is at {rows.max()}")
            found["time" if name == "position" else f"{name}_time"] = times[rows]
    return found


def _array(name: str, column: Any, style: Style) -> Any:
    if name == "channels" and style.channel_names:
        names = dict(enumerate(style.channel_names))
        column = [each and [names.get(one, one) for one in each] for each in column]
    try:
        array = pa.array(column)
    except (pa.ArrowException, OverflowError):  # rules may put any types under one name
        array = pa.array([None if cell is None else str(cell) for cell in column])
    if _TIME_FIELD.fullmatch(name) and pa.types.is_floating(array.type):
        return style.time_array(array.to_numpy(zero_copy_only=False))
    is_id = name == "series" and style.integer_ids
    if is_id and all(re.fullmatch(r"-?\d{1,18}", each) for each in array.unique().to_pylist()):
        return array.cast(pa.int64())
    return array
