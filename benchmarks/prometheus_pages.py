"""Count novelty pages on a real Prometheus and node exporter, beside another checkout's.

    python -m benchmarks.prometheus_pages RECORDING.npz OTHER_CHECKOUT

If RECORDING.npz is not there, this first records it, which takes half an hour. Prometheus scrapes
itself and a node exporter every second, on loopback, and near the end a busy loop runs on each core
for a minute. The loops are niced, so that they show in the CPU time of that mode even on a machine
that has other work. Both programs must be on the PATH, under Debian's names.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np

from tools.broker import free_port

SECONDS, HOG_FROM, HOG_SECONDS = 1800, 1560, 60
HOG = [sys.executable, "-c", "import os\nos.nice(1)\nwhile True: pass"]


@contextmanager
def running(*command: str) -> Iterator[None]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def record(path: Path) -> None:
    """Save each series' times and values under its labels, and when the busy loops began."""
    server, exporter = (f"127.0.0.1:{free_port()}" for _ in range(2))
    jobs = [
        {"job_name": job, "static_configs": [{"targets": [at]}]}
        for job, at in [("self", server), ("node", exporter)]
    ]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        config = Path(folder, "prometheus.yml")
        config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}))
        stack.enter_context(
            running(
                "prometheus-node-exporter",
                f"--web.listen-address={exporter}",
                "--no-collector.systemd",
            )
        )
        options = (
            f"--config.file={config}",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address={server}",
        )
        stack.enter_context(running("prometheus", *options))
        time.sleep(HOG_FROM)
        hog_start = time.time()
        with ExitStack() as hogs:
            for _ in range(os.cpu_count() or 1):
                hogs.enter_context(running(*HOG))
            time.sleep(HOG_SECONDS)
        time.sleep(SECONDS - HOG_FROM - HOG_SECONDS)
        query = urlencode({"query": f'{{job=~".+"}}[{SECONDS}s]'})
        with build_opener(ProxyHandler({})).open(f"http://{server}/api/v1/query?{query}") as reply:
            found = json.load(reply)["data"]["result"]
    series = {json.dumps(one["metric"]): np.array(one["values"], float) for one in found}
    np.savez_compressed(path, hog_start=hog_start, **series)


def replay(path: Path) -> None:
    """Print the pages of whichever streamsim is imported."""
    import streamsim as ss

    recording = dict(np.load(path))
    hog_start, pages, on_hog = float(recording.pop("hog_start")), 0, []
    for name, series in recording.items():
        events = ss.Monitor([ss.NoveltyRule("odd")]).extend(name, series[:, 1], series[:, 0])
        times = [event.end_time - hog_start for event in events if event.kind == "novelty"]
        pages += len(times)
        labels = json.loads(name)
        if labels["__name__"] == "node_cpu_seconds_total" and labels["mode"] == "nice":
            on_hog += [time for time in times if 0 <= time <= HOG_SECONDS]
    hog = f"paged after {min(on_hog):.0f} s" if on_hog else "did not page"
    print(
        f"{Path(ss.__file__).parents[1]}: {pages} pages on {len(recording)} series; the hog {hog}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording", type=Path)
    parser.add_argument("other_checkout", type=Path)
    options = parser.parse_args()
    recording = options.recording.resolve().with_suffix(".npz")
    if not recording.exists():
        record(recording)
    code = f"import runpy; runpy.run_path({__file__!r})['replay']({str(recording)!r})"
    for checkout in Path(__file__).parents[1], options.other_checkout:
        with tempfile.TemporaryDirectory() as cache:  # leaves the checkout as it is
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-Bc", code], cwd=checkout, env=env, check=True)


if __name__ == "__main__":
    main()
