"""``wavefit simulate``."""

from typing import Annotated, Any

import numpy as np
from typer import Option

import wavefit as wf

from ...checks import Array
from .. import choosing, files, options, wording
from ..console import Summary, counted, rounded
from ..figures import save_plot
from ..files import paths
from ..labels import Labels, read_model
from ..timeline import Timeline, find_timeline


@options.reads_files
def run(
    model_file: options.Model,
    data: options.Data,
    reading: options.Reading,
    output: options.TableOutput = None,
    plot: options.Plot = None,
    u: options.Drivers = None,
    y: options.Targets = None,
    x: options.Time = None,
    start: Annotated[
        int | None,
        Option(
            min=0, metavar="N", help="Measured outputs to start from. Default: 50, or a fifth of the rows."
        ),
    ] = None,
    y0: Annotated[
        list[float] | None, Option("--y0", metavar="Y", help="Where each output starts if not measured.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run an identified system freely on a table of inputs.

    The table comes back with a column "simulation". If it has the measured output too, the run starts from
    its first samples and is scored on the rest; otherwise it starts from --y0, or at rest.
    """
    paths.check_output(output, paths.TABLES, model_file)
    paths.check_plot(plot, data, model_file, output)
    model, labels = read_model(model_file)
    if not hasattr(model, "simulate"):
        raise ValueError(f"{model_file} holds no dynamic system. Evaluate it with wavefit predict.")
    table = files.read_table(data, reading.with_codes(labels.missing), keep_empty=True)
    drivers = choosing.of_model(table, labels.inputs, labels.named, u, "--u")
    measured = _measured(table, labels, y, drivers)
    timeline = find_timeline(table, x, drivers + measured)
    _check_rate(timeline, model.dt if labels.timed else None)
    U = table.numbers(drivers)
    Y = table.numbers(measured) if measured else np.full((len(U), model.n_outputs), np.nan)

    simulated, free = _simulate(model, U, Y, timeline, start, y0)
    if plot:
        order = np.concatenate(timeline.runs)
        along: dict[str, Any] = {}
        if timeline.column is not None and timeline.times is not None:
            along = {"x": timeline.times[order], "inputs": [table.column(timeline.column).variable]}
        actual = Y[order] if measured else None
        save_plot(wf.plot.simulation(simulated[order], actual, outputs=labels.outputs, **along), plot)
    files.write_table(
        table, output, added=dict(zip(labels.output_columns("simulation"), simulated.T, strict=True))
    )

    summary = wording.about_table(table)
    wording.add_timeline(summary, table, timeline)
    summary.add("Inputs", ", ".join(map(table.name, drivers)), inputs=list(map(table.name, drivers)))
    skipped = np.flatnonzero(np.isnan(simulated[:, 0]))
    wording.add_rows(
        summary, "Gaps", table, skipped, "with a gap, after which the run starts again", "n_gaps"
    )
    given = len(U) - len(skipped) - int(free.sum())
    summary.add(
        "Start",
        f"from {counted(given, 'measured sample')}" if given else "from --y0" if y0 else "at rest",
        n_start=given,
    )
    scored = free & ~np.isnan(Y).any(axis=1)
    if scored.sum() > 1:
        _add_score(summary, Y[scored], simulated[scored], labels)
    summary.note(table.notes)
    summary.wrote(output, plot)
    summary.show(as_json, aside=output is None)


def _measured(table: "files.Table", labels: Labels, named: list[str] | None, drivers: list[int]) -> list[int]:
    """The columns of the measured output, if the table has them."""
    if named or all(table.matches(variable.name) for variable in labels.outputs):
        return choosing.of_model(table, labels.outputs, any(table.names), named, "--y")
    others = [index for index in table.candidates() if index not in drivers]
    return others if not (labels.named and any(table.names)) and others == [1] and drivers == [0] else []


def _check_rate(timeline: Timeline, trained: float | None) -> None:
    if trained and timeline.times is not None and abs(timeline.step / trained - 1) > 0.02:
        raise ValueError(
            f"These rows are {timeline.step:g} apart in time, and the model's were {trained:g} apart. "
            "Resample them to the model's rate."
        )


def _simulate(
    model: Any, U: Array, Y: Array, timeline: Timeline, start: int | None, y0: list[float] | None
) -> tuple[Array, Array]:
    """The output in each unbroken stretch of the input, and the rows in which it ran freely."""
    simulated, free = np.full(Y.shape, np.nan), np.zeros(len(Y), bool)
    for run in timeline.runs:
        for rows in (run[part] for part in np.ma.clump_unmasked(np.ma.masked_invalid(U[run].sum(axis=1)))):
            first = Y[rows[: min(50, len(rows) // 5) if start is None else start]]
            first = first[np.cumsum(np.isnan(first).any(axis=1)) == 0]
            known = first if len(first) else np.reshape(y0 or _rest(model, U[rows[0]]), (1, -1))
            simulated[rows] = model.simulate(U[rows], known).reshape(len(rows), -1)
            free[rows[len(first) :]] = True
    return simulated, free


def _rest(model: Any, u: Array) -> Array:
    try:
        return model.equilibrium(u)
    except ValueError as error:
        raise ValueError("The system does not come to rest under its first input. Pass --y0.") from error


def _add_score(summary: Summary, measured: Array, simulated: Array, labels: Labels) -> None:
    fit, rmse = (
        wf.narx.fit_percent(measured, simulated),
        np.sqrt(np.mean((measured - simulated) ** 2, axis=0)),
    )
    for k, variable in enumerate(labels.outputs):
        words = f"{variable.name}: fit {fit[k]:.1f}%, RMSE {rounded(rmse[k])}"
        words += f", on {counted(len(measured), 'sample')}"
        summary.add("" if k else "Free run", words, fit=fit.tolist(), rmse=rmse.tolist())
