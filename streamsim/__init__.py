"""Exact online matching, motifs and novelty for streaming time series."""

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import must not load `plot`, which needs matplotlib.
__all__ = [name for name in _names if name[0].isupper()]
