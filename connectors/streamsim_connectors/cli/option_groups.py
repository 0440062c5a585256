"""Lets several commands share a set of options that is declared once."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer


def option(
    flags: str, metavar: str | None, text: str | None, default: object = None, **checks: Any
) -> Any:
    """An option that takes a value. Its help shows the default, unless `text` gives one."""
    checks["show_default"] = "Default:" not in (text or "")
    return typer.Option(default, *flags.split(), metavar=metavar, help=text, **checks)


def switch(flags: str, text: str) -> Any:
    return typer.Option(False, *flags.split(), help=text)


def with_options(
    name: str, build: Callable[..., object], first: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's parameter `name` by those of `build`, and pass it what that returns."""
    shared = inspect.signature(build).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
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

    return decorate
