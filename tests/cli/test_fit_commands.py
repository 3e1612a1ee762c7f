"""fit, predict, density and info, from a user's file to the numbers that come back."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from PIL import Image

import wavefit as wf
from wavefit.datasets.records import CO2_PATH

X = np.linspace(0, 3, 40)


def printed(result):
    return pl.read_csv(io.StringIO(result.out))


def test_the_co2_record_becomes_a_function_of_dates(wavefit):
    Path("co2.csv").write_bytes(CO2_PATH.read_bytes())
    facts = wavefit("fit co2.csv -o co2.wfm --plot co2.png --json").facts
    assert facts["n_unlabelled"] == 59
    assert facts["held_out"]["rmse"] < 0.6 < 2 < facts["held_out"]["linear_rmse"]
    assert Image.open("co2.png").width > 800
    result = printed(wavefit("predict co2.wfm co2.csv --gradient --interval 0.9"))
    assert (result["date"][0], result["prediction"].null_count()) == ("1958-03-29", 0)
    assert result["gradient_date_per_year"].mean() == pytest.approx((371.5 - 316.1) / 43.75, abs=0.1)
    assert 0.85 < result["co2"].is_between(result["low"], result["high"]).mean() < 0.99
    assert "date: 1958-03-29 to 2001-12-29" in wavefit("info co2.wfm").out


def test_the_order_and_spelling_of_a_file_do_not_change_the_model(wavefit, table, noise):
    table(x=X, y=np.sin(2 * X) + noise(0, 0.05, 40))
    header, *rows = Path("data.csv").read_text().replace(",", ";").replace(".", ",").splitlines()
    Path("other.csv").write_text("\r\n".join(["A title", "", header, *rows[::-1]]), encoding="utf-16")
    wavefit("fit data.csv -o a.wfm --holdout 0")
    wavefit("fit other.csv -o b.wfm --holdout 0")
    assert Path("a.wfm").read_bytes() == Path("b.wfm").read_bytes()


def test_nothing_is_written_unasked(wavefit, table):
    table(x=X, y=2 * X)
    assert "Held out" in wavefit("fit data.csv").out
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_predict_matches_columns_by_name_and_counts_rows_outside(wavefit, table, noise):
    a, b, site = noise(size=60), noise(size=60), np.tile(["east", "north", "west"], 20)
    table(id=[f"run {i}" for i in range(60)], a=a, site=site, b=b, y=a - 2 * b + 5 * (site == "north"))
    facts = wavefit("fit data.csv --y Y -o m.wfm --plot m.png --json").facts
    assert facts["inputs"] == ["a", "site", "b"]
    assert "'id' is left out" in facts["notes"][0]
    table(
        "new.csv", B=[0.5, 0.0, 0.0], note=["k", "l", "m"], SITE=["NORTH.", "west", "moon"], A=[0.1, 9.0, 0.0]
    )
    result = wavefit("predict m.wfm new.csv --gradient --json")
    rows = printed(result)
    assert rows.columns == ["B", "note", "SITE", "A", "prediction", "gradient_a", "gradient_b"]
    assert rows.row(0)[-3:] == pytest.approx((4.1, 1, -2), abs=1e-3)
    assert (result.facts["n_outside"], result.facts["n_gaps"]) == (1, 1)
    assert "'moon'" in result.facts["notes"][0]
    table("new.csv", a=[1.0, 2.0], c=[1.0, 2.0])
    wavefit("predict m.wfm new.csv", fails="no column 'site', which the model needs")


def test_a_target_of_text_is_classified(wavefit, table, noise):
    side = np.repeat([-3.0, 3.0], 20)
    table(size=side + noise(size=40), kind=np.where(side > 0, "=big", "$small$"))
    assert wavefit("fit data.csv -o m.wfm --plot m.png --json").facts["held_out"]["accuracy"] == 1
    rows = printed(wavefit("predict m.wfm data.csv"))
    assert rows["prediction"].to_list() == ["$small$"] * 20 + ["'=big"] * 20
    assert rows["probability_=big"][-1] > 0.9
    wavefit("predict m.wfm data.csv --gradient", fails="Leave out --gradient")


def test_two_inputs_two_outputs_and_weights(wavefit, table, noise):
    a, b = noise(size=(2, 40))
    table(a=a, b=b, p=a + b + 50 * (X == 0), q=a - b, w=1.0 * (X > 0))
    wavefit("fit data.csv --y p --y q --sample-weight w -o m.wfm --plot m.svg --holdout 0")
    rows = printed(wavefit("predict m.wfm data.csv"))
    np.testing.assert_allclose(rows["prediction_p", "prediction_q"], np.c_[a + b, a - b], atol=1e-3)


def test_outliers_are_given_by_their_lines(wavefit, table, noise):
    y = X + noise(0, 0.02, 40)
    y[[3, 20]] += 2
    table(x=X[::-1], y=y[::-1])
    assert wavefit("fit data.csv --robust --holdout 0 --plot m.png --json").facts["outlier_lines"] == [21, 38]


def test_the_linear_baseline_is_spared_the_outliers_too(wavefit, table, noise):
    a, b = noise(size=(2, 60))
    table(a=a, b=b, y=a - b + noise(0, 0.05, 60) + 30 * (np.arange(60) % 10 == 0))
    facts = wavefit("fit data.csv --y y --robust --n-wavelons 1 --n-networks 2 --plot m.png --json").facts
    assert facts["model"]["n_networks"] == 2
    assert facts["held_out"]["linear_rmse"] < 0.1


def test_flags_of_the_two_engines_do_not_mix_and_inputs_are_limited(wavefit, table, noise):
    table(x=X, y=X)
    assert wavefit("fit data.csv --sigma 0.5 --holdout 0 --json").facts["model"]["sigma"] == pytest.approx(
        0.5
    )
    wavefit("fit data.csv --keep 9 --n-wavelons 2", fails="--keep is for the grid engine, and --n-wavelons")
    table(**{f"c{i}": noise(size=6) for i in range(258)})
    wavefit("fit data.csv --y 1", fails="257 inputs, over the limit of 256")


def test_the_codes_for_a_gap_are_remembered(wavefit, table):
    table(x=np.where(X < 0.1, -9999, X), y=2 * X)
    wavefit("fit data.csv", fails="line 2, column 'x': -9999 stands far")
    assert wavefit("fit data.csv --missing -9999 -o m.wfm --holdout 0 --json").facts["n_unplaced"] == 2
    assert printed(wavefit("predict m.wfm data.csv"))["prediction"].null_count() == 2


def test_a_model_saved_from_python_takes_columns_in_order(wavefit):
    wf.save(wf.grid.GridFunction(X**2, (X,)), "m.wfm", labels=["anything"])
    np.save("x.npy", [1.0, 2.0])
    assert printed(wavefit("predict m.wfm x.npy"))["prediction"].to_list() == pytest.approx([1, 4])


def test_a_picture_is_a_function_of_row_and_column(wavefit, table):
    rows, columns = np.mgrid[:20, :24]
    Image.fromarray(np.dstack([rows, 2 * columns, rows + columns]).astype(np.uint8)).save("in.png")
    wavefit("fit in.png -o m.wfm --plot m.png")
    table(row=[2.5], column=[4.25])
    assert printed(wavefit("predict m.wfm data.csv")).row(0)[2:] == pytest.approx((2.5, 8.5, 6.75), abs=1e-3)


def test_sound_is_a_function_of_seconds_and_keep_counts_neurons(wavefit):
    soundfile.write("in.wav", np.sin(np.arange(1000) / 100), 2000, "DOUBLE")
    facts = wavefit("fit in.wav --keep 40 -o m.wfm --plot m.png --json").facts
    assert facts["model"]["n_parameters"] == 40
    assert wf.load("m.wfm")(0.25) == pytest.approx(np.sin(5), abs=1e-2)


def test_noise_names_the_kind_for_a_record(wavefit, table):
    x = np.arange(600.0)
    table(x=x, y=np.random.default_rng(0).poisson(20 + 15 * np.sin(x / 50)))
    assert "poisson" in wavefit("fit data.csv --noise poisson --holdout 0").out


def test_a_density_integrates_to_one_within_its_bounds(wavefit, table):
    table(wait=np.append(np.nan, np.random.default_rng(0).exponential(size=300)))
    facts = wavefit("density data.csv --bounds 0: -o d.wfm --plot d.png --json").facts
    assert facts["n_dropped"] == 1
    table("grid.csv", wait=np.linspace(-1, 15, 3201))
    rows = printed(wavefit("predict d.wfm grid.csv"))
    assert rows["prediction"].sum() * 0.005 == pytest.approx(1, abs=0.01)
    assert rows["prediction"][0] == 0


def test_info_reads_the_kind_of_function(wavefit, table):
    x, tear = wf.datasets.curve("tear")
    table(x=x[::-1], y=tear[::-1])
    np.save("rough.npy", wf.datasets.curve("weierstrass")[1])
    assert wavefit("info data.csv --plot c.png --json").facts["reading"] == "piecewise smooth"
    assert wavefit("info rough.npy --json").facts["reading"] == "fractal"


def test_info_lists_a_faulty_column_with_the_others(wavefit):
    Path("data.csv").write_text("a,b,c\n1,2,x\n2,two,y\n3,4,\n")
    a, b, c = wavefit("info data.csv --json").facts["columns"]
    assert (a["kind"], c["kind"], c["gaps"]) == ("number", "text", 1)
    assert "line 3" in b["error"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit data.csv", "with --y. Its columns are: 1 'a', 2 'b', 3 'few'"),
        ("fit data.csv --y c", "no column 'c'"),
        ("fit data.csv --y few", "'few' has 4 values, and a fit needs 5"),
        ("fit data.csv --x a --y a", "named twice"),
        ("fit data.csv --y b -o data.csv", "would overwrite"),
        ("fit data.csv --y b -o no/m.wfm", "does not exist"),
        ("fit data.csv --y b --plot m.gif", "must end in"),
        ("fit data.csv --y b --method best", "'--method'"),
        ("fit data.csv --encoding klingon", "--encoding"),
        ("predict data.csv data.csv", "data.csv"),
        ("density data.csv --x a --bounds 0", "LOW:HIGH"),
        ("fits", "No such command"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(wavefit, table, line, message):
    table(a=X, b=X**2, few=np.where(X < 0.3, X, np.nan))
    wavefit(line, fails=message)
