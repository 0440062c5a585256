"""Finds points in JSON of any shape, by the paths of a `Format`."""

from collections.abc import Callable, Iterator
from math import nan
from typing import Any

import msgspec
from aiokafka import ConsumerRecord
from msgspec import UNSET

from streamsim.errors import InputError
from streamsim_connectors.kafka import messages
from streamsim_connectors.kafka.messages import Message, Points, Sample, Time, pack_number
from streamsim_connectors.kafka.settings import Format


def _checker(kind: Any) -> Callable[[Any], Any]:
    # `msgspec.convert` would analyse the type on every call, which takes microseconds.
    decode = msgspec.json.Decoder(kind, strict=False).decode
    return lambda value: decode(msgspec.json.encode(value))


_NUMBER, _SAMPLE, _TIME = _checker(float | None), _checker(Sample), _checker(Time)
_NAME = _checker(str | int | dict[str, str | int])


def formatted_points(form: Format, document: Any, record: ConsumerRecord) -> list[Points]:
    if form.each and (inner := _find(document, form.each)) is not UNSET:
        document = inner
    items = document if type(document) is list else [document]
    return [points for item in items for points in _read(form, item, record)]


def _read(form: Format, item: Any, record: ConsumerRecord) -> list[Points]:
    message = Message(_name(form, item), _typed(item, form.time, _TIME) if form.time else UNSET)
    if form.fields:
        series = messages.short_enough(messages.series_name(message.series, record))
        time = pack_number(messages.point_time(message, record))
        return [
            Points(f"{series}.{name}", 1, pack_number(nan if value is None else value), time)
            for name, value in _fields(item, _listed(form.fields))
        ]
    if form.value:
        message.value = _typed(item, form.value, _SAMPLE)
    else:
        _require_any(item, form.channels)
        message.value = [
            None if _find(item, path) is UNSET else _typed(item, path, _NUMBER)
            for path in form.channels
        ]
    return [messages.message_points(message, record)]


def _fields(item: Any, paths: tuple[str, ...]) -> Iterator[tuple[str, float | None]]:
    _require_any(item, paths)
    leaves = [path.rpartition(".")[2] for path in paths]
    for path, leaf in zip(paths, leaves, strict=True):
        found = _find(item, path)
        if type(found) is dict:
            prefix = f"{path}." if len(paths) > 1 else ""
            for key, value in found.items():
                if type(value) is float or value is None:
                    yield prefix + key, value
                elif type(value) is int:
                    yield prefix + key, msgspec.convert(value, float)
        elif found is not UNSET:
            yield leaf if leaves.count(leaf) == 1 else path, _typed(item, path, _NUMBER)


def _name(form: Format, item: Any) -> str | None:
    parts = []
    for path in _listed(form.series):
        found = _typed(item, path, _NAME)
        parts += [found[key] for key in sorted(found)] if type(found) is dict else [found]
    return ".".join(map(str, parts)) if form.series else None


def _listed(paths: str | tuple[str, ...]) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths


def _require_any(item: Any, paths: tuple[str, ...]) -> None:
    if all(_find(item, path) is UNSET for path in paths):
        raise InputError(f"the record has none of {', '.join(paths)}")


def _typed(item: Any, path: str, kind: Callable[[Any], Any]) -> Any:
    if (found := _find(item, path)) is UNSET:
        raise InputError(f"the record has no `{path}`")
    try:
        return kind(found)
    except msgspec.ValidationError as error:
        raise InputError(f"`{path}`: {error}") from None


def _find(node: Any, path: str) -> Any:
    if type(node) is dict and path in node:  # a key may itself hold dots
        return node[path]
    step, _, rest = path.partition(".")
    if type(node) is dict:
        node = node.get(step, UNSET)
    elif type(node) is list and step.isdecimal() and int(step) < len(node):
        node = node[int(step)]
    else:
        return UNSET
    return _find(node, rest) if rest else node
