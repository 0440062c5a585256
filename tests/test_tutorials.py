"""The tutorials' code and commands, taken from their pages.

The Prometheus demo itself runs in tests/connectors/receiver/test_senders.py.
"""

import doctest
import re
import runpy
import shlex

import pytest
from matplotlib import pyplot

from examples import kafka_demo, prometheus_demo
from tests.support.command_line import ENVIRONMENT, run
from tests.support.shared_data import ROOT


def blocks(page, *languages):
    text = (ROOT / "docs" / "tutorials" / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(f"```(?:{'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


def check_console(page, capture, *options):
    """Run each command that follows a `$`, and compare what it prints with what the page shows."""
    steps = re.findall(r"\$ streamsim (.*)\n([^$]*)", "".join(blocks(page, "console")))
    assert steps
    for line, shown in steps:
        command, counted, _ = line.partition(" | wc -l")
        arguments = shlex.split(command)
        result = run(capture, *arguments, *options * (arguments[0] == "watch"))
        printed = f"{len(result.events)}\n" if counted else result.out + result.err
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert result.status == 0, result.err
        assert doctest.OutputChecker().check_output(shown, printed, flags), printed


@pytest.mark.parametrize(
    ("page", "script"), [("find-a-shape", "find_shape.py"), ("dataframe", "water_flow.py")]
)
def test_a_page_has_its_whole_script_and_what_that_prints(page, script, capsys, monkeypatch):
    path = ROOT / "examples" / script
    code = path.read_text(encoding="utf-8").split('"""', 2)[2]
    assert code.split() == "".join(blocks(page, "python")).split()
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.close("all"))
    runpy.run_path(str(path))
    assert capsys.readouterr().out.split() == "".join(blocks(page, "text")).split()


def test_the_commands_that_find_a_shape(capfd, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    check_console("find-a-shape", capfd, "--format", "table")


def test_the_prometheus_page_has_the_demos_files_and_commands():
    ports = {"streamsim": 9201, "exporter": 19100, "alertmanager": 19093, "prometheus": 19090}
    at = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    assert blocks("prometheus", "yaml", "toml") == [
        prometheus_demo.PROMETHEUS.format(**at),
        prometheus_demo.RULES.format(**at),
        prometheus_demo.ALERTMANAGER,
    ]
    assert blocks("prometheus", "sh")[0].splitlines() == [
        f"streamsim {prometheus_demo.WATCH.format(**at)} --ui",
        *(" ".join(prometheus_demo.command(name, at)) for name in prometheus_demo.COMMANDS),
    ]


def test_the_kafka_page(broker, unique, capfd, monkeypatch):
    assert blocks("kafka", "toml") == [(ROOT / "examples" / "kafka.toml").read_text()]
    monkeypatch.setenv("PYTHONPATH", ENVIRONMENT["PYTHONPATH"])
    for key, value in {"BOOTSTRAP": broker.address, "GROUP": unique, "INPUT": unique}.items():
        monkeypatch.setenv(f"STREAMSIM_KAFKA_{key}", value)
    kafka_demo.serve_the_ecg(speed=1000)
    started = re.findall(r"^\$ (.*\n)", capfd.readouterr().out, re.MULTILINE)
    shown = "".join(blocks("kafka", "sh")[1:])
    assert "".join(started).replace("--speed 1000", "--speed 10") == shown
    check_console("kafka", capfd)
