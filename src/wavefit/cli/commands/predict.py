"""``wavefit predict``."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from ...checks import Array
from .. import choosing, files, options, wording
from ..files import paths
from ..labels import Labels, read_model


@options.reads_files
def run(
    model_file: options.Model,
    data: options.Data,
    reading: options.Reading,
    output: options.TableOutput = None,
    gradient: Annotated[bool, Option("--gradient", help="Add the derivative by each input.")] = False,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add where a new observation will fall, such as 0.9.")
    ] = None,
    x: options.Inputs = None,
    as_json: options.Json = False,
) -> None:
    """Evaluate a saved model at the rows of a table.

    The table comes back with a column "prediction". Columns are matched by name; if theirs differ, give --x
    for each of the model's inputs in turn.
    """
    paths.check_output(output, paths.TABLES, model_file)
    model, labels = read_model(model_file)
    _check_model(model, model_file, ["gradient"] * gradient + ["interval"] * (interval is not None))
    table = files.read_table(data, reading.with_codes(labels.missing))
    indices = choosing.of_model(table, labels.inputs, labels.named, x, "--x")
    X = labels.encode(choosing.values_for(table, indices, labels.inputs))
    placed: Array = np.any(~np.isnan(X), axis=1)

    added = _predictions(model, labels, X[placed])
    if interval is not None:
        for name, end in zip(("low", "high"), model.interval(X[placed], interval), strict=True):
            added |= _by_output(name, end, labels)
    if gradient:
        added |= _gradients(model, labels, X[placed])
    files.write_table(table, output, added={name: _spread(values, placed) for name, values in added.items()})

    summary = wording.about_table(table)
    summary.add("Inputs", ", ".join(map(table.name, indices)), inputs=list(map(table.name, indices)))
    outside = np.flatnonzero(((model.bounds[:, 0] > X) | (model.bounds[:, 1] < X)).any(axis=1))
    gappy = np.flatnonzero(np.isnan(X).any(axis=1))
    wording.add_rows(summary, "Outside", table, outside, "beyond the training range", "n_outside")
    wording.add_rows(summary, "Gaps", table, gappy, "with an input missing", "n_gaps")
    summary.note(table.notes)
    summary.wrote(output)
    summary.show(as_json, aside=output is None)


def _check_model(model: Any, path: Path, asked: list[str]) -> None:
    if hasattr(model, "simulate"):
        raise ValueError(f"{path} holds a dynamic system. Run it with wavefit simulate.")
    if not (callable(model) and hasattr(model, "bounds")):
        raise ValueError(f"{path} holds a {type(model).__name__}, which is used from Python only.")
    lacking = [name for name in asked if hasattr(model, "classes") or not hasattr(model, name)]
    if lacking:
        raise ValueError(
            f"The {type(model).__name__.lower()} in {path} gives no {lacking[0]}. Leave out --{lacking[0]}."
        )


def _predictions(model: Any, labels: Labels, X: Array) -> dict[str, Array]:
    if not hasattr(model, "classes"):
        return _by_output("prediction", model(X), labels)
    chances = {f"probability_{name}": column for name, column in zip(model.classes, model(X).T, strict=True)}
    return {"prediction": model.predict(X).astype(str), **chances}


def _by_output(stem: str, values: Array, labels: Labels) -> dict[str, Array]:
    names = labels.output_columns(stem)
    return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))


def _gradients(model: Any, labels: Labels, X: Array) -> dict[str, Array]:
    slopes = model.gradient(X).reshape(len(X), len(labels.outputs), model.n_inputs)
    columns: dict[str, Array] = {}
    for i, owner in enumerate(labels.owners):
        variable = labels.inputs[owner]
        if variable.kind != "text":
            unit, step = variable.rate_unit(np.ptp(model.bounds[i]))
            stem = f"gradient_{variable.name}" + f"_per_{unit}" * bool(unit)
            columns |= _by_output(stem, step * slopes[..., i], labels)
    return columns


def _spread(values: Array, placed: Array) -> Array:
    """Put gaps in the rows that had no input at all."""
    whole = np.full(len(placed), "" if values.dtype.kind == "U" else np.nan, values.dtype)
    whole[placed] = values
    return whole
