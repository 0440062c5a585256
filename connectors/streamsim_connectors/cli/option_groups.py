"""Lets several commands share a set of options that is declared once."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer


def option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


def option_group(
    command: Callable[..., None], name: str, build: Callable[..., object], first: bool = False
) -> Callable[..., None]:
    """Replace the command's parameter `name` by those of `build`, and pass it what that returns."""
    shared = inspect.signature(build).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
    listed = (*shared.values(), *own) if first else (*own, *shared.values())
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in listed]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        arguments[name] = build(**{key: arguments.pop(key) for key in shared})
        command(**arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def with_options(
    name: str, build: Callable[..., object], first: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return functools.partial(option_group, name=name, build=build, first=first)
