"""The options that say how `cluster` and `symbols` spell SAX words."""

from typing import Annotated

from streamsim_connectors.cli.option_groups import option

Window = Annotated[
    int | None,
    option("--window", "POINTS", "Points in a word. Default: twice the root of the length."),
]
WordLength = Annotated[int | None, option("--word-length", "N", "Letters in a word. Default: 6.")]
Alphabet = Annotated[int | None, option("--alphabet", "N", "Different letters. Default: 4.")]


def spelling_settings(
    length: int, window: int | None, word_length: int | None, alphabet: int | None
) -> tuple[int, int, int]:
    """Fill in the defaults for series of about this length."""
    from streamsim.online.sax.spelling import default_window

    if word_length is None:
        word_length = min(6, max(length if window is None else window, 1))
    if window is None:
        window = default_window(length, word_length)
    return window, word_length, 4 if alphabet is None else alphabet
