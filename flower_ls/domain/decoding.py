"""Turns a text file, however its editor saved it, into a string."""

import re

from charset_normalizer import from_bytes

from flower_ls.domain.errors import InvalidInput

# A short file fits many code pages equally well, so the choice is kept to those that editors offer first.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp950", "cp932", "cp1252"]
# As Shift-JIS it is half-width katakana, and as Windows-1252 a run of accents and symbols.
_MISREAD_CHINESE = re.compile(r"[\uff61-\uff9f]|[\xa1-\xff]{3}")


def decode(data: bytes) -> str:
    """The text in `data`, without a byte order mark and with "\\n" as its only line end."""
    # UTF-16 without a byte order mark can be valid UTF-8; its zero bytes give it away.
    text = None if b"\0" in data else _strictly(data, "utf-8")
    if text is None:
        text = _detected(data)
    if text is None or "\0" in text:
        raise InvalidInput(
            "It has a NUL byte, or is not UTF-8, UTF-16, GB18030, Big5, Shift-JIS or Windows-1252 text. "
            "Save it as UTF-8."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _detected(data: bytes) -> str | None:
    """The detector's choice, but for the ties that a few Chinese words in a page of ASCII leave open."""
    matches = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    best = min(matches, key=lambda match: bool(_MISREAD_CHINESE.search(str(match))), default=None)
    if best is None:
        return None
    # A word of GB2312 is valid Big5 too, but seldom the other way round.
    return (_strictly(data, "gb2312") if best.encoding == "cp950" else None) or str(best)


def _strictly(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None
