"""State files of `watch`, each with inputs that may come next and the events that they give."""

import json
import re
import shutil
import signal
import tempfile
import urllib.request
from pathlib import Path

from tests.stored.make.inputs import (
    DEFAULTS,
    EPOCH,
    FEW,
    SAW,
    SWING,
    incidents,
    rule,
    signals,
    toml,
)
from tests.stored.make.running import started, store, streamsim, wait_for

CUT, END = 1042, 1600
WATCH = ["--rules", "rules.toml", "--state", "state"]
LONG = "time,series,value\n"


def long_rows(series, start=0, stop=END):
    return [
        f"{EPOCH + at},{name},{values[at]}\n"
        for at in range(start, stop)
        for name, values in series.items()
    ]


def watch(folder, text, *options, pipe=False):
    (folder / "input.csv").write_text(text)
    return streamsim(folder, "watch", "-" if pipe else "input.csv", *options, stdin=text.encode())


def watch_and_add(folder, text, name, template, series):
    """Watch with the live page, and then send it what its form for a new rule sends."""
    (folder / "input.csv").write_text(text)
    with started(folder, "watch", "input.csv", *WATCH, "--ui", "--listen", "0") as process:
        page = wait_for(lambda: re.search(r"page is at (\S+)\n", (folder / "err").read_text()))[1]
        wait_for(lambda: " points, " in (folder / "err").read_text())
        form = {"name": name, "values": template.tolist(), "length": len(template)}
        body = json.dumps(form | {"series": series, "min_correlation": 0.93}).encode()
        headers = {"Content-Type": "application/json", "Origin": page.rstrip("/")}
        request = urllib.request.Request(page + "api/rules/add", body, headers)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
        process.send_signal(signal.SIGINT)
        process.wait()
    return (folder / "out").read_bytes()


def keep(place, folder, printed, unbroken, inputs, pipe=False):
    """Store the state in `folder`, once each of `inputs` has been seen to complete the run."""
    assert unbroken.startswith(printed)
    events = unbroken.removeprefix(printed)
    assert events
    for name, text in inputs.items():
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(folder, copy, dirs_exist_ok=True)
            assert watch(Path(copy), text, *WATCH, "--flush", pipe=pipe) == events, (place, name)
        store(place / f"{name}.{'pipe' if pipe else 'file'}.csv.gz", text)
    store(place / "state.gz", (folder / "state").read_bytes())
    store(place / "events.jsonl", events)
    for path in folder.glob("*.toml"):
        shutil.copy(path, place)


def cut_short(place, folder, rules, header, rows, cut, pipe=False):
    """A file's last line has no line end, so the state keeps it back."""
    store(folder / "rules.toml", rules)
    first, whole = header + "".join(rows[:cut]), header + "".join(rows)
    printed = watch(folder, first if pipe else first.rstrip(), *WATCH, pipe=pipe)
    unbroken = watch(folder, whole, "--rules", "rules.toml", pipe=pipe)
    inputs = {"next": header + "".join(rows[cut:]), "grown": whole}
    if header.startswith("time"):
        inputs["overlapping"] = header + "".join(rows[cut - 300 :])
    keep(place, folder, printed, unbroken, inputs, pipe)


def timed(place, folder):
    cut_short(place, folder, toml(DEFAULTS[:-1] + FEW[2:]), LONG, long_rows(signals(END)), 3 * CUT)


def untimed(place, folder):
    rows = [f"{pump},{fan}\n" for pump, fan in zip(*signals(END, "ab").values(), strict=True)]
    cut_short(place, folder, toml(FEW), "pump,fan\n", rows, CUT)


def grid(place, folder):
    rules = toml(FEW, monitor={"step": "1s", "lateness": "2s"})
    cut_short(place, folder, rules, LONG, long_rows(signals(END, "ab")), 2 * CUT + 5)


def wild_time(place, folder):
    """One wild time has been seen for what it is, and another is the last line of a pipe."""
    rows = long_rows(signals(END, ["pump"]))
    for at in (CUT - 100, CUT - 1):
        rows[at] = rows[at].replace(str(EPOCH + at), str(EPOCH + at + 10**7))
    cut_short(place, folder, toml(FEW), LONG, rows, CUT, pipe=True)


def novelty(place, folder):
    rows = long_rows({"pump": incidents(3, 2000, [900, 1400, 1700])}, 0, 2000)
    cut_short(place, folder, toml([rule("odd", "novelty")]), LONG, rows, 1200)


def page_rules(place, folder):
    """One added rule holds a match, and the other has seen no point.

    Each is for a series that begins after it was added, so an unbroken run can start with both.
    """
    series = signals(END, ["fan", "pump-1", "pump-2", "pump-3", "pump-4"])
    parts = [
        "".join(long_rows({name: series[name] for name in names}, start, stop))
        for names, start, stop in (
            (["fan"], 0, 500),
            (["fan", "pump-3"], 500, CUT),
            (["fan", "pump-3", "pump-4"], CUT, END),
        )
    ]
    store(folder / "rules.toml", toml(FEW[:1]))
    printed = watch_and_add(folder, LONG + parts[0], "swing/again-1", SWING[4:], "pump-*")
    printed += watch_and_add(folder, LONG + parts[1], 'the "saw" in Süd', SAW, "pump-4")
    store(folder / "all", toml(FEW[:1]) + (folder / "state.rules.toml").read_text())
    unbroken = watch(folder, LONG + "".join(parts), "--rules", "all")
    keep(place, folder, printed, unbroken, {"next": LONG + parts[2]})


def make(folder):
    for case in (timed, untimed, grid, page_rules, wild_time, novelty):
        with tempfile.TemporaryDirectory() as scratch:
            case(folder / case.__name__.replace("_", "-"), Path(scratch))
