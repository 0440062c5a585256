import json

import numpy as np
import pytest

from streamsim import TemplateMatcher
from streamsim.errors import InputError
from streamsim.online.matching.template import METHODS, Template
from tests.support.streams import at_once, planted

SHAPE = np.sin(np.arange(300) / 9) * np.arange(300) / 50

THRESHOLDS = [
    ({}, ("min_correlation", 0.9)),
    ({"min_correlation": 0, "max_scale": 2}, ("min_correlation", 0)),
    ({"max_distance": 3, "normalize": False}, ("max_distance", 3)),
    ({"method": "dtw"}, ("min_correlation", 0.96)),
    ({"method": "dtw", "band": np.int64(0)}, ("min_correlation", 0.96)),
    ({"method": "spring", "max_distance": 2}, ("max_distance", 2)),
    ({"method": "envelope"}, ("min_fraction", 0.8)),
    ({"method": "envelope", "min_fraction": 0.5}, ("min_fraction", 0.5)),
    ({"method": "bop", "alphabet": np.int8(5)}, ("min_correlation", 0.8)),
    ({"method": "abba"}, ("min_correlation", 0.5)),
]


@pytest.mark.parametrize(("options", "expected"), THRESHOLDS)
def test_a_method_names_its_threshold(options, expected):
    template = Template("t", SHAPE, **options)
    assert template.method.threshold(template) == expected


@pytest.mark.parametrize("options", [options for options, _ in THRESHOLDS])
def test_settings_make_the_same_template_after_a_default_changes(options, monkeypatch):
    x = planted(np.random.default_rng(0), 1500, SHAPE, [200, 900])
    template, expected = (
        Template("t", SHAPE, **options),
        at_once(TemplateMatcher({"t": SHAPE}, **options), x),
    )
    settings = json.loads(json.dumps(template.settings(), allow_nan=False))
    unset = {name for name, value in settings.items() if value is None}
    assert unset <= {"min_correlation", "max_distance", "max_scale"}
    monkeypatch.setattr(template.method, "default_correlation", 0.123)
    again = Template("t", SHAPE, **settings)
    assert (again.limit, again.settings()) == (template.limit, settings)
    assert at_once(TemplateMatcher({"t": SHAPE}, **settings), x) == expected != []


@pytest.mark.parametrize("bad", ["two", -1, [3], True, float("nan")])
@pytest.mark.parametrize("method", METHODS.names())
def test_a_bad_option_is_named_as_bad_input(method, bad):
    needed = {"max_distance": 1} if method == "spring" else {}
    for option in ("misspelt", *METHODS[method].Options.__struct_fields__):
        with pytest.raises(InputError, match=option):
            Template("t", SHAPE, method=method, **needed, **{option: bad})
