from pathlib import Path

import pytest

from streamsim_connectors.kafka.settings import KafkaSettings, merge_settings

OAUTH = {"mechanism": "OAUTHBEARER"}


def test_arguments_beat_the_environment_which_beats_the_file(monkeypatch):
    monkeypatch.setenv("STREAMSIM_KAFKA_GROUP", "environment")
    monkeypatch.setenv("STREAMSIM_KAFKA_INPUT", "environment")
    monkeypatch.setenv("STREAMSIM_KAFKA_IDLE_FLUSH", "5")
    table = {"bootstrap": "file:1", "group": "file", "input": "file"}
    settings = merge_settings(table, input="argument", bootstrap=None)
    assert (settings.bootstrap, settings.group, settings.input) == (
        "file:1",
        "environment",
        "argument",
    )
    assert (settings.idle_flush, settings.output) == (5.0, "environment-events")


def test_formats():
    assert merge_settings({"format": "telegraf"}).format == "telegraf"
    assert merge_settings({"format": {"value": "a.b"}}).format == {"value": "a.b"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"bootstap": "a:1"}, "bootstap"),
        ({"password": "hunter2"}, "takes no password"),
        ({"bootstrap": "kafka://ann:hunter2@a:1"}, "HOST:PORT"),
        ({"input": "a", "output": "a"}, "two jobs"),
        ({"input": "a b"}, "letters, digits"),
        ({"mechanism": "MD5"}, "mechanism"),
        ({"token_file": "token"}, "need mechanism"),
        (OAUTH, "exactly one of `token_file`"),
        (OAUTH | {"token_url": "http://login.example.com/hunter2"}, "https"),
        (OAUTH | {"token_url": "https://login.example.com"}, "`username`"),
        (OAUTH | {"token_file": "token", "extensions": {"a": "\x01"}}, "extension"),
        ({"idle_flush": -1}, "idle_flush"),
        ({"format": {"value": "a", "fields": "b"}}, "exactly one"),
        ({"format": "thrift"}, "one of json, paths, telegraf"),
        ({"format": {"valeu": "a"}}, "valeu"),
        ([{}], r"write \[kafka\]"),
    ],
)
def test_mistakes_are_named_and_quote_no_secret(table, message):
    with pytest.raises(ValueError, match=message) as caught:
        merge_settings(table)
    assert "hunter2" not in str(caught.value)


def test_a_password_travels_under_tls_unless_told_otherwise():
    assert KafkaSettings(username="ann").tls
    assert not KafkaSettings(username="ann", tls=False).tls
    assert not KafkaSettings().tls


def test_the_password_comes_from_the_environment_or_a_file(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="STREAMSIM_KAFKA_PASSWORD"):
        KafkaSettings(username="ann").read_password()
    Path(tmp_path, "secret").write_bytes(b"\xef\xbb\xbfhunter 2\r\n")
    settings = merge_settings({"username": "ann", "password_file": "secret"}, tmp_path)
    assert settings.read_password() == "hunter 2"
    monkeypatch.setenv("STREAMSIM_KAFKA_PASSWORD", "swordfish")
    assert settings.read_password() == "swordfish"
    assert "swordfish" not in repr(settings)
