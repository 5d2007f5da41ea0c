"""Dates as people and cameras write them, kept in ISO 8601 as far as they are known."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

EVENT_GAP = timedelta(hours=3)
"""A pause of this long between two recordings begins a new event."""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_YEAR, _MONTH = r"(?P<year>(19|20)\d\d)", rf"(?P<month>{'|'.join(f'{m}|{m[:3]}' for m in _MONTHS)})"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th)?"
_CLOCK = r"(?P<time>([01]\d|2[0-3])([:._-]?[0-5]\d){1,2})(\.\d+|\d{3})?"
_TIME = rf"((T|[ _-]| at ){_CLOCK}(?P<zone>Z|[+-]\d\d:?\d\d)?)?"
_FORMS = [
    re.compile(rf"(?<![^\W_]){form}(?![^\W_])", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-_.:/ ](?P<month>\d\d?)[-_.:/ ]{_DAY}{_TIME}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d){_TIME}",
        # Which number is the month is plain only with dots, or where one of the two is over 12.
        rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<day>1[3-9]|[23]\d)[-_/ ](?P<month>\d\d?)[-_/ ]{_YEAR}",
        rf"(?P<month>\d\d?)[-_./ ](?P<day>1[3-9]|[23]\d)[-_./ ]{_YEAR}",
        rf"{_DAY}[-_. ]*{_MONTH}[-_., ]*{_YEAR}",
        rf"{_MONTH}[-_. ]*({_DAY}[-_., ]+)?{_YEAR}",
        rf"{_YEAR}-(?P<month>\d\d)",
        rf"(?<!IMG_|MVI_|DSC_|MOV_|VID_){_YEAR}",  # A camera numbers its files so.
    )
]


def date_in(text: str, *, whole: bool = False) -> str | None:
    """The fullest date in a name or a tag, or with `whole`, the date that the text is."""
    for form in _FORMS:
        if found := (form.fullmatch if whole else form.search)(text.strip()):
            with suppress(ValueError):
                return _in_iso(found.groupdict())
    return None


def _in_iso(parts: dict[str, str | None]) -> str:
    month = (parts.get("month") or "").lower()
    month = next((str(n) for n, name in enumerate(_MONTHS, 1) if month and name.startswith(month)), month)
    date = "-".join(part.zfill(2) for part in (parts["year"], month, parts.get("day")) if part)
    if time := parts.get("time"):
        digits = re.sub(r"\D", "", time)
        return datetime.fromisoformat(f"{date}T{digits}{(parts['zone'] or '').upper()}").isoformat()
    moment_of(date)  # This refuses a 13th month.
    return date


def moment_of(date: str) -> datetime:
    """What is unknown is filled in with the first month or day, and noon, which is that day in most zones."""
    return datetime.fromisoformat(date + "0000-01-01T12:00"[len(date) :])


def in_utc(moment: datetime) -> datetime:
    """A clock with no zone is taken to be in UTC, so that it reads the same everywhere."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def has_time(date: str) -> bool:
    return "T" in date
