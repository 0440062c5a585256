import hashlib
import json

from tests.stored import copy_unpacked, each_stored, stored_events, unpacked
from tests.support.live import alert_toml


def by_id(events):
    return sorted(events, key=lambda event: event["id"])


@each_stored("folder", "outboxes/*")
async def test_the_next_run_sends_what_an_outbox_still_owes(folder, commands, receiver, tmp_path):
    rules = tmp_path / "rules.toml"
    alerts = [alert_toml(receiver.url, name=name) for name in ("working", "down", "refusing")]
    rules.write_text('[[rule]]\nname = "a"\ntemplate = [1, 3, 2]\nkind = "match"' + "".join(alerts))
    # An outbox is found by the path of its rules file, so that too must never change.
    digest = hashlib.sha256(bytes(rules)).hexdigest()[:12]
    outbox = tmp_path / "home" / "streamsim" / f"outbox-{digest}"
    copy_unpacked(folder / "outbox", outbox)

    for _ in range(2):  # the second run has nothing left to send
        watch = commands("watch", "-", "--rules", rules)
        await watch.send("a", [0])
        assert await watch.status() == 0, watch.errors
        sent = [event for message in receiver.accepted for event in message["events"]]
        assert by_id(sent) == by_id(map(json.loads, stored_events(folder)))
    letters = unpacked(folder / "outbox" / "dead-letters.jsonl.gz")
    assert (outbox / "dead-letters.jsonl").read_bytes() == letters


@each_stored("folder", "outboxes/*")
async def test_its_dead_letters_can_be_resent(folder, commands, receiver, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text("".join(alert_toml(receiver.url, name=name) for name in ("down", "refusing")))
    copy_unpacked(folder / "outbox", tmp_path / "outbox")
    letters = unpacked(folder / "outbox" / "dead-letters.jsonl.gz").splitlines()
    resend = commands("resend", "alerts", rules, "--outbox", tmp_path / "outbox")
    assert await resend.status() == 0, resend.errors
    owed = [*map(json.loads, stored_events(folder)), *(json.loads(x)["event"] for x in letters)]
    assert sorted(receiver.ids) == sorted(event["id"] for event in owed)
