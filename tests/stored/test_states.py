import json
import subprocess

import pytest

from tests.stored import copy_unpacked, each_stored, stored_events, unpacked, without_novelty
from tests.support.command_line import COMMAND, ENVIRONMENT, run


def places(lines):
    return {(one["kind"], one["end"], one["end_time"]) for one in map(json.loads, lines)}


@each_stored("following", "states/*/*.file.csv.gz")
@pytest.mark.parametrize("rules", [["--rules", "rules.toml"], []], ids=["rules", "no rules"])
@pytest.mark.slow
def test_a_state_goes_on_with_a_file(following, rules, capfd, tmp_path, monkeypatch):
    copy_unpacked(following.parent, tmp_path)
    monkeypatch.chdir(tmp_path)
    watch = ["watch", following.stem, *rules, "--state", "state", "--flush"]
    result = run(capfd, *watch)
    assert result.status == 0, result.err
    lines, stored = result.out.encode().splitlines(), stored_events(following.parent)
    assert without_novelty(lines) == without_novelty(stored)
    assert places(stored) <= places(lines)
    assert run(capfd, *watch).events == []


@pytest.mark.slow
@each_stored("following", "states/*/*.pipe.csv.gz")
def test_a_state_goes_on_with_a_pipe(following, tmp_path):
    copy_unpacked(following.parent, tmp_path)
    watch = [*COMMAND, "watch", "-", "--rules", "rules.toml", "--state", "state", "--flush"]
    done = subprocess.run(
        watch, input=unpacked(following), capture_output=True, cwd=tmp_path, env=ENVIRONMENT
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == stored_events(following.parent)
