"""The legacy character sets that subtitles come in."""

import codecs
import json
from contextlib import suppress

import charset_normalizer

from upreel.languages import language_code

# The code pages that Windows used. English is Matroska's default and Chinese has two, so neither settles it.
_BY_CHARSET = {
    "cp1252": "fre ger spa ita por dut swe dan nor fin ice cat ind",
    "cp1250": "pol cze slo hun rum hrv slv",
    "cp1251": "rus ukr bul mac",
    "cp1253": "gre",
    "cp1254": "tur",
    "cp1255": "heb",
    "cp1256": "ara per",
    "cp1257": "est lav lit",
    "cp1258": "vie",
    "cp874": "tha",
    "cp932": "jpn",
    "cp949": "kor",
}
_CHARSETS = {language: charset for charset, each in _BY_CHARSET.items() for language in each.split()}
_LIKELY_CHARSETS = [*_BY_CHARSET, "gb18030", "big5", "koi8_r"]
_FEWEST_BYTES_TO_JUDGE = 40
_MOST_VALID_BY_CHANCE = 0.1


def is_utf8(text: bytes) -> bool:
    return text.decode(errors="ignore").encode() == text


def guess_charset(text: bytes, language: str | None) -> str:
    """It is "utf-8" if much of the text is, since programs add lines to each other's files."""
    if not (unicode := json.detect_encoding(text)).startswith("utf-8"):
        return unicode
    if _is_partly_utf8(text):
        return "utf-8"
    if charset := _CHARSETS.get(language_code(language or "")):
        with suppress(UnicodeDecodeError):
            text.decode(charset)
            return charset
    # A byte that stands alone is a sign, such as ©, as often as a word.
    words = b"".join(word for word in text.split() if len(word) > 1 and not word.isascii())
    is_latin = _beyond_ascii(words) <= len(words) * 0.6
    if is_latin and _beyond_ascii(words) < _FEWEST_BYTES_TO_JUDGE:
        return "cp1252"
    lines = b"\n".join(line for line in text.splitlines() if not line.isascii())
    best = charset_normalizer.from_bytes(lines, cp_isolation=_LIKELY_CHARSETS).best()
    return "cp1252" if best is None or "cp1252" in best.could_be_from_charset else best.encoding


def as_utf8(text: bytes, charset: str) -> bytes:
    """Without NULs, at which FFmpeg would stop reading."""
    return text.removeprefix(codecs.BOM_UTF8).decode(charset, "stray").encode().replace(b"\0", b"")


def _read_stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("stray", _read_stray_bytes)


def _is_partly_utf8(text: bytes) -> bool:
    """Most of it is valid, or more of its lines are than a legacy text's would be by chance."""
    valid_lines = b"".join(line for line in text.splitlines() if is_utf8(line))
    valid, whole = _beyond_ascii(text.decode(errors="ignore").encode()), _beyond_ascii(text)
    return 3 * valid >= 2 * whole or _beyond_ascii(valid_lines) > whole * _MOST_VALID_BY_CHANCE


def _beyond_ascii(text: bytes) -> int:
    return len(text) - len(text.decode("ascii", errors="ignore"))
