import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from wavefit.cli import main


@pytest.fixture
def wavefit(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder. It must succeed, unless ``fails`` gives words of its message."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=None):
        status = main(line.split())
        out, err = capsys.readouterr()
        err = "".join(line for line in err.splitlines(keepends=True) if "compiling" not in line)
        if fails is None:
            assert status == 0, err
        else:
            assert status != 0
            assert fails in err
            assert (err.count("\n"), out) == (1, "")
        facts = json.loads(out if out.startswith("{") else err) if "--json" in line and not fails else None
        return SimpleNamespace(out=out, err=err, facts=facts)

    return run


@pytest.fixture
def table(tmp_path):
    """Write columns as a CSV file."""

    def write(name="data.csv", **columns):
        pl.DataFrame(columns, nan_to_null=True).write_csv(tmp_path / name)

    return write


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal
