"""Assembles the page. Everything is inline, and its policy lets no other script run or load."""

import base64
import gzip
import hashlib
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

_SHARED = (
    "text.js",
    "times.js",
    "address.js",
    "charts.js",
    "feed.js",
    "event_chart.js",
    "detail.js",
)
_SCRIPTS = {
    "live": (
        *_SHARED,
        "rules.js",
        "stretch_chart.js",
        "new_rule.js",
        "not_this.js",
        "status.js",
        "live.js",
    ),
    "report": (*_SHARED, "series_chart.js", "report.js"),
}
_BOKEH = ("bokeh.min.js", "bokeh-api.min.js")


def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _library() -> str:
    # Found without importing bokeh, of which only the JavaScript is used.
    folder = Path(str(distribution("bokeh").locate_file("bokeh/server/static/js")))
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in _BOKEH)


def _allowed(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def render(form: Literal["live", "report"], **data: bytes) -> bytes:
    """`data` goes in as base64, where no name can end an element."""
    library, script = _library(), "\n".join(['"use strict";', *map(_static, _SCRIPTS[form])])
    reach = "'self'" if form == "live" else "data:"
    policy = (
        f"default-src 'none'; script-src {_allowed(library)} {_allowed(script)}; "
        f"style-src 'unsafe-inline'; img-src data:; connect-src {reach}; "
        "base-uri 'none'; form-action 'none'"
    )
    packed = {key: base64.b64encode(gzip.compress(raw, 1, mtime=0)) for key, raw in data.items()}
    page = Template(_static("page.html")).substitute(
        form=form,
        policy=policy,
        style=_static("page.css"),
        library=library,
        script=script,
        data="".join(
            f'<script type="text/plain" id="data-{key}">{text.decode()}</script>'
            for key, text in packed.items()
        ),
    )
    return page.encode()
