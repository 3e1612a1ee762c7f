"""``wavefit density``."""

from typing import Annotated

import numpy as np
from typer import Option

import wavefit as wf

from .. import choosing, files, options, wording
from ..console import counted
from ..files import paths
from ..labels import Fitted, Labels

_MOST_COLUMNS = 3


@options.reads_files
def run(
    data: options.Data,
    reading: options.Reading,
    x: options.Inputs = None,
    output: options.ModelOutput = None,
    plot: options.Plot = None,
    bounds: Annotated[
        list[str] | None,
        Option(
            metavar="LOW:HIGH", help="Known limits, such as 0:1, or 0: for one side. One for each column."
        ),
    ] = None,
    sample_weight: options.Weight = None,
    as_json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Estimate the density of one, two or three columns.

    wavefit predict then gives the density at the rows of another table.
    """
    paths.check_output(output, None, data)
    paths.check_plot(plot, data, output)
    table = files.read_table(data, reading)
    weighed = table.find_all([sample_weight] if sample_weight else None)
    chosen = table.find_all(x) or [index for index in table.candidates() if index not in weighed]
    if not 1 <= len(chosen) <= _MOST_COLUMNS:
        raise ValueError(f"A density takes one to three columns: name them with --x. {table.listing()}")
    columns = [table.column(index) for index in chosen]
    for column in columns:
        if column.kind == "text" or not column.varies:
            fault = "holds text" if column.kind == "text" else "never varies"
            raise ValueError(
                f"Column {column.variable.name!r} {fault}. Name others with --x. {table.listing()}"
            )
    X = np.column_stack([column.values for column in columns])
    weights = choosing.weights(table, weighed[0]) if weighed else None
    limits = _limits(bounds, len(chosen)) if bounds else None
    model = wf.density.fit_density(X, sample_weight=weights, bounds=limits, workers=workers)

    labels, facts = Labels.of(table, columns, []), model.summary()
    summary = wording.about_table(table)
    wording.add_columns(summary, "Column" + "s" * (len(columns) > 1), "inputs", columns)
    gappy = np.flatnonzero(np.isnan(X).any(axis=1))
    wording.add_rows(summary, "Gaps", table, gappy, "with a gap, left out", "n_dropped")
    if modes := facts.get("modes"):
        places = ", ".join(wording.value(labels.inputs[0], mode, digits=4) for mode in modes[:12])
        summary.add("Modes", f"{counted(len(modes), 'peak')}, at {places}{', ...' * (len(modes) > 12)}")
    summary.add("Model", wording.model(facts), model=facts)
    summary.note(table.notes)
    fitted = Fitted(
        model, labels, summary, lambda: wf.plot.density(model, X, inputs=labels.inputs, sample_weight=weights)
    )
    fitted.finish(output, plot).show(as_json)


def _limits(bounds: list[str], count: int) -> list[tuple[float, float]]:
    try:
        limits = [
            (float(low or "-inf"), float(high or "inf")) for low, high in (b.split(":") for b in bounds)
        ]
    except ValueError:
        limits = []
    if len(limits) != count:
        raise ValueError(
            f"--bounds must be LOW:HIGH, such as 0:1 or 0:, once for each of the {count} columns."
        )
    return limits
