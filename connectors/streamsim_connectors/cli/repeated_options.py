"""Refuses a second use of an option that takes one value, where typer would drop the first."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from streamsim.errors import InputError


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not option.multiple:
                names = " or ".join([option.opts[0], *option.secondary_opts])
                if option.secondary_opts or not option.is_flag:
                    raise InputError(f"{names} is given {times} times; give it once")
        return super().parse_args(ctx, args)


def refuse_repeats(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeats(group.typer_instance)
