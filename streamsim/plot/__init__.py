"""Figures of results. They need matplotlib: `pip install "streamsim[plot]"`."""

from importlib.util import find_spec

import lazy_loader

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        'plots need matplotlib: pip install "streamsim[plot]"', name="matplotlib"
    )

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
