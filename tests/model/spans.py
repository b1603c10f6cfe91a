"""Durations, and the aligned windows that a time falls in."""

import re
from datetime import UTC, date, datetime, timedelta
from math import inf
from zoneinfo import ZoneInfo

CALENDAR_PERIOD = re.compile(r"(\d+)(d|w|mo|y)")


def millis(duration):
    """Generated definitions give all but calendar periods in milliseconds."""
    return inf if duration == "never" else int(duration.removesuffix("ms"))


def spans_holding(window, time):
    """Each (start, end) with start <= time < end, in order of end."""
    if calendar := CALENDAR_PERIOD.fullmatch(window["size"]):
        return [calendar_span(calendar[2], ZoneInfo(window.get("zone", "UTC")), time)]
    size, offset = millis(window["size"]), millis(window.get("offset", "0ms"))
    slide = millis(window.get("slide", window["size"]))
    latest = time - (time - offset) % slide
    if window["type"] == "cumulating":
        step = millis(window["step"])
        return [(latest, end) for end in range(latest + step, latest + size + 1, step) if end > time]
    return sorted((start, start + size) for start in range(latest, time - size, -slide))


def spans_starting(window, after, through):
    """The tumbling or sliding windows with after < start <= through."""
    size, offset = millis(window["size"]), millis(window.get("offset", "0ms"))
    slide = millis(window.get("slide", window["size"]))
    return [(start, start + size) for start in range(through - (through - offset) % slide, after, -slide)]


def calendar_span(unit, zone, time):
    """One day, week, month or year."""
    day = datetime.fromtimestamp(time // 1000, UTC).astimezone(zone).date()
    if unit == "d":
        first, following = day, day + timedelta(days=1)
    elif unit == "w":
        first = day - timedelta(days=day.weekday())
        following = first + timedelta(weeks=1)
    elif unit == "mo":
        first = day.replace(day=1)
        following = (first + timedelta(days=31)).replace(day=1)
    else:
        first, following = date(day.year, 1, 1), date(day.year + 1, 1, 1)
    return tuple(int(datetime(d.year, d.month, d.day, tzinfo=zone).timestamp()) * 1000 for d in (first, following))
