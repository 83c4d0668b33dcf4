"""Decodes a text file in any common encoding."""

from collections.abc import Callable

from flower_ls.domain.errors import InvalidInput

_MIN_CONFIDENCE = 0.25


def decode(data: bytes, warn: Callable[[str], None] = lambda _: None) -> str:
    """The text in `data`, without a byte order mark and with "\\n" as its only line end.

    `warn` is called if the encoding is an uncertain guess, as for a few words in a legacy code page.
    """
    import chardet

    detected = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["utf-7", "hz"],  # plain ASCII, such as a key, can be valid in these
        prefer_superset=True,
        max_bytes=len(data) + 1,
    )
    text = data.decode(detected["encoding"] or "utf-8", "replace")  # it has none for a log with colours
    if "\0" in text:
        raise InvalidInput("It is not text: it has a NUL byte. Save it as UTF-8.")
    if detected["confidence"] < _MIN_CONFIDENCE and not data.isascii():
        warn(f"is not UTF-8, and was read as {detected['encoding']}, which may be wrong. Save it as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
