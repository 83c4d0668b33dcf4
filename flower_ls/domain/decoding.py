"""Turns a text file, however its editor saved it, into a string."""

from charset_normalizer import from_bytes

from flower_ls.domain.errors import InvalidInput

# A short file fits many code pages equally well, so the choice is kept to those that editors offer first.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]


def decode(data: bytes) -> str:
    """The text in `data`, without a byte order mark and with "\\n" as its only line end."""
    text = _as_utf8(data)
    if text is None:
        match = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        if match is None or "\0" in (text := str(match)):
            raise InvalidInput(
                "It has a NUL byte, or is not UTF-8, UTF-16, GB18030 or Windows-1252 text. Save it as UTF-8."
            )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _as_utf8(data: bytes) -> str | None:
    try:
        # UTF-16 without a byte order mark can be valid UTF-8; its zero bytes give it away.
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None
