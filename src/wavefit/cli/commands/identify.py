"""``wavefit identify``."""

from typing import Annotated, Any

import numpy as np
from typer import Option

import wavefit as wf

from .. import choosing, files, options, wording
from ..console import Summary, counted, rounded
from ..files import paths
from ..labels import Fitted, Labels
from ..timeline import find_timeline

Lags = Annotated[str, Option(metavar="LAGS", help="auto; or the longest lag, such as 4; or a list, 1,2,12.")]


@options.reads_files
def run(
    data: options.Data,
    reading: options.Reading,
    u: options.Drivers = None,
    y: options.Targets = None,
    output: options.ModelOutput = None,
    plot: options.Plot = None,
    x: options.Time = None,
    y_lags: Lags = "auto",
    u_lags: Lags = "auto",
    delay: Annotated[int | None, Option(min=0, metavar="N", help="A known dead time, in samples.")] = None,
    n_wavelons: options.Wavelons = None,
    n_networks: options.Networks = None,
    validation: Annotated[
        float | None, Option(metavar="SHARE", help="The samples held out at the end. Default: 0.25.")
    ] = None,
    as_json: options.Json = False,
    random_state: options.RandomState = 0,
    workers: options.Workers = None,
) -> None:
    """Identify a dynamic system from its input and output.

    Rows are evenly timed samples. A gap splits the record. With two columns, the first is u and the second y.
    """
    paths.check_output(output, None, data)
    paths.check_plot(plot, data, output)
    table = files.read_table(data, reading, keep_empty=True)
    drivers = table.find_all(u)
    measured = choosing.targets(table, y, drivers)
    timeline = find_timeline(table, x, drivers + measured)
    drivers = drivers or [i for i in table.candidates() if i not in (*measured, timeline.column)]
    if not u and len(drivers) != 1:
        raise ValueError(f"Say which column drives the system, with --u. {table.listing()}")
    U, Y = table.numbers(drivers), table.numbers(measured)

    lags = {"y_lags": _lags(y_lags, "--y-lags"), "u_lags": _lags(u_lags, "--u-lags")}
    flags = options.given(delay=delay, n_wavelons=n_wavelons, n_networks=n_networks, validation=validation)
    estimator = wf.NARX(**lags, **flags, random_state=random_state, workers=workers)
    records = [
        None if part is None else [part[rows] for rows in timeline.runs] for part in (U, Y, timeline.times)
    ]
    estimator.fit(*records)

    inputs, outputs = ([table.column(index) for index in side] for side in (drivers, measured))
    labels = Labels.of(table, inputs, outputs, timed=timeline.times is not None)
    summary = wording.about_table(table)
    wording.add_timeline(summary, table, timeline)
    wording.add_columns(summary, "Input" + "s" * (len(inputs) > 1), "inputs", inputs)
    wording.add_columns(summary, "Output" + "s" * (len(outputs) > 1), "outputs", outputs)
    gappy = np.flatnonzero(np.isnan(np.hstack([U, Y])).any(axis=1))
    wording.add_rows(summary, "Gaps", table, gappy, "with a gap, where the record is split", "n_gaps")
    _add_result(summary, estimator.model_.summary(), estimator.report_, labels)
    summary.note(table.notes)

    def draw() -> Any:
        return wf.plot.identification(estimator.report_, inputs=labels.inputs, outputs=labels.outputs)

    Fitted(estimator.model_, labels, summary, draw).finish(output, plot).show(as_json)


def _lags(text: str, flag: str) -> Any:
    if text == "auto":
        return text
    try:
        return [int(lag) for lag in text.split(",") if lag] if "," in text else int(text)
    except ValueError:
        raise ValueError(f"{flag} must be auto, a number such as 4, or a list such as 1,2,12.") from None


def _add_result(summary: Summary, facts: dict[str, Any], report: Any, labels: Labels) -> None:
    summary.add("Model", wording.model(facts), model=facts, held_out=report.summary())
    summary.add("Lags", wording.lags(facts))
    for k, variable in enumerate(labels.outputs):
        summary.add(
            "" if k else "Held out",
            f"{variable.name}: free-run fit {report.fit[k]:.1f}%, RMSE {rounded(report.rmse[k])}, on "
            f"{counted(len(report.samples), 'sample')}; linear ARX has {report.linear_fit[k]:.1f}%, "
            f"{rounded(report.linear_rmse[k])}",
        )
