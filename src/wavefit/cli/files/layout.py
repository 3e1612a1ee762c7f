"""Find the table in delimited text: its separator, its header and the line where its rows start."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from ..options import Reading
from .spelling import CURRENCY, ELAPSED, MOMENT, NUMBER, NUMBER_GAPS, SPREADSHEET_ERRORS

#: What a cell is in aligned columns: a word, or else words that a single space joins.
ALIGNED = {" ": r'"[^"]*"|\S+', "  ": r"\S+(?: \S+)*"}
#: Of readings that are equally good, the earliest wins.
_SEPARATORS = ("\t", ";", "|", ",", *ALIGNED)
_NAMED = {"tab": "\t", "space": " "}
_ROWS_STUDIED = 150

_VALUE = re.compile(
    rf"[-(]?{CURRENCY}?(?:{NUMBER['.']}|{NUMBER[',']})[-)]? ?(?:%|{CURRENCY})?|[-+]?(?i:inf|infinity)"
    rf"|{MOMENT}|{ELAPSED}"
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%²³].*|[mkµuMGh]?(?:[smgVAWNJKCFl]|Hz|Pa|bar)|ppm|ppb|min|sec|deg|rpm|-"
    r"|(?i:deg ?[CF]|volts?)|TS|RN"
)
_REMARK = re.compile(r"\s*(?:#+|%|//|```|sep=.\s*$)")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # empty without a header
    header: int  # the header's line, or -1, and the first row's, counted from 0
    start: int
    width: int
    decimal: str | None  # None where no cell shows it
    fault: str | None  # why this reading cannot be trusted
    score: float


def find_layout(lines: list[str], reading: Reading) -> Layout | None:
    """Read the first lines with every separator, and return the reading that makes most sense of them."""
    quoting = [i for i, line in enumerate(lines) if line.count('"') % 2 and not _is_remark(line)]
    if len(quoting) % 2:  # a quote that is never closed must not swallow the rows below it
        lines = [line.replace('"', "") if i == quoting[-1] else line for i, line in enumerate(lines)]
    allowed = [_NAMED.get(reading.separator, reading.separator)] if reading.separator else _SEPARATORS
    layouts = [layout for separator in allowed if (layout := _lay_out(lines, separator, reading))]
    usable = [layout for layout in layouts if layout.width > 1 or layout.separator in ALIGNED] or layouts
    return max(usable, key=lambda layout: layout.score, default=None)


@dataclass(frozen=True)
class _Shape:
    """What the later rows, which are surely data, look like."""

    width: int  # the usual number of cells
    used: int  # the same without separators at the end
    numeric: list[int]  # the columns of numbers and dates
    values: float  # the share of cells that are numbers or dates
    regular: float  # the share of rows that have the usual width
    counts_up: bool  # whether the first column numbers the rows

    @staticmethod
    def of(rows: list[Row]) -> "_Shape":
        later = [cells for _, cells in rows[len(rows) // 2 :]]
        width = Counter(map(len, reversed(later))).most_common(1)[0][0]
        sample = [cells for cells in later if len(cells) == width]
        kinds = [Counter(map(_kind, column)) for column in zip(*sample, strict=True)]
        numeric = [i for i, count in enumerate(kinds) if count["value"] >= max(count["word"], 1)]
        total = sum(kinds, Counter[str]())
        values = total["value"] / max(total["value"] + total["word"], 1)
        first = [cells[0] for cells in sample]
        return _Shape(
            width, max(map(_extent, sample)), numeric, values, len(sample) / len(later), _counts_up(first)
        )

    def fits(self, names: list[str], spare: bool = False) -> bool:
        """With ``spare``, the names may include a last column that the rows leave out, such as remarks."""
        return self.used <= len(names) and _extent(names) <= self.width + spare


def _lay_out(lines: list[str], separator: str, reading: Reading) -> Layout | None:
    rows = _split(lines, separator, reading.header or 0)
    if not rows:
        return None
    shape = _Shape.of(rows)
    if reading.header is None:
        first = _first_row(rows, shape)
        start = rows[first][0] if first < len(rows) else len(lines)
        header, names = _header(rows[:first], shape, separator) or _remark_header(
            lines[:start], separator, shape
        )
        fault = _doubt(rows, first, names)
    else:
        start, fault, header = rows[0][0], None, reading.header - 1
        names = _cells(_uncommented(lines[header]), separator) if reading.header else []
    if len(names) == shape.width - 1 and separator != "," and shape.counts_up and names:
        names = ["", *names]  # R and pandas leave the row numbers without a name
    while shape.width == 1 and names and not lines[start - 1].strip():
        start -= 1  # in a single column, an empty line is a gap
    if separator in ALIGNED and not shape.fits(names):
        header, names = -1, []
    elif 0 < len(names) < shape.used:
        fault = (
            f"line {header + 1} names {len(names)} columns, but the rows have {shape.used} cells. If commas "
            "mark decimals or thousands, quote those numbers. Otherwise pass --header LINE, or --header 0."
        )
    # Any line is a header for a single column, so there it counts only above clean values.
    headed = (
        shape.fits(names, separator not in ALIGNED)
        and any(map(str.isalpha, "".join(names)))
        and (shape.width > 1 or shape.values > 0.9)
    )
    score = (shape.values + 0.1) * shape.regular * (2 if headed else 1)
    decimal = _decimal({cell for line, cells in rows if line >= start for cell in cells})
    return Layout(separator, names, header, start, max(shape.width, _extent(names)), decimal, fault, score)


def _split(lines: list[str], separator: str, skip: int) -> list[Row]:
    """The first rows that hold anything, each with the line on which it starts."""
    kept = (
        "" if i < skip or _is_remark(line) else _delimited(line, separator) for i, line in enumerate(lines)
    )
    delimiter = "\t" if separator in ALIGNED else separator
    reader = csv.reader((line + "\n" for line in kept), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 0
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((line, [" ".join(cell.split()) for cell in cells]))
            line = reader.line_num
            if len(rows) == _ROWS_STUDIED:
                break
    except csv.Error:  # with this separator, a quote is never closed
        return []
    return rows


def _delimited(line: str, separator: str) -> str:
    return "\t".join(re.findall(ALIGNED[separator], line)) if separator in ALIGNED else line


def _cells(line: str, separator: str) -> list[str]:
    return next((cells for _, cells in _split([line], separator, 0)), [])


def _is_remark(line: str) -> bool:
    return bool(_REMARK.match(line)) and not (
        line.lstrip().lower().startswith(SPREADSHEET_ERRORS) or re.match(r"#\d+[,;\t]", line)
    )


def _uncommented(line: str) -> str:
    return line.lstrip("#%/ ")


def _kind(cell: str) -> str:
    return "gap" if cell.lower() in NUMBER_GAPS else "value" if _VALUE.fullmatch(cell) else "word"


def _extent(cells: list[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _first_row(rows: list[Row], shape: _Shape) -> int:
    """Which row is the first of the data: a plain row of values, or an untidy one just above it."""
    numeric, used = shape.numeric, shape.used
    kinds = [Counter(_kind(cells[i]) for i in numeric if i < len(cells)) for _, cells in rows]
    plain = [2 * count["value"] > len(numeric) and not count["word"] for count in kinds]
    if not any(plain):  # a table of text
        return 1 + next((i for i, (_, cells) in enumerate(rows) if len(cells) >= used), 0)
    first = plain.index(True)
    while first and not _heads(kinds[first - 1], rows[first - 1][1]) and len(rows[first - 1][1]) >= used:
        # Words and values mixed are a stray cell if a header stands higher, and else names such as 2024.
        higher = zip(kinds[: first - 1], rows, strict=False)
        if kinds[first - 1]["word"] and not any(_heads(k, c) and _extent(c) >= used for k, (_, c) in higher):
            break
        first -= 1
    return first


def _heads(kinds: Counter[str], cells: list[str]) -> bool:
    """Whether a row holds names or units, going by its cells in the columns of numbers."""
    return not kinds["value"] and (kinds["word"] > 0 or not "".join(cells).strip("-"))


def _header(above: list[Row], shape: _Shape, separator: str) -> tuple[int, list[str]] | None:
    """Of the rows above the data, the fullest and lowest one that is not a row of units."""
    candidates = [row for row in above[-4:] if _extent(row[1]) > 1 or (shape.used == 1 and row is above[-1])]

    def rank(row: Row) -> tuple[bool, int, bool, int]:
        line, cells = row
        names = [cell for cell in cells if cell and cell != "-"]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in names) >= len(names)
        return (
            shape.fits(cells, row is above[-1] and separator not in ALIGNED),
            len(set(names)),
            not units,
            -line if units else line,
        )

    return max(candidates, key=rank, default=None)


def _remark_header(above: list[str], separator: str, shape: _Shape) -> Row:
    """Names in the comments just above the data, where NumPy and gnuplot put them."""
    rows = [
        (i, _cells(_uncommented(line), separator))
        for i, line in enumerate(above)
        if i >= len(above) - 2 and _is_remark(line)
    ]
    rows = [row for row in rows if _extent(row[1]) == shape.used and "value" not in map(_kind, row[1])]
    return _header(rows, shape, separator) or (-1, [])


def _counts_up(cells: list[str]) -> bool:
    if not cells or not all(map(str.isdecimal, cells)):
        return False
    return [int(cell) - int(cells[0]) for cell in cells] == list(range(len(cells)))


def _doubt(rows: list[Row], first: int, names: list[str]) -> str | None:
    """Complain of a first row that could be either: names such as 0, 1, 2 or years, or data with a stray."""
    line, cells = rows[0]
    numbers = [cell for cell in cells if _kind(cell) == "value"]
    below = [cell for _, others in rows[1:] for cell in others[-len(numbers) :]]
    counted = len(numbers) > 1 and _counts_up(numbers) and cells[-len(numbers) :] == numbers
    numbered = counted and numbers[0] == "0" and not any(map(str.isdecimal, below))
    years = counted and bool(re.fullmatch(r"(19|20)\d\d", numbers[0])) and _kind(cells[0]) == "word"
    if (first == 0 and (numbered or years)) or (names == cells and _kind(cells[0]) == "value"):
        return f"line {line + 1} could be a header or data. Pass --header {line + 1}, or --header 0 for data."
    return None


def _decimal(cells: set[str]) -> str | None:
    """The decimal mark, if some numbers are numbers with one mark only and none are with the other only."""
    point, comma = ({cell for cell in cells if re.fullmatch(NUMBER[mark], cell)} for mark in ".,")
    return None if (point <= comma) == (comma <= point) else "," if point <= comma else "."
