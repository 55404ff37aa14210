"""When answers were given. A time that could be read in two ways is not read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from dateutil import parser

from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.schemas.common import EARLIEST, LATEST

_EPOCH = re.compile(r"[0-9]{10}(\.[0-9]+)?|[0-9]{13}")
_NUMERIC_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})(?![0-9])")
# dateutil reads GMT+1 as POSIX does, backwards. JavaScript adds the zone's name in brackets.
_NOISE = re.compile(r"(GMT|UTC)(?=[+-][0-9])|\s*\([^()]*\)$")
# Not CST, BST or IST, each of which names several zones.
_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2}
_HOURS |= {"JST": 9, "UTC": 0, "GMT": 0, "Z": 0}
_LONGEST = 100
_TIMES_REMEMBERED = 10_000
# Where the year, the month and the day stand.
_ORDERS = ((1, 3, 4), (4, 1, 3), (4, 3, 1))
Order = tuple[int, int, int]


def read_times(texts: Sequence[str | None]) -> Chunks[datetime | None]:
    """In UTC where no zone is given. One date such as 3/24/2016 settles its column's order."""

    def trimmed() -> Iterator[str]:
        return (text.strip() if text and len(text) <= _LONGEST else "" for text in texts)

    orders = _possible_orders(text for text in trimmed() if text and not _iso(text))

    @lru_cache(_TIMES_REMEMBERED)
    def read(text: str) -> datetime | None:
        return _in_range(_iso(text) or _other(text, orders))

    return Spool(map(read, trimmed()))


def _in_range(time: datetime | None) -> datetime | None:
    time = time and (time if time.tzinfo else time.replace(tzinfo=UTC))
    return time if time and EARLIEST <= time < LATEST else None


def _iso(text: str) -> datetime | None:
    if _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(f"{text[:10]}.{text[10:].lstrip('.')}"), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _possible_orders(texts: Iterable[str]) -> list[Order]:
    dates = {found[0]: found for text in texts if (found := _NUMERIC_DATE.search(text))}
    fits = [[order for order in _ORDERS if _date(each, order)] for each in dates.values()]
    return [order for order in _ORDERS if all(order in own for own in fits if own)]


def _date(found: re.Match[str], order: Order) -> str | None:
    year, month, day = (found[at] for at in order)
    # Nobody writes the month first with points, or a short year first without hyphens.
    is_unusual = (found[2], order[1]) == (".", 1)
    is_unusual |= order[0] == 1 and len(year) == 2 and found[2] != "-"
    if len(year) not in (2, 4) or is_unusual:
        return None
    date = f"{'20' * (len(year) == 2)}{year}-{month:0>2}-{day:0>2}"
    return date if _iso(date) else None


def _other(text: str, orders: list[Order]) -> datetime | None:
    if found := _NUMERIC_DATE.search(text):
        dates = {_date(found, order) for order in orders}
        if len(dates) != 1 or not (date := dates.pop()):
            return None
        text = text.replace(found[0], date, 1)
    elif not (re.search(r"[A-Za-z]{3}", text) and re.search(r"[0-9]{4}", text)):
        return None
    try:
        # What the text lacks comes from the default, so the two then differ.
        one, other = (
            parser.parse(_NOISE.sub("", text), default=default, tzinfos=_offset)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        )
    except (ValueError, OverflowError, KeyError):
        return None
    return one if one == other else None


def _offset(name: str | None, seconds: int | None) -> int:
    if seconds is not None and abs(seconds) >= 24 * 3600:
        raise ValueError("no zone is a day away")
    return _HOURS[name or "UTC"] * 3600 if seconds is None else seconds
