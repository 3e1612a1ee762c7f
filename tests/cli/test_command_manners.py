"""What every command does alike: text stays text, old files stay whole, and little is loaded or said."""

import datetime
import errno
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numba
import numpy as np
import polars as pl
import pytest

import wavefit as wf
from wavefit._threads import map_jobs
from wavefit.cli import app, console, files, main
from wavefit.cli.options import Reading

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1"]


@pytest.fixture
def model(wavefit, table):
    x = np.arange(8.0)
    wf.save(wf.grid.GridFunction(x**2, (x,)), "m.wfm")
    table(x=[-1.5, 2.0, 3.0, 4.0, 5.0], **{"=note": FORMULAS})


def test_copied_text_never_runs_as_a_formula(wavefit, model):
    rows = pl.read_csv(io.StringIO(wavefit("predict m.wfm data.csv").out))
    assert rows["'=note"].to_list() == [f"'{cell}" for cell in FORMULAS]
    assert rows["x"][0] == -1.5
    wavefit("predict m.wfm data.csv -o out.xlsx")
    with zipfile.ZipFile("out.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert "=1+1" in files.read_table(Path("out.xlsx"), Reading()).column(1).variable.categories


def test_text_above_the_rows_does_not_run_either(tmp_path):
    (tmp_path / "a.csv").write_text('=title\nx,"@y"\n-,-\n1,2\n3,-4\n')
    files.write_table(files.read_table(tmp_path / "a.csv", Reading()), tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == "'=title\nx,\"'@y\"\n-,-\n1,2\n3,-4\n"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_dates_come_back_as_dates_and_labels_as_labels(tmp_path, suffix):
    (tmp_path / "a.txt").write_text("when;serial;y\n30.01.2024 10:30;007;1,5\n31.01.2024 11:00;008;2,5\n")
    table = files.read_table(tmp_path / "a.txt", Reading())
    seconds = table.column(0).values
    files.write_table(table, tmp_path / f"b{suffix}", changed={2: table.column(2).values * 2})
    again = files.read_table(tmp_path / f"b{suffix}", Reading())
    assert seconds[0] == datetime.datetime(2024, 1, 30, 10, 30, tzinfo=datetime.UTC).timestamp()
    np.testing.assert_array_equal(again.column(0).values, seconds)
    assert (again.cells[0, 1], list(again.column(2).values)) == ("007", [3, 5])


def test_a_new_column_does_not_replace_an_old_one(wavefit, model):
    wavefit("predict m.wfm data.csv -o data.csv")
    wavefit("predict m.wfm data.csv -o data.csv --x x")
    assert pl.read_csv("data.csv").columns[2:] == ["prediction_", "prediction"]


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_full_disk_or_an_interrupt_leaves_the_old_file(wavefit, model, monkeypatch, trouble):
    def fail(_):
        raise trouble

    Path("out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    assert main(["predict", "m.wfm", "data.csv", "-o", "out.csv"]) == (
        1 if isinstance(trouble, OSError) else 130
    )
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 3


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".npy", ".png", ".tif", ".wav"])
def test_a_write_that_fails_half_way_names_the_file_and_leaves_the_old_one(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    values = np.random.default_rng(0).integers(0, 256, (4000, 2), np.uint8 if suffix == ".png" else np.int16)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"Cannot write .*{path.name}"):
            files.write_array(files.Samples(values, rate=8000, bits=16), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_interrupt_inside_a_kernel_is_no_traceback(model, monkeypatch):
    def kernel(*_):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as interrupt:
            raise SystemError("returned a result with an exception set") from interrupt

    monkeypatch.setattr(wf.grid.GridFunction, "__call__", kernel)
    assert main(["predict", "m.wfm", "data.csv"]) == 130


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".npy", ".png", ".jpg", ".tif", ".wav", ".flac"])
def test_a_damaged_file_is_read_or_named(wavefit, capsys, suffix):
    rng, path = np.random.default_rng(0), Path(f"damaged{suffix}")
    values = rng.integers(0, 100, (12, 2))
    sound = files.Samples(values.astype(np.int16), (1,), rate=8000, bits=16)
    files.write_array(sound if suffix in files.paths.SOUNDS else files.Samples(values.astype(np.uint8)), path)
    whole = np.fromfile(path, np.uint8)
    for _ in range(40):
        np.where(rng.random(len(whole)) < 2 / len(whole), rng.integers(256, dtype=np.uint8), whole).tofile(
            path
        )
        status = main(["compress", path.name, "-o", "out.wfz", "--max-error", "0"])
        assert status == 0 or any(word in capsys.readouterr().err for word in (path.name, "olumn", "memory"))


def test_a_link_to_the_input_is_the_input(wavefit, model):
    Path("link.png").symlink_to("data.csv")
    wavefit("fit data.csv --plot link.png", fails="would overwrite")


def test_control_codes_from_a_file_do_not_reach_the_terminal(wavefit):
    Path("data.csv").write_text("a,\x1b[2Jb\n1,2\n3,4\n")
    assert "\x1b" not in wavefit("info data.csv").out


def test_compiling_is_said_once_and_only_when_it_happens(capsys):
    kernels = [numba.njit(lambda: 1), numba.njit(lambda: 2)]
    for said in (1, 0):
        with console.attended():
            assert [kernel() for kernel in kernels] == [1, 2]
        assert capsys.readouterr().err.count("compiling") == said


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with console.attended():
        map_jobs(abs, range(3), label="Counting")
    out, err = capsys.readouterr()
    assert (out, "Counting" in err) == ("", terminal)


def test_help_loads_no_heavy_library():
    script = "import sys; from wavefit.cli import main; main(['fit', '--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "polars", "matplotlib", "scipy", "sklearn", "rich"} & set(loaded.split())


@pytest.mark.parametrize("command", [command.name for command in app.registered_commands])
def test_the_manual_names_every_flag(wavefit, command):
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "commands.md").read_text("utf-8") + (docs / "files.md").read_text("utf-8")
    flags = {word.strip(".,;") for word in wavefit(f"{command} --help").out.split() if word.startswith("--")}
    assert [flag for flag in flags if f"`{flag}" not in manual] == []
