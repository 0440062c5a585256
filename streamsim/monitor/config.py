"""Rules files."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from streamsim.errors import InputError
from streamsim.limits import MAX_RULES, MAX_RULES_FILE_BYTES
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.registry import rule_from_dict
from streamsim.monitor.settings import Limits, Settings
from streamsim.times import to_duration
from streamsim.validation import as_flag

_MONITOR_KEYS = ("step", "max_gap", "lateness", *Limits.__struct_fields__, "shapes")
_CONNECTOR_TABLES = ("kafka", "alert")


class Config(NamedTuple):
    rules: list[Rule]
    options: dict[str, Any]  # keyword arguments of Monitor
    connectors: dict[str, Any]  # tables that are for the connectors to read


def load_config(path: str | os.PathLike[str], step: Any = None) -> Config:
    """Read a TOML rules file, and the template files that it names.

    Lengths that are durations become points of `step`, which is by default the file's own.
    """
    path = Path(path)
    with path.open("rb") as file:
        content = file.read(MAX_RULES_FILE_BYTES + 1)
    try:
        if len(content) > MAX_RULES_FILE_BYTES:
            raise InputError(f"a rules file may be at most {MAX_RULES_FILE_BYTES >> 20} MiB")
        return _parse(tomllib.loads(content.decode("utf-8-sig")), path.parent, step)
    except UnicodeDecodeError:
        raise InputError(f"{path}: a rules file must be saved as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: arrays or tables are nested too deeply") from None
    except ValueError as error:  # Python's own, for a huge integer or a path with a zero byte
        raise InputError(f"{path}: {error}") from None


def _parse(document: dict[str, Any], folder: Path, step: Any) -> Config:
    _refuse_unknown(document, ("rule", "monitor", *_CONNECTOR_TABLES), "at the top of the file")
    options, tables = document.get("monitor", {}), document.get("rule", [])
    if not isinstance(options, dict):
        raise InputError("the monitor's settings go under [monitor], with single brackets")
    _refuse_unknown(options, _MONITOR_KEYS, "under [monitor]")
    _check_options(**options)
    if not isinstance(tables, list):
        raise InputError("each rule goes under [[rule]], with double brackets")
    if len(tables) > MAX_RULES:
        raise InputError(f"there are {len(tables):,} rules, and the limit is {MAX_RULES:,}")
    step = Settings.checked(options.get("step") if step is None else step, None, None).step
    rules = [rule_from_dict(_with_template_read(table, folder), step) for table in tables]
    return Config(
        rules, options, {key: document[key] for key in _CONNECTOR_TABLES if key in document}
    )


def _check_options(shapes: Any = False, **options: Any) -> None:
    """Check each alone, since a command line may yet supply the step."""
    as_flag(shapes, "shapes")
    Limits.checked(**{key: options.pop(key) for key in Limits.__struct_fields__ if key in options})
    for label, duration in options.items():
        to_duration(duration, label)


def _refuse_unknown(table: dict[str, Any], known: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"unknown key {key!r:.80} {where}; expected one of {', '.join(known)}")


def _with_template_read(table: Any, folder: Path) -> Any:
    """Put the values of the template and of any counter-examples in place of their files' names."""
    if not (isinstance(table, dict) and "template" in table):
        return table
    read = {"template": _values(table["template"], folder)}
    if table.get("kind") not in ("match", "nearest"):
        return table | {"template": getattr(read["template"], "values", table["template"])}
    if isinstance(unless := table.get("unless"), list):
        read["unless"] = [_values(window, folder) for window in unless]
    elif isinstance(unless, str):
        read["unless"] = [_values(unless, folder)]
    return table | read


def _values(given: Any, folder: Path) -> Any:
    if not isinstance(given, str):
        return given
    from streamsim.formats.tables.templates import (
        read_sampled,  # loads pyarrow, which inline templates do not need
    )

    return read_sampled(folder / given)
