"""Text as a reader takes it: lower-case ASCII, whatever alphabet, style or invisible characters disguise it."""

import re

from anyascii import anyascii

# Cyrillic and Greek letters that pass for Latin ones. anyascii would go by their sound.
_LOOKALIKES = str.maketrans("авекмнорстухіјѕԁαβεικνορτυχ", "abekmhopctyxijsdabeikvoptux")
# anyascii would spell out their names. The gap in the range holds circled digits.
_EMOJI = re.compile("[\U0001f300-\U0001faff\u2600-\u2775\u2794-\u27bf\u2b00-\u2bff]")
_DOTTED_OUT = re.compile(r"(?<![a-z0-9])(?:[a-z][.*_-]){3,}[a-z](?![a-z0-9])")
_SPACED_OUT = re.compile(r"(?<!\S)(?:\S ){3,}\S(?!\S)")


def plain(text: str) -> str:
    text = text.lower()
    if not text.isascii():
        text = anyascii(_EMOJI.sub(" ", text).translate(_LOOKALIKES)).lower()
    return " ".join(text.split())


def closed_up(plain_text: str) -> str:
    """`s n a p` and `s.n.a.p` become `snap`."""
    plain_text = _DOTTED_OUT.sub(lambda run: run[0][::2], plain_text)
    return _SPACED_OUT.sub(lambda run: run[0].replace(" ", ""), plain_text)
