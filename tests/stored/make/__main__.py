import argparse
from pathlib import Path

from tests.stored.make import kafka, outboxes, snapshots, states

PARTS = {"snapshots": snapshots, "states": states, "outboxes": outboxes, "kafka": kafka}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.stored.make")
    parser.add_argument("release", type=Path, help="a new folder, named after the release")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    arguments = parser.parse_args()
    for part in arguments.only:
        folder = arguments.release.resolve() / part
        folder.mkdir(parents=True)  # what is stored is never replaced
        PARTS[part].make(folder)
