"""Language codes in subtitles' file names, and the legacy character sets that subtitles come in."""

import codecs
from contextlib import suppress
from typing import NamedTuple

import charset_normalizer


class Language(NamedTuple):
    code: str
    """Its ISO 639-2/B code, which containers take."""
    charset: str
    """The code page that Windows used for it."""


# For each code page, its languages: first the ISO 639-2/B code, then the other codes in use.
_BY_CHARSET = {
    "cp1252": "eng/en fre/fr/fra ger/de/deu spa/es ita/it por/pt dut/nl/nld swe/sv dan/da nor/no/nb fin/fi "
    "ice/is/isl cat/ca ind/id",
    "cp1250": "pol/pl cze/cs/ces slo/sk/slk hun/hu rum/ro/ron hrv/hr slv/sl",
    "cp1251": "rus/ru ukr/uk bul/bg mac/mk/mkd",
    "cp1253": "gre/el/ell",
    "cp1254": "tur/tr",
    "cp1255": "heb/he",
    "cp1256": "ara/ar per/fa/fas",
    "cp1257": "est/et lav/lv lit/lt",
    "cp1258": "vie/vi",
    "cp874": "tha/th",
    "cp932": "jpn/ja",
    "cp949": "kor/ko",
    "gb18030": "chi/zh/zho",
}
LANGUAGES = {
    code: Language(codes[:3], charset)
    for charset, languages in _BY_CHARSET.items()
    for codes in languages.split()
    for code in codes.split("/")
}
_LIKELY_CHARSETS = [*_BY_CHARSET, "big5", "koi8_r"]
_FEWEST_BYTES_TO_JUDGE = 40


def language_in_name(stem: str) -> str | None:
    """The language in a name such as `film.en` or `film.fra.forced`."""
    codes = (word.partition("-")[0] for word in stem.lower().split(".")[1:][-2:])
    return next((LANGUAGES[code].code for code in codes if code in LANGUAGES), None)


def is_utf8(text: bytes) -> bool:
    return text.decode(errors="ignore").encode() == text


def guess_charset(text: bytes, language: str | None) -> str:
    """The character set of text that is not UTF-8."""
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # English is Matroska's default, and Chinese has two code pages, so neither label settles it.
    if language in LANGUAGES and LANGUAGES[language].code not in ("eng", "chi"):
        with suppress(UnicodeDecodeError):
            text.decode(LANGUAGES[language].charset)
            return LANGUAGES[language].charset
    words = [word for word in text.split() if not word.isascii()]
    beyond_ascii = sum(byte > 127 for word in words for byte in word)
    is_latin = beyond_ascii < sum(map(len, words)) * 0.6
    if is_latin and beyond_ascii < _FEWEST_BYTES_TO_JUDGE:
        return "cp1252"
    lines = b"\n".join(line for line in text.splitlines() if not line.isascii())
    best = charset_normalizer.from_bytes(lines, cp_isolation=_LIKELY_CHARSETS).best()
    return "cp1252" if best is None or "cp1252" in best.could_be_from_charset else best.encoding


def as_utf8(text: bytes, charset: str | None) -> bytes:
    """Text that is UTF-8 already is kept, since a track may mix the two."""
    return text if not charset or is_utf8(text) else text.decode(charset, errors="replace").encode()
