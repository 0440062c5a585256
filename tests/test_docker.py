"""The image's scripts, outside any container."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

from streamsim.monitor.rules.registry import KINDS
from tests.support.shared_data import ROOT

LEVELS = "x86-64-v4", "x86-64-v3"


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.skipif(sys.platform != "linux", reason="the scripts are for a Linux image")
@pytest.mark.parametrize(
    ("built_on", "run_on", "chosen"),
    [
        (LEVELS, LEVELS, "x86-64-v4"),
        (LEVELS, LEVELS[1:], "x86-64-v3"),
        (LEVELS[1:], LEVELS, "x86-64-v3"),
        (LEVELS, (), "generic"),
        ((), LEVELS, "generic"),
    ],
)
def test_it_runs_the_best_kernels_that_both_processors_can(tmp_path, built_on, run_on, chosen):
    shutil.copytree(ROOT / "docker", tmp_path / "docker")
    store = 'mkdir -p "$NUMBA_CACHE_DIR"; echo $NUMBA_CPU_NAME > "$NUMBA_CACHE_DIR/code"'
    script(tmp_path / "bin" / "python", store)
    script(tmp_path / "bin" / "streamsim", 'echo $NUMBA_CPU_NAME $(cat "$NUMBA_CACHE_DIR/code") $1')

    def run(name, supported):
        lines = (f"  {level}{' (supported, searched)' * (level in supported)}" for level in LEVELS)
        script(tmp_path / "bin" / "ld.so", "\n".join(f"echo '{line}'" for line in lines))
        environment = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "TMPDIR": tmp_path}
        return subprocess.check_output([tmp_path / "docker" / name, "watch"], env=environment)

    run("compile", built_on)
    assert run("streamsim", run_on).decode().split() == [chosen, chosen, "watch"]


@pytest.mark.slow
def test_the_build_can_run_every_kind_of_rule():
    built = runpy.run_path(str(ROOT / "docker" / "run_every_rule.py"))
    assert {rule.kind for rule in built["rules"]()} == set(KINDS.names())
    built["main"]()
