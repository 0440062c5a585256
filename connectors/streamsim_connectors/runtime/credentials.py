"""A client's password and certificates."""

import os
import ssl
from pathlib import Path

from streamsim.errors import InputError

File = str | Path | None


def tls_context(ca_file: File, cert_file: File, key_file: File) -> ssl.SSLContext:
    """Trust `ca_file`, or else the system's authorities, and show any client certificate."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")
    except (OSError, ValueError) as error:
        names = ", ".join(str(file) for file in (ca_file, cert_file, key_file) if file)
        raise InputError(f"cannot load the TLS files {names}: {error}") from None
    return context


def read_password(username: str | None, variable: str, file: File) -> str:
    """Take it from the environment, or else from the `password_file`."""
    if password := os.environ.get(variable):
        return password
    if file:
        try:
            return Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n")
        except ValueError:
            raise InputError("`password_file` must name a file saved as UTF-8") from None
    raise InputError(f"{username!r} needs {variable} or `password_file`")
