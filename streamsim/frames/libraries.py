"""Recognises frames, without loading what it takes to read one."""

from typing import Any

from narwhals import dependencies


def is_frame(data: Any) -> bool:
    """Say whether this is a frame or a series of pandas, polars or Arrow."""
    return (
        dependencies.is_into_dataframe(data)
        or dependencies.is_into_series(data)
        or dependencies.is_polars_lazyframe(data)
    )
