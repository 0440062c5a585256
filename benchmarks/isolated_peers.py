"""Times aeon and claspy, which cap numba and so each run in an environment of their own.

`run` makes that environment in the user's cache folder when it is first needed, and starts this
file in it.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np

REQUIREMENTS = {"mass": "aeon==1.3.0", "index": "aeon==1.3.0", "regimes": "claspy==0.2.8"}


def interpreter(requirement: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = cache / "streamsim" / requirement.replace("==", "-")
    python, ready = home / "bin" / "python", home / "ready"
    if not (python.exists() and ready.exists()):
        print(f"Installing {requirement} in {home}", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", requirement], check=True)
        ready.touch()
    return python


def run(job: str, **arrays: object) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "arrays.npz"
        np.savez(path, **arrays)
        python = interpreter(REQUIREMENTS[job])
        subprocess.run([python, "-I", "-W", "ignore", __file__, job, path], check=True)
        return dict(np.load(path))


def _timed(job):
    began = time.process_time()
    result = job()
    return time.process_time() - began, result


def mass(series, query, k):
    from aeon.similarity_search.series import MassSNN

    def search(normalize):
        return MassSNN(len(query), normalize).fit(series[None]).predict(query[None], k=int(k))[0]

    seconds, starts = [], []
    for normalize in (False, True):
        starts.append(search(normalize))
        seconds.append(
            statistics.median(_timed(lambda n=normalize: search(n))[0] for _ in range(3))
        )
    return {"seconds": seconds, "starts": starts}


def index(cases, queries, k, seeds):
    from aeon.similarity_search.collection import RandomProjectionIndexANN

    RandomProjectionIndexANN().fit(cases[:100]).predict(queries[:1], k=int(k))
    builds, searches, found = [], [], []
    for seed in seeds:
        estimator = RandomProjectionIndexANN(random_state=int(seed))
        builds.append(_timed(lambda e=estimator: e.fit(cases))[0])
        seconds, (indexes, _) = _timed(lambda e=estimator: e.predict(queries, k=int(k)))
        searches.append(seconds)
        found.append(indexes)
    return {"build": np.median(builds), "query": np.median(searches), "found": found}


def regimes(series, history):
    """Time the points after the history has filled, and the kernels have been compiled."""
    from claspy.streaming.segmentation import StreamingClaSPSegmentation

    stream = StreamingClaSPSegmentation(n_timepoints=int(history))
    warm_up, timed = np.split(series, [history + 500])
    for value in warm_up:
        stream.update(value)
    return {"seconds": _timed(lambda: [stream.update(value) for value in timed])[0] / len(timed)}


if __name__ == "__main__":
    np.savez(sys.argv[2], **globals()[sys.argv[1]](**np.load(sys.argv[2])))
