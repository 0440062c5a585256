"""The cache of machine code, tried on a copy of the kernels in a process of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.shared_data import ROOT

PROGRAM = """
import numpy as np
from streamsim.kernels.core.probe import probe
print(probe(1.0), sum(probe.stats.cache_hits.values()))
"""
PROBE = """
from streamsim.kernels.core.jit import kernel
from streamsim.kernels.core.part import part
@kernel
def probe(x):
    return part(x)
"""
PART = "from streamsim.kernels.core.jit import helper\n@helper\ndef part(x):\n    return x + {}\n"


@pytest.fixture
def kernels(tmp_path):
    folder = tmp_path / "streamsim" / "kernels" / "core"
    folder.mkdir(parents=True)
    for package in (folder, *folder.parents[:2]):
        (package / "__init__.py").touch()
    for name in ("jit.py", "linking.py"):
        shutil.copy(ROOT / "streamsim" / "kernels" / "core" / name, folder)
    (folder / "probe.py").write_text(PROBE)
    (folder / "part.py").write_text(PART.format(1))
    return folder


def run(kernels, program=PROGRAM, **variables):
    inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(
        command, cwd=kernels.parents[2], env=inherited | variables, text=True
    ).split()


@pytest.mark.slow
def test_a_changed_helper_is_not_served_from_the_cache(kernels):
    assert (run(kernels), run(kernels)) == (["2.0", "0"], ["2.0", "1"])
    (kernels / "part.py").write_text(PART.format(2))
    assert run(kernels) == ["3.0", "0"]


@pytest.mark.slow
def test_a_cached_kernel_runs_without_the_compiler(kernels):
    program = PROGRAM + "import sys; print('numba.np.linalg' in sys.modules)"
    assert [run(kernels, program)[1:] for _ in range(2)] == [["0", "True"], ["1", "False"]]


def test_kernels_run_where_no_cache_can_be_written(kernels):
    # A file where a folder is needed stops even root.
    blocker = kernels / "__pycache__"
    blocker.touch()
    assert run(kernels, HOME=str(blocker), XDG_CACHE_HOME=str(blocker)) == ["2.0", "0"]


@pytest.mark.slow
def test_two_processes_may_save_one_kernel_at_once(kernels):
    # Each reads the cache's index, and then dawdles until the other has had time to read it too.
    racing = """
import pathlib, sys, time
from numba.core.caching import IndexDataCacheFile as Files
from streamsim.kernels.core.probe import probe
save = Files._save_index
def slow_save(self, overloads):
    pathlib.Path(sys.argv[1]).touch()
    for _ in range(300):
        time.sleep(0.01 * (not all(pathlib.Path(name).exists() for name in ("1", "1.0"))))
    save(self, overloads)
Files._save_index = slow_save
probe(eval(sys.argv[1]))
"""
    folder = kernels.parents[2]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", "-c"]
    both = [
        subprocess.Popen([*command, racing, x], cwd=folder, env=variables) for x in ("1", "1.0")
    ]
    assert [process.wait() for process in both] == [0, 0]
    reading = """
from streamsim.kernels.core.probe import probe
print(probe(1), probe(1.0), sum(probe.stats.cache_hits.values()))
"""
    found = subprocess.check_output([*command, reading], cwd=folder, env=variables, text=True)
    assert found.split() == ["2", "2.0", "2"]


def test_a_helper_that_is_also_a_kernel_keeps_the_name_that_others_are_cached_by():
    from streamsim.kernels.profile import join

    assert join.sweep.__qualname__ == "sweep" != join.sweep_part.py_func.__qualname__
