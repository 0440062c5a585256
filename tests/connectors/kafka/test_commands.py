import json
import subprocess
import time
from collections import Counter

import pytest

import streamsim as ss
from streamsim.formats.tables.templates import read_sampled
from streamsim_connectors.files import load_series, read_points
from tests.support.command_line import COMMAND
from tests.support.kafka import rules_toml
from tools.broker import free_port

ECG, PVC = "examples/data/ecg.csv", "examples/data/pvc.csv"


def run(*arguments, status=0, **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    return done


async def test_rules_feed_serve_and_tail_on_the_ecg(group, tmp_path):
    config = tmp_path / "kafka.toml"
    config.write_text(rules_toml([], kafka=group.table))
    early = run("rules", "add", PVC, "--min-correlation", 0.95, "--config", config)
    assert f"no worker has used group {group.settings.group}" in early.stderr
    assert run("rules", "list", "--config", config).stdout == "pvc\tmatch\t*\tcontrol\n"
    began = time.monotonic()
    assert "36,000 points" in run("feed", ECG, "--config", config, "--speed", 150).stderr
    assert time.monotonic() - began > 2
    worker = group.spawn([])
    await group.caught_up()
    await worker.terminate()

    rule = ss.MatchRule("pvc", read_sampled(PVC).values, min_correlation=0.95)
    monitor = ss.Monitor([rule], shapes=True)
    expected = [
        json.loads(event.to_json())
        for chunk in read_points(ECG)
        for event in monitor.extend(chunk.series, chunk.values, chunk.times)
    ]
    lines = run("tail", "--config", config, "--no-follow").stdout.splitlines()
    assert len(lines) == 84
    assert list(map(json.loads, lines)) == expected

    refused = run("rules", "add", PVC, "--min-correlation", 2, "--config", config, status=2)
    assert "min_correlation" in refused.stderr
    assert "no worker" not in run("rules", "add", PVC, "--config", config).stderr
    run("rules", "remove", "pvc", "--config", config)
    assert run("rules", "list", "--config", config).stdout == ""


@pytest.mark.slow
def test_a_wrong_address_is_one_line():
    address = f"127.0.0.1:{free_port()}"
    for command in (["serve", "--input", "a"], ["tail"], ["feed", PVC, "--input", "a"]):
        done = run(*command, "--bootstrap", address, status=2)
        line = f"streamsim: cannot connect to Kafka at {address}: nothing is listening there\n"
        assert done.stderr == line


async def test_feed_writes_what_a_worker_with_a_format_takes(group, tmp_path):
    paths = {"series": "id", "time": "at", "value": "data.mv"}
    config, file = tmp_path / "kafka.toml", tmp_path / "ecg.jsonl"
    table = "".join(f'{key} = "{path}"\n' for key, path in paths.items())
    config.write_text(rules_toml([], kafka=group.table) + "\n[kafka.format]\n" + table)
    ecg = load_series(ECG)["value"]
    rows = zip(ecg.times.tolist(), ecg.values.tolist(), strict=True)
    file.write_text("\n".join(json.dumps({"id": 7, "at": t, "data": {"mv": v}}) for t, v in rows))
    run("rules", "add", PVC, "--min-correlation", 0.95, "--config", config)
    for source in (file, ECG):
        assert "36,000 points" in run("feed", source, "--config", config).stderr
    worker = subprocess.Popen([*COMMAND, "serve", config])
    try:
        await group.caught_up()
    finally:
        worker.terminate()
        worker.wait()
    lines = run("tail", "--config", config, "--no-follow").stdout.splitlines()
    assert Counter(json.loads(line)["series"] for line in lines) == {"7": 84, "value": 84}

    config.write_text(config.read_text() + '\n[monitor]\nstep = "1s"\n')
    refused = run("feed", ECG, "--time", "none", "--config", config, status=2)
    assert "every point needs a time" in refused.stderr
