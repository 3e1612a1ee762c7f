"""The one reader of tables: delimited text, workbooks, Parquet and .npy."""

import codecs
import csv
import gzip
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...checks import as_numbers
from ..options import Reading
from . import paths
from .arrays import load_npy
from .layout import ALIGNED, Layout, find_layout
from .paths import shown
from .spelling import SPREADSHEET_ERRORS
from .table import Table

# The header is looked for in this many characters.
_HEAD = 2**19
_PIECE = 2**28
_COVER_ROWS = 20
_TOTAL = re.compile(r"(?i)\s*(grand )?(totals?|sum|summe|gesamt|mean|average|avg|median|std|stdev)\s*:?\s*")


def read_table(path: Path, reading: Reading, *, keep_empty: bool = False) -> Table:
    """Read a table of any format. ``keep_empty`` keeps rows of bare separators, for when order is time."""
    suffix = paths.suffix(path)
    if suffix == ".npy":
        table = _read_npy(path, reading)
    elif paths.is_array(path):
        raise ValueError(f"{path} is a picture, sound or array, and this command needs a table.")
    elif suffix in paths.PARQUETS:
        table = _read_parquet(path, reading)
    elif suffix in paths.WORKBOOKS:
        table = _read_workbook(path, reading, keep_empty)
    else:
        table = _read_delimited(path, reading, keep_empty)
    if not len(table):
        raise ValueError(f"{shown(path)} has no rows of data.")
    return table


def _read_delimited(path: Path, reading: Reading, keep_empty: bool) -> Table:
    from bs4.dammit import UnicodeDammit

    data = _read_bytes(path)
    decoded = UnicodeDammit(
        data, [reading.encoding] if reading.encoding else [], user_encodings=["utf-8", "cp1252"]
    )
    table = _read_text(path, decoded.unicode_markup or "", reading, keep_empty)
    return replace(
        table, plain_utf8=decoded.original_encoding == "utf-8" and not data.startswith(codecs.BOM_UTF8)
    )


def _read_bytes(path: Path) -> bytes:
    """A pipe has no length to check beforehand, and one read of the limit would reserve all of it."""
    if path != paths.STANDARD:
        paths.check_limit(path, path.stat().st_size, paths.MAX_TABLE_BYTES, "bytes")
    with _opened(path) as file:
        pieces = list(islice(iter(lambda: file.read(_PIECE), b""), paths.MAX_TABLE_BYTES // _PIECE + 1))
    paths.check_limit(path, sum(map(len, pieces)), paths.MAX_TABLE_BYTES, "bytes or more")
    return b"".join(pieces)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if path == paths.STANDARD:
        yield sys.stdin.buffer
    elif paths.suffix(path) == ".gz":
        with paths.decoding(path, "gzip"), gzip.open(path) as unpacked:
            yield unpacked
    else:
        with path.open("rb") as file:
            yield file


def _read_text(path: Path, text: str, reading: Reading, keep_empty: bool) -> Table:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    lines = text[:_HEAD].split("\n")[: -1 if len(text) > _HEAD else None]
    layout = _checked_layout(path, text, lines, reading)
    preamble = "".join(line + "\n" for line in lines[: layout.start])
    body = text[len(preamble) :]
    rows = _data_rows(_split_rows(path, body, layout), body, layout, keep_empty)

    notes = []
    if above := [
        i + 1 for i in range(layout.start) if i != layout.header and re.match(r"(?!sep=)[^#%]*?\w", lines[i])
    ]:
        notes.append(f"Lines read as neither data nor names: {', '.join(map(str, above[:9]))}.")
    while footer := _footer(rows):
        notes.append(f"Line {rows['line'][-1]} holds {footer}, and was left out.")
        rows = rows.head(-1)
    last = body[body.rfind("\n") + 1 :]
    if 0 < last.count(layout.separator) < layout.width - 1 and layout.separator not in ALIGNED:
        notes.append("The last line has too few cells. The file may have been cut short in mid-number.")
    _check_widths(path, rows, layout)
    names = (layout.names + [""] * layout.width)[: layout.width]
    while len(names) > 1 and not names[-1] and not rows.to_series(len(names) - 1).count():
        names.pop()  # separators at the end of each row
    # Where commas or spaces separate, 1.234 has decimals. Elsewhere it may have thousands.
    decimal = reading.decimal or layout.decimal or ("." if layout.separator in (",", *ALIGNED) else None)
    cells, numbers = rows[:, : len(names)], rows["line"].to_numpy()
    return Table(path, cells, names, reading, numbers, layout.separator, decimal, preamble, notes)


def _checked_layout(path: Path, text: str, lines: list[str], reading: Reading) -> Layout:
    if text[:200].count("\x00") > 3:
        raise ValueError(
            f"{shown(path)} is not text in {reading.encoding or 'UTF-8, UTF-16 or Windows-1252'}. Pass "
            "--encoding, or give the file the ending of its format, such as .xlsx, .parquet or .npy."
        )
    if (reading.header or 0) > len(lines):
        raise ValueError(
            f"--header {reading.header} is past the first {len(lines):,} lines of {shown(path)}."
        )
    layout = find_layout(lines, reading)
    if len(text) > _HEAD and not lines:
        raise ValueError(
            f"{shown(path)} has a first line of over {_HEAD:,} characters. Put each sample in a row."
        )
    if layout is None:
        raise ValueError(f"{shown(path)} {'does not start with a table' if text.strip() else 'is empty'}.")
    if layout.fault:
        raise ValueError(f"{shown(path)}: {layout.fault}")
    paths.check_limit(path, layout.width, paths.MAX_COLUMNS, "columns", "Put each sample in a row.")
    paths.check_limit(path, layout.width * text.count("\n"), paths.MAX_CELLS, "cells")
    return layout


def _split_rows(path: Path, body: str, layout: Layout) -> pl.DataFrame:
    """The cells as text, then a column for any cell too many, then each row's line."""
    separator = layout.separator
    if separator in ALIGNED:
        words = pl.Series([body]).str.split("\n").explode().str.extract_all(ALIGNED[separator])
        body, separator = words.list.join("\t").str.join("\n").item(), "\t"
    quoted = '"' in body
    if quoted:
        body = body.replace(f'{separator} "', f'{separator}"')
        # A quote opens a cell only at its start: 5" is five inches.
        quoted = body.startswith('"') or f'{separator}"' in body or '\n"' in body
    header = separator.join(f"c{i}" for i in range(layout.width + 1))
    try:
        rows = pl.read_csv(
            f"{header}\n{body}".encode(),
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{shown(path)}{_bad_quote(body, separator, layout.start)}") from error
    inside = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    spanned = inside.cum_sum() - inside if quoted and body.count("\n") > len(rows) else 0
    return rows.with_columns(line=pl.int_range(pl.len()) + layout.start + 1 + spanned)


def _bad_quote(body: str, separator: str, start: int) -> str:
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    row = re.compile(rf"{cell}(?:[{separator}]{cell})*")
    bad = (f", line {i}" for i, line in enumerate(body.split("\n"), start + 1) if not row.fullmatch(line))
    return f"{next(bad, '')}: a quotation mark is out of place. Quote whole cells, and double it inside one."


def _data_rows(rows: pl.DataFrame, body: str, layout: Layout, keep_empty: bool) -> pl.DataFrame:
    """Leave out comments, empty rows, and the header that a logger writes again when it restarts."""
    first = pl.col("c0").str.strip_chars()
    remark = first.str.contains(r"^(#+|%|//)(\s|$)|^```") | (
        first.str.starts_with("#") & pl.col("c1").is_null()
    )
    remark &= ~first.str.to_lowercase().is_in(SPREADSHEET_ERRORS)
    if len(layout.names) > 1:
        remark |= pl.all_horizontal(
            pl.nth(i).fill_null("").str.strip_chars() == name
            for i, name in enumerate(layout.names[: layout.width])
        )
    # Rows of data mostly start with a digit, and need no closer look.
    odd = rows.lazy().filter(~pl.col("c0").str.contains(r"^ *-?[0-9]").fill_null(False)).collect()
    if odd.is_empty():
        return rows
    empty = odd.filter(pl.all_horizontal(pl.exclude("line").str.strip_chars().fill_null("") == ""))["line"]
    data = ~rows["line"].is_in(pl.concat([odd.filter(remark)["line"], empty]).implode())
    gaps = []
    if layout.width == 1:  # an empty row is then an empty cell
        gaps = empty.to_list()
    elif keep_empty and len(empty):
        lines = body.split("\n")
        gaps = [line for line in empty if lines[line - layout.start - 1].strip()]
    return rows.filter(data | (rows["line"].is_in(gaps) & data.cum_max(reverse=True)))


def _check_widths(path: Path, rows: pl.DataFrame, layout: Layout) -> None:
    uneven = rows.to_series(layout.width).str.strip_chars().fill_null("") != ""
    if layout.separator in ALIGNED and layout.width > 1:
        uneven |= rows.to_series(layout.width - 1).is_null()
    if uneven.any():
        raise ValueError(
            f"{shown(path)}, line {rows['line'].filter(uneven)[0]} does not have {layout.width} cells as "
            "others do. Look for a separator inside a cell, or for a gap in aligned columns, which needs NA."
        )


def _footer(rows: pl.DataFrame) -> str | None:
    """What the last row holds, if it is not data."""
    if len(rows) < 2:
        return None
    first, *others = cells = rows.row(-1)[:-1]
    totals = (i for i, cell in enumerate(cells) if cell and _TOTAL.fullmatch(cell))
    if any((rows.to_series(i) == cells[i]).sum() == 1 for i in totals):
        return "totals"
    alone = len(others) > 1 and not any(others) and re.match(r"\W*[^\W\d]{3}.* ", first or "")
    return "a remark" if alone and re.match(r" *-?\d", rows[0, 0] or "") else None


def _read_workbook(path: Path, reading: Reading, keep_empty: bool) -> Table:
    """A sheet goes through the reader of text, since it has the same titles, units and totals."""
    import python_calamine as calamine

    with paths.decoding(path, "a workbook"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            paths.check_limit(path, size, paths.MAX_TABLE_BYTES, "bytes once unpacked")
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheets = book.sheet_names
            named = [name for name in sheets if name.casefold() == (reading.sheet or name).casefold()]
            if not named:
                raise ValueError(f"{path} has no sheet {reading.sheet!r}. Its sheets are: {sheets}.")
            loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in named)
            filled = [sheet for sheet in loaded if sheet.height]
    if not filled:
        raise ValueError(f"{path} is empty.")
    # A cover sheet or a page of remarks is much smaller than the data.
    tallest = max(sheet.height for sheet in filled)
    sheet = next(sheet for sheet in filled if sheet.height >= min(tallest / 2, _COVER_ROWS))
    remedy = "Clear any stray cell far from the data, or save the sheet as CSV."
    paths.check_limit(path, sheet.width, paths.MAX_COLUMNS, "columns", remedy)
    paths.check_limit(path, sheet.width * sheet.height, paths.MAX_SHEET_CELLS, "cells", remedy)
    text = io.StringIO()
    text.write("\n" * sheet.start[0] if sheet.start else "")
    csv.writer(text, lineterminator="\n").writerows(map(_spelled, row) for row in sheet.to_python())
    table = _read_text(path, text.getvalue(), replace(reading, separator=","), keep_empty)
    if others := ", ".join(repr(other.name) for other in filled if other is not sheet):
        table.notes.append(f"Read the sheet {sheet.name!r}. Pass --sheet for {others}.")
    return table


def _spelled(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _read_parquet(path: Path, reading: Reading) -> Table:
    with paths.decoding(path, "Parquet", pl.exceptions.PanicException), path.open("rb") as file:
        scan = pl.scan_parquet(file)
        width = len(scan.collect_schema())
        paths.check_limit(path, width, paths.MAX_COLUMNS, "columns")
        paths.check_limit(path, width * scan.select(pl.len()).collect().item(), paths.MAX_CELLS, "cells")
        cells = scan.collect()
    names = ["" if name.startswith("__index_level_") else name for name in cells.columns]
    return Table(path, cells, names, reading)


def _read_npy(path: Path, reading: Reading) -> Table:
    array = load_npy(path)
    if array.ndim not in (1, 2):
        raise ValueError(f"{path} has {array.ndim} axes, and a table has one or two.")
    paths.check_limit(path, array.size, paths.MAX_CELLS, "cells")
    names = list(array.dtype.names or [""] * int(np.prod(array.shape[1:])))
    paths.check_limit(path, len(names), paths.MAX_COLUMNS, "columns", "Put each sample in a row.")
    columns = [array[name] for name in names] if array.dtype.names else array.reshape(len(array), -1).T
    cells = pl.DataFrame({f"c{i}": as_numbers(column, str(path)) for i, column in enumerate(columns)})
    return Table(path, cells, names, reading)
