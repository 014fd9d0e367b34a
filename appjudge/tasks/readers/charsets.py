"""Telling a text file's encoding from its bytes, where that can be done without a guess."""

import codecs
import re

WESTERN = "cp1252"

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LETTER = "[À-ÏÑ-ÖØ-Üß-ïñ-öø-üÿŒœ]"
_SIGN = "[¡¿¢£¥§©®™°±²µ¼½¾×÷ºª«»]"  # noqa: RUF001
_PUNCTUATION = "[\xa0\xad€·•…–—‘’´“”„]"  # noqa: RUF001
# Any bytes decode as Windows-1252, but those of another code page come out in these shapes.
_NOT_WESTERN = re.compile(
    rf"(?!{_LETTER}|{_SIGN}|{_PUNCTUATION})[^\0-\x7f]"
    rf"|[^\0-\x7f\xa0]{{4}}|{_LETTER}{{3}}|(?<![A-Za-z]){_LETTER}{{2}}(?![A-Za-z])|[A-Za-z]{_SIGN}[a-z]"
)


def encoding_of(data: bytes) -> str | None:
    """By the byte-order mark, else UTF-16 or UTF-8 if it is that, else Windows-1252 if it reads as such."""
    if marked := next((name for mark, name in _MARKS if data.startswith(mark)), None):
        return marked
    # In UTF-16, every other byte of the separators, digits and English words is zero.
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if abs(even - odd) > max(len(data[:400]) / 8, 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)  # A file that was cut off may end within a character.
    except UnicodeDecodeError:
        is_mixed = not data.decode("utf-8", "ignore").isascii()
        return None if is_mixed or _NOT_WESTERN.search(data.decode(WESTERN, "replace")) else WESTERN
    return "utf-8" if data.isascii() or data[-1] < 0xC0 or not data[:-1].isascii() else WESTERN
