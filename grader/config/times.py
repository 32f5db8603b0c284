"""Dates and times as LMSs write them, in any language. What could be read in two ways is not read."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any

_CLOCK = re.compile(
    r"(?<![\d.:/])(?P<hour>\d{1,2})(?::|\.| ?h ?)(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?![\d/]|\.\d)"
)
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?\d{4}")
_STAMP = re.compile(r"(?P<local>\d{4}-\d\d-\d\d[ T]\d\d:[\d:.]+) ?(?P<zone>Z|[A-Za-z]{3,5}|[+-][\d:]+)?")
# Moodle's Basque endings and Galician "de", which dateparser does not know.
_PARTICLES = re.compile(r"\(e\)\w+|(?<=a)ren(?= \d)| de(?= )")
_LONGEST = 200  # characters


def holds_time(text: str) -> bool:
    """Whether or not it can be read."""
    return bool(_CLOCK.search(text) and re.search(r"\d{4}|\d[/.]\d+[/.]\d", text))


def read_time(text: str, near: timedelta | None = None) -> datetime | None:
    """`near` is the course's offset from UTC, which tells apart the zones that share a name, as CST does."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if stamp := _STAMP.fullmatch(text):
        try:
            return _in_zone(stamp["local"], stamp["zone"] or "", near)
        except ValueError:
            return None
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), _PARTICLES.sub("", text))
    clocks = list(_CLOCK.finditer(text))
    if not clocks or not _YEAR.search(text) or len(text) > _LONGEST:
        return None
    clock = clocks[-1]
    # Reading is slow, so it is done once for each hour in which work came in.
    hour = _read_hour(f"{text[: clock.start()]}{clock['hour']}:00{text[clock.end() :]}")
    return hour.replace(minute=int(clock["minute"]), second=int(clock["second"] or 0)) if hour else None


def find_time(sentence: str) -> datetime | None:
    """The time in a sentence such as `Extension granted until: ...`."""
    return next(filter(None, map(read_time, _spans(sentence))), None)


def _spans(sentence: str) -> Iterator[str]:
    """The stretches that could be the time, longest first."""
    text = re.split(r"(?<!\d)[:：]", sentence)[-1].strip()
    yield text
    clocks, digit = list(_CLOCK.finditer(text)), re.search(r"\d", text)
    if not clocks or not digit:
        return
    clock, before = clocks[-1], text[: digit.start()].split()
    word = "".join(text[clock.end() :].split()[:1])
    endings = [word]
    if not word.isascii():
        endings.append(word[:2])  # Korean joins "until" to the word for p.m.
    # The word after the clock is dropped only if it can be neither a half of the day nor a zone.
    if not 1 <= int(clock["hour"]) <= 12 and not word.isupper():
        endings.append("")
    for words in (before[-2:], before[-1:], []):
        for ending in endings:
            yield " ".join([*words, text[digit.start() : clock.end()], ending])


@cache
def _read_hour(text: str) -> datetime | None:
    import dateparser

    settings: Any = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    if numbers := _DAY_AND_MONTH.search(text):
        first, second = int(numbers[1]), int(numbers[3])
        if numbers[2] != "." and first != second and max(first, second) <= 12:
            return None
        settings["DATE_ORDER"] = "MDY" if second > 12 else "DMY"
    elif re.search(r"\d{4}\D{1,3}\d{1,2}\D{1,3}\d{1,2}\D.*\d:00", text):
        settings["DATE_ORDER"] = "YMD"
    found = dateparser.parse(text, settings=settings)
    # A zone here is more likely a word that was taken for one.
    is_sound = found and not found.tzinfo and {found.year, found.day} <= set(map(int, re.findall(r"\d+", text)))
    return found if is_sound else None


def _in_zone(local: str, zone: str, near: timedelta | None) -> datetime | None:
    if not zone.isalpha() or zone in ("Z", "UTC"):
        return datetime.fromisoformat(local + zone.replace("UTC", "Z"))
    moment = datetime.fromisoformat(local)
    offsets = _offsets(moment.year).get(zone, set())
    if len(offsets) > 1 and near is not None:
        offsets = offsets & {near} or {offset for offset in offsets if abs(offset - near) <= timedelta(hours=1)}
    return moment.replace(tzinfo=timezone(min(offsets))) if len(offsets) == 1 else None


@cache
def _offsets(year: int) -> dict[str, set[timedelta]]:
    """What each zone's name can mean in that year, in winter or in summer."""
    from zoneinfo import ZoneInfo, available_timezones

    offsets: dict[str, set[timedelta]] = {}
    for place in available_timezones():
        for month in (1, 7):
            moment = datetime(year, month, 1, tzinfo=ZoneInfo(place))
            offsets.setdefault(moment.tzname() or "", set()).add(moment.utcoffset() or timedelta())
    return offsets
