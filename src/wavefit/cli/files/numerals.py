"""Cells of text as numbers."""

import polars as pl

from .spelling import CURRENCY, NUMBER

_UNIT = rf"^-?({CURRENCY})|[\d.] ?(%|{CURRENCY}|°[CF]?)$|\d ([\p{{L}}°][\p{{L}}/\d]*)$"


def on_all_cores(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression of ``pl.first()`` in pieces on threads, which a method of a Series would not."""
    return cells.to_frame().lazy().select(expression).collect(engine="streaming").to_series()


def parse_plain(cells: pl.Series, decimal: str) -> pl.Series:
    """Floats for the cells that are written as programs write them, and null for the others."""
    text = pl.first()
    if decimal == ",":
        text = pl.when(~text.str.contains(".", literal=True)).then(text.str.replace(",", ".", literal=True))
    return on_all_cores(cells, text.cast(pl.Float64, strict=False))


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Floats, with null for a cell that is no number."""
    thousands = "," if decimal == "." else "."
    values = parse_plain(cells, decimal)
    # Only the cells that the fast cast refuses pay for regular expressions.
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    if rows.is_empty():
        return values
    rest = cells.gather(rows).str.normalize("NFKC").str.replace("[\u2212\u2013]", "-")
    rest = rest.str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-${1}${2}")  # as accountants write negatives
    digits = rest.str.replace_many([thousands, " ", "'", "\u2019", decimal, "d", "D"], [*[""] * 4, *".ee"])
    parsed = digits.cast(pl.Float64, strict=False).set(~rest.str.contains(f"^(?:{NUMBER[decimal]})$"), None)
    return values.scatter(rows, parsed)


def without_unit(cells: pl.Series) -> tuple[pl.Series, str | None]:
    """Take off a unit, such as % or kg, that all the cells share, and say which it was."""
    filled = cells.drop_nulls()
    if filled.is_empty() or not filled.head(1).str.contains(_UNIT).item():
        return cells, None
    units = filled.str.extract_groups(_UNIT).struct.unnest().select(pl.coalesce(pl.all())).to_series()
    if units.n_unique() > 1:
        return cells, None
    return cells.str.replace(units[0], "", literal=True).str.strip_chars(), units[0]
