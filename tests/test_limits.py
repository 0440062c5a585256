"""Each stated limit of the engine, from both sides."""

import numpy as np
import pytest

import streamsim as ss
from streamsim import limits
from streamsim.monitor.config import load_config


def many_rules(count):
    rule = ss.MatchRule("r", [0, 1, 3])
    return ss.Monitor(rule.replace(name=str(number)) for number in range(count))


def grid(**options):
    return ss.Monitor(step=1, **options).extend("s", [1, 2, 3], [0, 9000, 30_000])


CASES = {
    "template": (limits.MAX_WINDOW, lambda n: ss.TemplateMatcher({"t": np.arange(n)}).update(1.0)),
    "window": (limits.MAX_WINDOW, lambda n: ss.MatrixProfile(n, 2 * n).update(1.0)),
    "history": (limits.MAX_HISTORY, lambda n: ss.MatrixProfile(8, n).extend(np.arange(30))),
    "channels": (limits.MAX_CHANNELS, lambda n: ss.Monitor().update("s", np.ones(n))),
    "rules": (limits.MAX_RULES, lambda n: many_rules(n).update("s", 1.0)),
    "series": (limits.MAX_SERIES, lambda n: ss.Monitor(max_series=n).update("s", 1.0)),
    "name": (limits.MAX_NAME_LENGTH, lambda n: ss.Monitor().update("s" * n, 1.0)),
    "max_gap": (limits.MAX_GRID_STEPS, lambda n: grid(max_gap=n)),
    "lateness": (limits.MAX_GRID_STEPS, lambda n: grid(lateness=n)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_limit_works_and_one_more_is_refused(case):
    limit, use = CASES[case]
    use(limit)
    with pytest.raises(ValueError, match=f"{limit:,}|{limit}"):
        use(limit + 1)


def test_the_size_of_a_rules_file(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_bytes(b"#" * limits.MAX_RULES_FILE_BYTES)
    assert load_config(path).rules == []
    path.write_bytes(b"#" * (limits.MAX_RULES_FILE_BYTES + 1))
    with pytest.raises(ValueError, match="at most 64 MiB"):
        load_config(path)
