"""--time-format gives the answers of `datetime.strptime`, whichever library does the work."""

import random
from datetime import UTC, datetime, timedelta, timezone

import pyarrow as pa
import pytest

from streamsim.formats.tables import formats
from streamsim.formats.tables.errors import BadCell

FAST = [
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%y %I:%M %p",
    "%y%m%d%H%M",
    "%Y%m%d_%H%M%S.%f",
    "%d.%m.%Y %H:%M:%S:%f",
    "%d%b%Y:%H:%M:%S %z",
    "%Y-%m-%d %Hh%M",
    "%d-%m-%Y %I",
    "%Y-%m-%d %H %p",
]
SLOW = ["%Y.%j", "%H:%M", "%d %B %Y", "%Y-%m-%d %f %H", "%Y-%m-%d %%z"]


def texts_in(pattern, rng):
    for _ in range(300):
        zone = timezone(timedelta(minutes=30 * rng.randrange(-22, 23)))
        yield datetime.fromtimestamp(rng.uniform(0, 4e9), zone).strftime(pattern)


def mistyped(text, rng):
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", " ", *"0123369", "31", "60"]) + text[at + 1 :]
    return text


def oracle(text, pattern):
    moment = datetime.strptime(text.strip(), pattern)
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return since // timedelta(microseconds=1), moment.tzinfo is not None


def parsed(texts, pattern):
    return list(zip(*formats.parse_formatted(pa.array(texts), pattern), strict=True))


@pytest.mark.parametrize("pattern", FAST + SLOW)
def test_the_answers_are_pythons(pattern):
    rng, good = random.Random(0), {}
    for text in texts_in(pattern, rng):
        text = mistyped(text, rng)
        try:
            good[text] = oracle(text, pattern)
        except ValueError:
            with pytest.raises(BadCell, match="does not fit"):
                parsed([text], pattern)
        else:
            assert parsed([text], pattern) == [good[text]], text
    assert parsed(list(good), pattern) == list(good.values())


@pytest.mark.parametrize("text", ["30/02/2024", "31/04/2024", "29/02/2023", "01/02/24"])
def test_a_date_that_does_not_fit_is_not_bent(text):
    with pytest.raises(BadCell) as fault:
        parsed(["01/03/2024", text], "%d/%m/%Y")
    assert fault.value.row == 1


@pytest.mark.parametrize("pattern", FAST)
def test_usual_formats_need_no_python_call_for_each_row(pattern, monkeypatch):
    texts = list(texts_in(pattern, random.Random(0)))
    texts = [text for text in texts if datetime.strptime(text, pattern).day < 29]
    monkeypatch.delattr(formats, "datetime")
    assert parsed(texts, pattern) == [oracle(text, pattern) for text in texts]
