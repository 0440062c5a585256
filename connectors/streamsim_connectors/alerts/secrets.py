"""Fetches a secret from wherever a table keeps it: in itself, in a variable or in a file."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from streamsim.errors import InputError

_STAND_IN = "https://stand-in.invalid/"  # it passes for a URL, a key and a header


class Secrets(NamedTuple):
    """Files are relative to `folder`. Unless `available`, no file or variable is read."""

    folder: Path
    available: bool = True

    def read(self, key: str, inline: str | None, variable: str | None, file: str | None) -> str:
        """Take the values of `key`, `key_env` and `key_file`. No error quotes any of them."""
        if sum(map(bool, (inline, variable, file))) != 1:
            raise InputError(f"give exactly one of `{key}_env`, `{key}_file` and `{key}`")
        if not (inline or self.available):
            return _STAND_IN
        if variable and not (inline := os.environ.get(variable)):
            shown = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else f"of `{key}_env`"
            raise InputError(f"the environment variable {shown} is not set")
        if file:
            try:
                inline = (self.folder / os.path.expanduser(file)).read_text(encoding="utf-8-sig")
            except OSError as error:
                raise InputError(f"cannot read `{key}_file`: {error.strerror}") from None
            except ValueError:  # of its name or its text
                raise InputError(f"`{key}_file` must be saved as UTF-8") from None
        if not (secret := str(inline).strip()):
            raise InputError(f"what is given for `{key}` is empty")
        return secret
