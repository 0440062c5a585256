"""`streamsim check` refuses what the commands refuse, with no network."""

import re
import socket

import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.config import _CONNECTOR_TABLES
from streamsim.monitor.memory import to_bytes
from streamsim_connectors.cli.table_checks import TABLE_CHECKS
from tests.support.command_line import run
from tests.support.shared_data import ROOT

RULE = '[[rule]]\nname = "dip"\nkind = "match"\ntemplate = [3, 1, 0, 1, 3]\n'
SLACK = '[[alert]]\nkind = "slack"\n'
REGISTRY = '[kafka.format]\nname = "avro"\nregistry = "https://localhost"\nvalue = "v"\n'


@pytest.fixture
def check(capfd, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it connected"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it looked a host up"))

    def checked(text, *options):
        (tmp_path / "rules.toml").write_text(RULE + text)
        return run(capfd, "check", tmp_path / "rules.toml", *options)

    return checked


def test_every_table_has_a_check():
    assert set(TABLE_CHECKS) == set(_CONNECTOR_TABLES)


@pytest.mark.parametrize("path", ["rules.toml", "kafka.toml", "fleet/rules.toml"])
def test_the_examples_are_valid(capfd, path):
    result = run(capfd, "check", ROOT / "examples" / path, "--no-secrets")
    assert (result.status, result.out.endswith("is valid\n")) == (0, True), result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[kafka]\ninptu = "points"', "inptu"),
        ('[kafka]\nmetrics = "everywhere"', "PORT or HOST:PORT"),
        ('[kafka.format]\nvaleu = "a"', "valeu"),
        ('[kafka]\nmechanism = "OAUTHBEARER"', "token_file"),
        ('[[alert]]\nkind = "pagerduty"', "`kind` must be one of"),
        (SLACK + 'url_env = "A"\ngroup_wait = "soon"', "group_wait"),
        (SLACK + 'url = "slack.example.com"', "http"),
        ('[monitor]\nmax_gap = "5s"', "give step"),
        ('[monitor]\nmax_memory = "1kB"', "budget"),
        (RULE, "already a rule"),
        ("[kafak]", "kafak"),
        ('[kafka]\ninptu = "a"\n[[alert]]\nkind = "pagerduty"', "inptu.*must be one of"),
    ],
)
def test_mistakes_are_named_even_without_secrets(check, text, cause):
    result = check(text, "--no-secrets")
    assert result.status == 2
    assert re.search(cause, result.err)
    assert "is valid" not in result.out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SLACK + 'url_env = "UNSET_HOOK"', "UNSET_HOOK"),
        (SLACK + 'url = "http://localhost"\ntoken_file = "absent"', "token_file"),
        ('[kafka]\nusername = "ann"', "STREAMSIM_KAFKA_PASSWORD"),
        (REGISTRY + 'username = "ann"', "needs STREAMSIM_REGISTRY_PASSWORD"),
        ('[kafka]\nca_file = "absent"', "TLS files"),
        ('[kafka]\nmechanism = "OAUTHBEARER"\ntoken_file = "absent"', "token_file"),
    ],
)
def test_secrets_must_be_there_unless_waived(check, text, cause):
    result = check(text)
    assert (result.status, cause in result.err) == (2, True)
    assert check(text, "--no-secrets").status == 0


def test_a_receiver_for_an_unknown_rule_is_a_warning_and_no_secret_is_shown(check):
    result = check(SLACK + 'url = "http://localhost/hush"\ntoken = "hush"\nrules = "dpi"')
    assert (result.status, "Warning: alert slack takes the rule 'dpi'" in result.out) == (0, True)
    assert "hush" not in result.out + result.err


def test_the_estimate_is_what_the_budget_charges(check, tmp_path):
    out = check('[[rule]]\nname = "repeat"\nkind = "motif"\nwindow = 8\nhistory = 256').out
    monitor = ss.Monitor.from_toml(tmp_path / "rules.toml")
    monitor.extend([f"s{number}" for number in range(50)], np.zeros(50))
    estimate = to_bytes(re.search(r"Memory: (.*) for", out)[1], "it")
    assert estimate == pytest.approx(monitor.stats.memory / 50, rel=0.02)


@pytest.mark.parametrize(
    ("series", "warnings"),
    [('up{job=="a"}', 2), ('up{job="a"', 2), ('{a="b" c="d"}', 2), ('up{job="a"}', 0), ("a{1}", 0)],
)
def test_a_mistyped_selector_is_a_warning(check, series, warnings):
    line = f"series = '{series}'\n"
    result = check(line + SLACK + 'url = "http://localhost"\n' + line)
    assert (result.status, result.out.count("is no selector")) == (0, warnings)


def test_an_empty_file_is_not_valid(capfd, tmp_path):
    (tmp_path / "rules.toml").touch()
    result = run(capfd, "check", tmp_path / "rules.toml")
    assert (result.status, "has no [[rule]]" in result.err) == (2, True)
