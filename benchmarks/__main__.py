"""Run every suite in `benchmarks/suites`, or those named, and print Markdown tables.

A suite is a module whose `run()` yields rows. The exit status is 1 if any row is short.
"""

import argparse
import importlib
import os
import pkgutil
import sys
from pathlib import Path

# Read when numba, numpy and OpenBLAS are first imported, here and in child processes.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sse4.2",
    "NUMBA_CACHE_DIR": str(Path(__file__).parents[1] / "build" / "avx2-kernels"),
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help="all of them, if none is named")
    parser.add_argument("--avx2", action="store_true", help="use no AVX-512 instructions")
    options = parser.parse_args()
    if options.avx2:
        os.environ.update(AVX2)
    for pool in ("NUMBA", "OMP", "OPENBLAS", "MKL"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    found = [suite.name for suite in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])]
    short = False
    for name in options.suites or found:
        print(f"\n## {name}\n\n| Work | streamsim | Peer | Ratio | Target |\n|---|---|---|---|---|")
        for row in importlib.import_module(f"benchmarks.suites.{name}").run():
            print(row, flush=True)
            short |= row.short
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
