"""A table as people save it reads as the clean one does, or is refused with the cause and the line."""

import datetime
import gzip
import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from wavefit.cli import files
from wavefit.cli.files import paths
from wavefit.cli.options import Reading

X, Y = [1, 2, 3, 4], [1.5, -2.25, 1300, 14000.5]
CLEAN = "x,y\n1,1.5\n2,-2.25\n3,1300\n4,14000.5\n"
ROWS = CLEAN.removeprefix("x,y\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **flags):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return files.read_table(path, Reading(**flags))

    return read


def values(table, name, kind=None):
    return table.column(table.find(name), kind).values


def column(cells):
    return "x;y\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": "   x       y\n   1     1.5\n   2   -2.25\n   3    1300\n   4 14000.5\n",
    "aligned with decimal commas": GERMAN.replace(";", "  "),
    "decimal commas": GERMAN,
    "quoted decimal commas": 'x,y\n1,"1,5"\n2,"-2,25"\n3,1300\n4,"14000,5"\n',
    "quoted thousands": CLEAN.replace("1300", '"1,300"').replace("14000.5", '"14,000.5"'),
    "thousands points": GERMAN.replace("1300", "1.300").replace("14000", "14.000"),
    "thousands spaces": GERMAN.replace("1300", "1\u00a0300").replace("14000", "14 000"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "Fortran exponent": CLEAN.replace("1300", "1.3D+03"),
    "percent": "x,y\n" + ROWS.replace("\n", "%\n"),
    "unit": "x,y\n" + ROWS.replace("\n", " kg\n"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": ("Température (°C)\n" + CLEAN).replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "comments": '# a "note, 1, 2\n# more\n' + CLEAN.replace("3,", "# 9,9\n3,") + "#end\n",
    "header in a comment": "# made by a script\n# x y\n" + ROWS.replace(",", " "),
    "title": "Run 7, second try, in May\n\n" + CLEAN,
    "padded title": "Run 7,\n,\n" + CLEAN,
    "details above": "Operator,Kim\nDate,2024-01-31\n\n" + CLEAN,
    "Excel's sep line": "sep=;\n" + GERMAN,
    "units row": "x,y\ns,m/s\n" + ROWS,
    "units in brackets": "x,y\n[days],[counts]\n" + ROWS,
    "rule under the header": "x y\n--- ---\n" + ROWS.replace(",", " "),
    "names and units in comments": "# x,y\n# s,V\n" + ROWS,
    "leading separators": "".join(f",{row}\n" for row in CLEAN.split()),
    "group row": "Where,What\n" + CLEAN,
    "other case": CLEAN.replace("x,y", " X , Y "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": "x,y\n" + ROWS.replace("\n", ",\n"),
    "empty rows": CLEAN.replace("3,", "\n , \n  \n3,") + ",\n\n",
    "R's row numbers": '"x" "y"\n' + "".join(f'"{x}" {x} {y}\n' for x, y in zip(X, Y, strict=True)),
    "pandas' index": ",x,y\n" + "".join(f"{x - 1},{x},{y}\n" for x, y in zip(X, Y, strict=True)),
    "totals": "site,x,y\n"
    + "".join(f"a,{row}\n" for row in ROWS.split())
    + "Total,10,15299.75\nMean,2.5,3824.9\n",
    "numbered names": "id,x,y\n" + "".join(f"#{row[0]},{row}\n" for row in ROWS.split()),
    "inches": "x,y,part\n" + ROWS.replace("\n", ',5" pipe\n'),
    "line break in a name": 'x,y,"long\nname"\n' + ROWS.replace("\n", ",a\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(read, form):
    table = read(FORMS[form])
    assert (list(values(table, "x")), list(values(table, "y"))) == (X, Y)
    assert table.find("x") in table.candidates()


def test_without_a_header_no_row_is_lost(read):
    table = read("# two words too many\n" + ROWS)
    assert table.names == ["", ""]
    assert list(values(table, "2")) == Y


def test_one_column_with_decimal_commas_is_not_two(read):
    assert list(values(read("depth\n1,5\n2,25\n3,75\n"), "depth")) == [1.5, 2.25, 3.75]


def test_an_empty_line_in_a_single_column_is_a_gap(read):
    np.testing.assert_equal(values(read("y\n1\n\n3\n4\n\n\n"), "y"), [1, np.nan, 3, 4])


def test_decimals_that_first_appear_late_are_kept(read):
    assert values(read(column([*range(5000), "0,5"])), "y")[-1] == 0.5


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "#DIV/0!", "#N/A", "-", "?"])
def test_words_for_a_gap(read, gap):
    table = read(f"y,x\n{gap},1\n2.5,2\n{gap},3\n4,4\n")
    np.testing.assert_equal(values(table, "y"), [np.nan, 2.5, np.nan, 4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        (CLEAN.replace("1300", "13OO"), r"line 4, column 'y': '13OO' is not a number"),
        (CLEAN.replace("1.5", "about 1.5"), r"line 2, column 'y'"),
        ("# note\n\n" + CLEAN.replace("3,1300", "\n3,<5"), r"line 7, column 'y': '<5'"),
        ('x,y,z\n1,2,"a\nb"\n2,3,c\n3,4,c\n4,no,c\n', "line 6, column 'y'"),
        (CLEAN.replace("1300", "inf"), "line 4.*infinite"),
        (CLEAN.replace("1300", "1,300"), "line 4 does not have 2 cells"),
        (CLEAN.replace(".", ",").replace("1300", "1300,0"), "line 1 names 2 columns, but the rows have 3"),
        ("x y z\n1 2 3\n2 3\n3 4 5\n4 5 6\n", "line 3 does not have 3 cells"),
        (column(["1.5", "2,5", "3.5", "4.5"]), "line 3.*'2,5' is not a number"),
        (column(["1.250", "2.500", "3.750"]), "line 2.*decimals or thousands.*--decimal"),
        (column(["01/02/2024", "02/02/2024"]), "line 2.*--date-order dmy or --date-order mdy"),
        (column(["2024-01-30", "2024-01-31", "2024-02-30"]), "line 4.*not a date"),
        (column(["29/03/58", "29/12/01"]), "line 2.*either century"),
        ("site,2023,2024\na,1,2\nb,3,4\n", "line 1 could be a header or data"),
        (ROWS.replace("1.5", "oops"), "line 1 could be a header or data"),
        ("x\ty\n1\t1.250\n2\t950\n", "decimals or thousands"),
        ("0,1\n0.5,0.25\n1.5,2.25\n", "--header 1, or --header 0"),
        ('x,y\n1,"2\n2,3\n3,4\n', "quotation mark"),
        ("x,y,y\n1,2,3\n2,3,4\n", "2 columns 'y'"),
        ("a,b\n1,2\n2,3\n", "no column 'y'. Its columns are: 1 'a', 2 'b'"),
        (bytes(300), "not text"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        values(read(content), "y")


def test_flags_settle_what_is_ambiguous(read):
    assert values(read(column(["1.250", "2.500"]), decimal=","), "y")[0] == 1250
    assert values(read(column(["1.250", "2.500"]), decimal="."), "y")[0] == 1.25
    assert len(read("0,1\n0.5,0.25\n1.5,2.25\n", header=0)) == 3
    assert read("name,2023,2024\na,1,2\nb,3,4\n", header=1).names == ["name", "2023", "2024"]
    assert read("x,Вес\n1,2\n".encode("cp1251"), encoding="cp1251").names[1] == "Вес"  # noqa: RUF001
    for order, month in (("dmy", 2), ("mdy", 1)):
        seconds = values(read(column(["01/02/2024"] * 2), date_order=order), "y")[0]
        assert datetime.datetime.fromtimestamp(seconds, datetime.UTC).month == month


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%d %b %Y"),
        *("%d-%b-%y", "%B %d, %Y", "%d %B %Y", "%d%b%Y", "%Y-%m", "%b %Y", "%m/%Y", "%Y-%m-%d %H:%M"),
        *("%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M:%S,%f", "%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M:%S"),
        *("%b-%y", "%A, %B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%c"),
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M:%S+02:00"),
    ],
)
def test_spellings_of_dates(read, pattern):
    moments = [datetime.datetime(2024, 5, 3, 14, 5, 6, 250000), datetime.datetime(2024, 6, 30, 0, 45)]
    cells = [moment.strftime(pattern) for moment in moments]
    expected = [
        datetime.datetime.strptime(c, pattern).replace(tzinfo=datetime.UTC).timestamp() for c in cells
    ]
    assert list(values(read(column(cells)), "y") + 7200 * ("+02" in pattern)) == expected


def test_times_alone_are_seconds_and_a_record_runs_on_past_midnight(read):
    assert list(values(read(column(["1:02.5", "36:10:05,25", "12:30 AM", "1:00 pm"])), "y")) == [
        62.5,
        130205.25,
        1800,
        46800,
    ]
    assert list(read(column(["23:59", "00:00", "00:01"])).places(1)) == [86340, 86400, 86460]


def test_three_decimals_between_tabs_are_read_with_a_note(read):
    table = read("x\ty\n1\t315.710\n2\t316.100\n")
    assert list(values(table, "y")) == [315.71, 316.1]
    assert "--decimal ," in table.notes[0]


def test_a_damaged_file_is_read_or_refused_but_never_crashes(read):
    rng = np.random.default_rng(0)
    forms = [form.encode() if isinstance(form, str) else form for form in FORMS.values()]
    forms += [column(["31/01/2024 10:00", "1 Feb 2024", "12:30"]).encode()] * 5
    outcomes = set()
    for form in forms * 2:
        damaged = np.frombuffer(form, np.uint8).copy()
        damaged[rng.integers(len(damaged), size=3)] = rng.choice(list(b'",;\n\t #-:/0e\x00\xff'), 3)
        try:
            table = read(damaged.tobytes())
            outcomes |= {len(table.column(index).values) == len(table) for index in table.candidates()}
        except ValueError as error:
            outcomes.add("data.csv" in str(error) and "refused")
    assert outcomes == {True, "refused"}


def test_a_date_takes_its_time_from_the_next_column(read):
    table = read("day,clock,y\n1970-01-01,23:30,1\n1970-01-02,00:30:15,2\n")
    assert table.candidates() == [0, 2]
    assert list(values(table, "day")) == [84600, 88215]


@pytest.mark.parametrize(
    ("code", "low", "high"),
    [("-9999", -20, 30), ("-99.99", 313, 400), ("-200", 2, 1479), ("999.9", 0, 40), ("1e+36", 0, 1)],
)
def test_a_code_for_a_gap_is_never_taken_as_data_in_silence(read, code, low, high):
    cells = [*np.linspace(low, high, 200).round(4), code, code]
    with pytest.raises(ValueError, match=f"line 202.*--missing {code.replace('+', '.')} "):
        values(read(column(cells)), "y")
    assert np.isnan(values(read(column(cells), missing=[code]), "y")).sum() == 2
    assert values(read(column(cells), missing=["none"]), "y")[-1] == float(code)


def test_two_codes_do_not_hide_each_other(read):
    with pytest.raises(ValueError, match="--missing -9999 "):
        values(read(column([*range(50), -9999, -9999, -8888, -8888])), "y")


def test_levels_and_round_ends_are_data(read):
    for cells in ([0, 0, 1, 1, 999, 999], [-100, -100, *range(-90, 100, 10)], [-1, -1, *range(9), 9]):
        assert list(values(read(column(cells)), "y")) == cells


def test_another_isolated_extreme_is_remarked_on(read):
    table = read(column([0, 0, *range(1000, 1020)]))
    values(table, "y")
    assert "--missing 0" in table.notes[0]


def test_labels_are_text_with_one_form_of_each_accent(read):
    parsed = read(column(["caf\u00e9", " cafe\u0301 ", "None", "NA"])).column(1)
    assert parsed.variable.categories == ("None", "caf\u00e9")
    np.testing.assert_equal(parsed.values, [1, 1, 0, np.nan])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert list(values(files.read_table(Path("-"), Reading()), "y")) == Y


def test_a_workbook_with_a_title_dates_and_an_error(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("log")
        sheet.write("B2", "A title")
        sheet.write_row("B4", ["day", "y"])
        sheet.write_column("B5", [datetime.date(1970, 1, day) for day in (2, 3, 4)])
        sheet.write_column("C5", [1.234, 0, 2.345])
        sheet.write_formula("C6", "=1/0", None, "#DIV/0!")
        book.add_worksheet("other").write_column("A1", ["z", 7, 8])
    table = files.read_table(tmp_path / "book.xlsx", Reading())
    assert list(values(table, "day") / 86400) == [1, 2, 3]
    np.testing.assert_equal(values(table, "y"), [1.234, np.nan, 2.345])
    assert table.line(0) == 5
    assert "--sheet for 'other'" in table.notes[-1]
    assert list(values(files.read_table(tmp_path / "book.xlsx", Reading(sheet="OTHER")), "z")) == [7, 8]


def test_a_cover_sheet_is_passed_over_and_a_far_stray_cell_is_refused(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("cover").write_column("A1", ["Test report", "Rig 4"])
        book.add_worksheet("log").write_column("A1", ["y", *range(30)])
        book.add_worksheet("long").write_column("A1", ["z", *range(300)])
    assert files.read_table(tmp_path / "book.xlsx", Reading()).names == ["y"]
    monkeypatch.setattr(paths, "MAX_SHEET_CELLS", 100)
    with pytest.raises(ValueError, match="301 cells, over the limit of 100"):
        files.read_table(tmp_path / "book.xlsx", Reading(sheet="long"))


def test_gzipped_text_is_read_within_the_limit_on_text(read, monkeypatch):
    assert list(values(read(gzip.compress(GERMAN.encode()), "data.csv.gz"), "y")) == Y
    with pytest.raises(ValueError, match="cannot be read as gzip"):
        read(gzip.compress(CLEAN.encode())[:-9], "data.csv.gz")
    monkeypatch.setattr(paths, "MAX_TABLE_BYTES", 500)
    with pytest.raises(ValueError, match="over the limit of 500"):
        read(gzip.compress(100 * ROWS.encode()), "data.csv.gz")


def test_a_name_may_be_given_without_its_unit_unless_that_leaves_two(read):
    table = read("Temp [°C],p (kPa),p (bar)\n1,2,3\n4,5,6\n")
    assert (table.find("temp"), table.find("P (bar)"), table.matches("Temp [K]")) == (0, 2, [])
    with pytest.raises(ValueError, match="has 2 columns 'p'"):
        table.find("p")


def test_a_flag_may_list_columns_unless_a_name_has_the_comma(read):
    assert read('a,b,"a,b"\n1,2,3\n4,5,6\n').find_all(["b,1", "a,b"]) == [1, 0, 2]


LOGGERS = {
    "LabVIEW": ("Delta_X,0.001\n***End_of_Header***,\nx,y,Comment\n" + ROWS).replace(",", "\t"),
    "Campbell": '"TOA5","CR1000","123"\n"x","y"\n"TS","Deg C"\n"","Avg"\n' + ROWS,
    "restarted": CLEAN.replace("3,1300", "x,y\n3,1300"),
    "with a footer": CLEAN + "\nSource: lab 4\n",
}


@pytest.mark.parametrize("form", LOGGERS)
def test_what_loggers_write_around_the_rows_is_passed_over(read, form):
    table = read(LOGGERS[form])
    assert (list(values(table, "x")), list(values(table, "y"))) == (X, Y)


def test_a_last_line_that_was_cut_short_is_remarked_on(read):
    assert "cut short" in read("a,b,c\n1,100,3\n2,400,5\n3,900,7\n4,16").notes[0]


def test_a_time_with_points_joins_its_date(read):
    table = read("Date;Time;y\n13/01/1970;18.00.00;1\n13/01/1970;19.10.12;2\n")
    assert list(values(table, "Date") - 12 * 86400) == [18 * 3600, 19 * 3600 + 612]
    assert read("Time;y\n18.00.00;1\n19.10.12;2\n").column(0).kind == "time"


@pytest.mark.parametrize("stamp", ["17000000000000000{:02}", "2024-01-05T10:00:00.0000000{:02}"])
def test_time_stamps_finer_than_a_float_are_not_merged_in_silence(read, stamp):
    with pytest.raises(ValueError, match="past their 16th digit"):
        read(column(map(stamp.format, range(20)))).column(1)


def test_labels_keep_their_symbols(read):
    assert read(column(["5 m²", "Su\u0308d", "Süd"])).column(1).variable.categories == ("5 m²", "Süd")


def test_parquet_keeps_its_types(tmp_path):
    days = [datetime.date(1970, 1, 2), None]
    frame = pl.DataFrame({"day": days, "y": pl.Series([1.5, -99.99], dtype=pl.Float32), "site": ["b", "a"]})
    frame.write_parquet(tmp_path / "data.parquet")
    table = files.read_table(tmp_path / "data.parquet", Reading(missing=["-99.99"]))
    np.testing.assert_equal(
        [table.column(i).values for i in range(3)], [[86400, np.nan], [1.5, np.nan], [1, 0]]
    )


@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet", "data.npy"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(ValueError, match=name):
        read(CLEAN, name)


@pytest.mark.parametrize(
    ("limit", "thing"), [("MAX_TABLE_BYTES", "bytes"), ("MAX_CELLS", "cells"), ("MAX_COLUMNS", "columns")]
)
def test_limits(read, monkeypatch, limit, thing):
    monkeypatch.setattr(paths, limit, 1)
    with pytest.raises(ValueError, match=f"{thing}, over the limit of 1"):
        read(CLEAN)
