"""identify and simulate."""

import io

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

FLAGS = "--y-lags 1 --u-lags 1 --n-wavelons 0"


@pytest.fixture
def plant(noise):
    u = noise(size=300)
    return u, lfilter([0, 0.5], [1, -0.8], u)


def simulation(result):
    return pl.read_csv(io.StringIO(result.out))["simulation"].to_numpy()


def test_a_plant_is_found_and_run_on_other_columns(wavefit, table, plant):
    u, y = plant
    table(valve=u, level=y)
    assert wavefit(f"identify data.csv {FLAGS} -o m.wfm --plot m.png --json").facts["held_out"]["fit"][0] > 99
    result = wavefit("simulate m.wfm data.csv --plot s.png --json")
    np.testing.assert_allclose(simulation(result), y, atol=1e-3)
    assert result.facts["n_start"] == 50
    table(other=np.ones(60))
    np.testing.assert_allclose(simulation(wavefit("simulate m.wfm data.csv --u other")), 2.5, atol=1e-2)
    from_zero = simulation(wavefit("simulate m.wfm data.csv --u other --y0 0"))
    np.testing.assert_allclose(from_zero, 2.5 * (1 - 0.8 ** np.arange(60)), atol=1e-2)
    wavefit("predict m.wfm data.csv", fails="wavefit simulate")
    assert "y at 1" in wavefit("info m.wfm").out


def test_rows_are_put_in_order_of_time_and_never_joined_over_a_break(wavefit, table, plant):
    kept = np.r_[:120, 140:300][::-1]
    u, y = (values[kept] for values in plant)
    table(time=0.5 * kept, u=u, y=y)
    facts = wavefit(f"identify data.csv --y y {FLAGS} -o m.wfm --json").facts
    assert facts["held_out"]["rmse"][0] < 1e-3
    np.testing.assert_allclose(simulation(wavefit("simulate m.wfm data.csv")), y, atol=1e-3)
    table(time=0.1 * kept, u=u, y=y)
    wavefit("simulate m.wfm data.csv", fails="0.1 apart in time, and the model's were 0.5")


def test_an_empty_row_splits_the_record(wavefit, table, plant):
    u, y = (np.where(np.arange(300) == 100, np.nan, values) for values in plant)
    table(u=u, y=y)
    facts = wavefit(f"identify data.csv {FLAGS} --json").facts
    assert facts["n_gaps"] == 1
    assert facts["held_out"]["rmse"][0] < 1e-3


def test_uneven_times_are_named(wavefit, table, plant):
    table(time=np.arange(300) + 0.3 * (np.arange(300) == 9), u=plant[0], y=plant[1])
    wavefit("identify data.csv --u u --y y", fails="line 11: the record is unevenly timed")
