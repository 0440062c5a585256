"""Tokens and headers reach the receiver, and nowhere else."""

import pytest

from streamsim import InputError
from tests.connectors.alerts.test_watch_alerts import PULSE, rules_file
from tests.support.kafka import until
from tests.support.live import alert_toml, destination


async def test_they_are_sent_renewed_and_kept_secret(tmp_path, receiver, commands):
    (token := tmp_path / "token").write_text("hush-old\n")
    headers = 'headers = { X-Team = "hush-team" }\nheaders_env = { X-Api-Key = "GATEWAY_KEY" }\n'
    rules = rules_file(tmp_path, alert_toml(receiver.url, token_file="token") + headers)
    receiver.usual = 401
    watch = commands("watch", "-", "--rules", rules, GATEWAY_KEY="hush-key")
    await watch.send("pump", PULSE)
    sent = (await until(lambda: receiver.requests))[0].headers
    wanted = {"authorization": "Bearer hush-old", "x-team": "hush-team", "x-api-key": "hush-key"}
    assert wanted.items() <= {name.lower(): value for name, value in sent.items()}.items()

    token.unlink()
    await watch.says("cannot read `token_file`")
    receiver.usual = 422
    token.write_text("hush-new")
    assert await watch.status() == 1
    assert "Bearer hush-new" in receiver.requests[-1].headers.values()
    [letters] = (tmp_path / "home").rglob("dead-letters.jsonl")
    kept = b"".join(path.read_bytes() for path in letters.parent.iterdir())
    assert "hush" not in watch.errors + kept.decode("latin-1") + str(watch.lines)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"token": "hush\r\nX-Other: 1"}, "one line of ASCII"),
        ({"token": "hush", "token_env": "A"}, "exactly one"),
        ({"token": " "}, "empty"),
        ({"token_env": "hush-typed-here"}, "not set"),
        ({"token": "hush", "headers": {"Authorization": "hush"}}, "twice"),
        ({"headers": {"Authorization: hush": "a"}}, "unusable name"),
        ({"headers": ["Authorization: hush"]}, "Expected `object`"),
        ({"headers": {"Webhook-Signature": "hush"}}, "set by streamsim"),
        ({"url": "http://ann:hush@localhost", "token": "hush"}, "has a login"),
    ],
)
def test_mistakes_are_named_and_quote_no_secret(entries, cause):
    with pytest.raises(InputError, match=cause) as caught:
        destination(**{"url": "http://localhost"} | entries)
    assert "hush" not in str(caught.value)


def test_a_destination_does_not_show_them():
    assert "hush" not in repr(destination("http://localhost", token="hush", headers={"A": "hush"}))
