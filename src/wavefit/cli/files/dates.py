"""Cells of text as dates and times. Inside the commands, a moment is seconds since 1970."""

import re

import polars as pl

from .numerals import on_all_cores
from .spelling import ELAPSED, MOMENT, MONTH, WEEKDAY

ORDERS = ("dmy", "mdy", "ymd")
_MOMENT = re.compile(MOMENT)
# How many spellings one column may mix.
_SPELLINGS = 12
DAY_LENGTH = 86400.0
_YEAR_1000 = -30_610_224_000


def is_date(cell: str) -> bool:
    return bool(_MOMENT.fullmatch(cell))


def is_clock(cell: str) -> bool:
    return bool(re.fullmatch(ELAPSED, cell))


def orders_of(cell: str) -> list[str]:
    """The orders of day, month and year that this spelling leaves open."""
    short = re.match(r"\D*\d\d?([-/.])\d\d?[-/.](\d+)", cell)
    return list(ORDERS[: 1 if not short else 3 if short[1] == "-" and len(short[2]) == 2 else 2])


def parse_dates(cells: pl.Series, order: str) -> pl.Series:
    """Seconds since 1970, with null for a cell that is no date. Moments with a zone are moved to UTC."""
    seconds = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    rows = cells.is_not_null().arg_true()
    for _ in range(_SPELLINGS):
        if rows.is_empty():
            break
        if pattern := _pattern(cells[rows[0]], order):
            text = (
                pl.first().str.replace(r"(:\d\d),", "${1}.")
                if re.search(r":\d\d,", cells[rows[0]])
                else pl.first()
            )
            moments = text.str.to_datetime(pattern, strict=False, time_unit="us", cache=False)
            found = seconds_of(on_all_cores(cells.gather(rows), moments))
            seconds.scatter(rows, found.set(found < _YEAR_1000, None))  # %Y also takes 24 for the year 24
        rows = rows.filter(seconds.gather(rows).is_null() & (rows != rows[0]))
    return seconds


def parse_clocks(cells: pl.Series) -> pl.Series:
    """Seconds since midnight, or of elapsed time, with null for a cell that is no time."""
    parts = cells.str.extract_groups(f"^{ELAPSED}$").struct.unnest()
    numbers = (pl.nth(i).str.replace(",", ".").cast(pl.Float64, strict=False) for i in range(4))
    hour, minute, second, fraction = numbers
    half = pl.nth(4).str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int8))
    without_hours = 60 * hour + minute + fraction
    return parts.select(without_hours.fill_null(3600 * hour + 60 * minute + second.fill_null(0))).to_series()


def seconds_of(moments: pl.Series) -> pl.Series:
    """The seconds in a column of dates, times of day or durations."""
    if moments.dtype in (pl.Date, pl.Datetime):
        return moments.dt.epoch("us") / 1e6
    return moments.cast(pl.Duration("us")).dt.total_microseconds() / 1e6


def moments_of(seconds: pl.Series) -> pl.Series:
    """The inverse of `seconds_of` for dates: plain days if every moment is a midnight."""
    moments = (seconds.fill_nan(None) * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return moments.dt.date() if (seconds.fill_nan(None) % DAY_LENGTH == 0).all() else moments


def _pattern(cell: str, order: str) -> str | None:
    """The strptime pattern of one cell."""
    match = _MOMENT.fullmatch(cell)
    if not match:
        return None
    pattern = re.sub(WEEKDAY, lambda name: "%a" if len(name[0]) == 3 else "%A", match["weekday"] or "")
    pattern += _day_pattern(match["day"], order) if match["day"] else "%b %e %H:%M:%S %Y"
    if clock := match["clock"]:
        half = re.search(r"( ?)[AaPp][Mm]", clock)
        pattern += match["joint"] + ("%I:%M" if half else "%H:%M") + ":%S%.f" * (clock.count(":") == 2)
        pattern += f"{half[1]}%p" if half else ""
    return pattern + re.sub(r"Z|[-+].*", "%#z", match["zone"] or "")


def _day_pattern(day: str, order: str) -> str:
    if day.isdecimal():
        return "%Y%m%d"
    tokens = re.findall(rf"\d+|{MONTH}", day)
    if len(tokens[0]) == 4 and tokens[0].isdecimal():
        order = "ymd"
    elif len(tokens) == 2:
        order = "my"
    elif not day[0].isdecimal() or not tokens[1].isdecimal():
        order = "dmy" if day[0].isdecimal() else "mdy"
    fields = iter(order)

    def directive(token: re.Match[str]) -> str:
        field = next(fields)
        if not token[0].isdecimal():
            return "%b" if len(token[0]) == 3 else "%B"
        return "%Y" if field == "y" and len(token[0]) == 4 else f"%{field}"

    return re.sub(rf"\d+|{MONTH}", directive, day)
