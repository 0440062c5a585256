import contextlib
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamsim as ss
from streamsim.monitor.rules.registry import rule_from_dict

RULES = """
[monitor]
step = "1s"

[[rule]]
name = "spike"
kind = "match"
template = "spike.csv"
min_correlation = 0.95
series = "bed-*"

[[rule]]
name = "near"
kind = "nearest"
template = [0, 1, 5, 1]
k = 3

[[rule]]
name = "repeat"
kind = "motif"
window = 72
"""


def load(folder, text, encoding="utf-8"):
    (folder / "spike.csv").write_text("time,value\n0,0\n1,1\n2,5\n3,1\n")
    (folder / "rules.toml").write_text(text, encoding=encoding, newline="")
    return ss.Monitor.from_toml(folder / "rules.toml")


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_a_file_gives_the_same_rules_as_python(tmp_path, newline, encoding):
    monitor = load(tmp_path, RULES.replace("\n", newline), encoding)
    assert monitor.settings.step == 1
    assert monitor.rules == (
        ss.MatchRule("spike", [0, 1, 5, 1], 0.95, series="bed-*", spacing=1),
        ss.NearestRule("near", [0, 1, 5, 1], k=3),
        ss.MotifRule("repeat", window=72),
    )
    assert [rule_from_dict(rule.to_dict()) for rule in monitor.rules] == list(monitor.rules)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("min_correlation", "min_corelation", "rule 'spike': unknown option 'min_corelation'"),
        ("window", "windw", "rule 'repeat': unknown option 'windw'"),
        ('template = "', 'templat = "', "needs a template, but its keys are .*templat,"),
        ('kind = "motif"', 'knid = "motif"', "needs a kind.*knid"),
        ('"motif"', '"motive"', "not 'motive'"),
        ('step = "1s"', "max_series = 1e5", "max_series must be a whole number"),
        ("step", "steps", "unknown key 'steps'"),
        ("[[rule]]", "[[rules]]", "unknown key 'rules'"),
        ("0.95", '"0.95"', "min_correlation must be a number"),
        ("0.95", "0,95", "line 9"),
        ("k = 3", "k = 2.5", "k must be a whole number"),
        ("[0, 1, 5, 1]", "[" * 5000 + "]" * 5000, "nested|recursion"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_file(tmp_path, right, wrong, message):
    with pytest.raises(ValueError, match=f"rules.toml: .*({message})"):
        load(tmp_path, RULES.replace(right, wrong))


def test_spelling_does_not_make_another_rule():
    rules = [
        ss.MatchRule("a", [0, 1], max_distance=distance, series=series)
        for distance, series in ((2, "s"), (2.0, ["s"]), (Decimal(2), ("s",)))
    ]
    assert len({*rules, *(rule_from_dict(rule.to_dict()) for rule in rules)}) == 1


def test_a_rule_from_a_table_reads_no_file():
    with pytest.raises(ValueError, match="must be an array of numbers"):
        rule_from_dict({"name": "a", "kind": "match", "template": "spike.csv"})


def test_a_name_that_looks_like_a_pattern_still_matches_itself():
    monitor = ss.Monitor([ss.MatchRule("spike", [0, 1, 5, 1], series="cpu[0]")])
    assert len(monitor.extend("cpu[0]", [0, 1, 5, 1, 0])) == 1


@pytest.mark.parametrize(
    "text",
    [
        f"[monitor]\nmax_series = {'9' * 5000}",
        f"[monitor]\nstep = 0x{'f' * 5000}",
        '[[rule]]\nname = "a"\nkind = "match"\ntemplate = "a\\u0000.csv"',
    ],
    ids=["decimal", "hexadecimal", "zero byte"],
)
def test_what_python_itself_refuses_is_bad_input(tmp_path, text):
    (path := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(ss.InputError, match=r"rules\.toml: "):
        ss.Monitor.from_toml(path)


scalars = st.one_of(
    st.none(), st.booleans(), st.integers(-2, 300), st.integers(), st.floats(), st.text(max_size=4)
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=1)
    ),
    max_leaves=6,
)
KEYS = "name template window k history min_correlation max_distance normalize method "
KEYS += "settle cooldown min_scale max_scale series every_repeat channels self"


@settings(max_examples=300)
@given(
    st.sampled_from(["match", "nearest", "motif"]),
    st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=2),
)
def test_any_table_gives_a_working_rule_or_a_clear_error(kind, changes):
    rule = None
    with contextlib.suppress(ValueError):
        rule = rule_from_dict(
            {"name": "r", "kind": kind, "template": [0, 1, 5, 1, 2, 2], **changes}
        )
    if rule is not None:
        assert ss.Monitor.restore(ss.Monitor([rule]).snapshot()).rules == (rule,)
