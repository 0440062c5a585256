"""What each release stored must open whole, and go on as an unbroken run would.

Novelty is the exception: the detector of 0.1.0 is gone, and today's learns from its samples.
A release's folder never changes. `make/` writes one for a new release.
"""

import gzip
import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def each_stored(argument, pattern):
    """Run a test for each path that fits the pattern, in every release's folder."""
    paths = sorted(HERE.glob(f"[0-9]*/{pattern}"))
    assert paths, pattern
    return pytest.mark.parametrize(argument, paths, ids=lambda path: str(path.relative_to(HERE)))


def unpacked(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def copy_unpacked(source, target):
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        (target / path.name.removesuffix(".gz")).write_bytes(unpacked(path))


def is_novelty(line):
    return json.loads(line)["kind"] in ("novelty", "resolved")


def without_novelty(lines):
    return [line for line in lines if not is_novelty(line)]


def stored_events(folder):
    return (folder / "events.jsonl").read_bytes().splitlines()
