"""The real Prometheus on loopback, backfilled with samples."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from tests.support.command_line import PATIENCE
from tests.support.live import program
from tools.broker import free_port


@contextmanager
def backfilled(folder, series, config, *flags):
    """Yield its address. `series` maps names, in Prometheus' notation, to values and times."""
    lines = [
        f"{name} {value} {moment:.4f}\n"
        for name, (values, times) in sorted(series.items())
        # promtool rounds down to milliseconds
        for value, moment in zip(values.tolist(), (times + 4e-4).tolist(), strict=True)
    ]
    (folder / "samples").write_text("".join(lines) + "# EOF\n")
    (folder / "config.yml").write_text(json.dumps(config))
    backfill = "tsdb create-blocks-from openmetrics --max-block-duration=1000h samples data"
    command = [program("prometheus", "promtool"), *backfill.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus", "prometheus"), f"--web.listen-address={address}", *flags]
    command += ["--config.file=config.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _is_ready(address):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield f"http://{address}"
        finally:
            process.kill()


def _is_ready(address):
    with suppress(OSError), urlopen(f"http://{address}/-/ready"):
        return True
    return False
