"""``wavefit info``."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import wavefit as wf

from ... import store
from ...checks import Array
from .. import choosing, files, options, wording
from ..console import Summary, rounded, size
from ..figures import save_plot
from ..files import codes, paths
from ..labels import read_model

_MEANINGS = {
    "piecewise smooth": "piecewise smooth: a few neurons hold nearly all of it",
    "fractal": "fractal: rough at every scale, so that the error falls slowly",
    "noisy": "noisy: denoise it to see the function beneath",
    "too short": "too short to tell",
}


@options.reads_files
def run(
    file: Annotated[Path, Argument(metavar="FILE", help="A model, a compressed file or data.")],
    reading: options.Reading,
    x: options.Time = None,
    y: Annotated[str | None, Option("--y", metavar="COL", help="The column to study.")] = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Describe a model, a compressed file or data.

    For data: how its columns are read, how well it compresses, and whether it is piecewise smooth or fractal.
    """
    paths.check_plot(plot, file)
    start = bytes(paths.mapped(file)[:8]) if file.is_file() else b""
    values = None
    if start == store.MAGIC or paths.suffix(file) == ".wfm":
        summary = _about_model(file)
    elif start.startswith(wf.codec.MAGIC) or paths.suffix(file) == ".wfz":
        summary = _about_compressed(file)
    elif paths.is_array(file) and not (x or y):
        summary, values = _about_array(file, reading)
    else:
        summary, values = _about_table(file, reading, x, y)
    if values is not None and np.isfinite(values).any():
        _add_reading(summary, values[files.middle(values.shape)], plot)
    elif plot:
        raise ValueError("--plot draws how well data compress. It needs an array, or a column named by --y.")
    summary.show(as_json)


def _about_model(path: Path) -> Summary:
    model, labels = read_model(path)
    facts, summary = wording.facts_of(model), Summary()
    summary.add("Model", f"{wording.model(facts)}, in {path} ({size(path.stat().st_size)})", **facts)
    bounds = getattr(model, "bounds", None)
    for i, variable in enumerate(labels.inputs):
        words = "" if bounds is None else f": {wording.extent(variable, *bounds[labels.owners == i][0])}"
        summary.add("" if i else "Inputs", variable.name + words, inputs=[v.name for v in labels.inputs])
    outputs = [variable.name for variable in labels.outputs]
    summary.add("Outputs", ", ".join(outputs), outputs=outputs)
    summary.add("Classes", ", ".join(map(str, getattr(model, "classes", ()))))
    summary.add("Noise", wording.noise(facts))
    summary.add("Lags", wording.lags(facts))
    if hasattr(model, "describe"):
        summary.lines += ["", *model.describe(labels.encoded_names()).splitlines()]
    return summary


def _about_compressed(path: Path) -> Summary:
    header = wf.codec.read_header(paths.mapped(path))
    facts, summary = header.summary(), Summary()
    summary.add(
        "Array", f"{' x '.join(f'{n:,}' for n in header.shape)} samples of {header.dtype.name}", **facts
    )
    kind, bound = ("RMS error", header.rmse) if header.max_error is None else ("error", header.max_error)
    summary.add("Bound", f"{kind} at most {bound:g}" if bound else "lossless")
    summary.add(
        "Size", f"{size(facts['bytes'])} for {size(header.nbytes)}: {rounded(facts['ratio'])} times smaller"
    )
    summary.add(
        "Format", f"version {facts['version']}, in blocks of {' x '.join(map(str, header.block_shape))}"
    )
    return summary


def _about_array(path: Path, reading: options.Reading) -> tuple[Summary, Array]:
    samples = files.read_array(path)
    summary = wording.about_array(path, samples)
    values = files.with_gaps(samples, path, reading.with_codes([codes.NO_MORE]))
    finite = np.isfinite(values)
    if finite.any():
        low, high = (float(end(values[finite])) for end in (np.min, np.max))
        summary.add("Values", f"{low:.7g} to {high:.7g}", range=[low, high])
    wording.add_findings(summary, {"n_gaps": int(finite.size - finite.sum())}, "(NaN, infinite or declared)")
    if code := codes.find_code(values, reading.missing or ()):
        summary.note([codes.ask_about(*code)])
    first = tuple(0 if axis in samples.channels else slice(None) for axis in range(values.ndim))
    return summary, np.where(finite[first], values[first], np.nan)


def _about_table(
    path: Path, reading: options.Reading, x: str | None, y: str | None
) -> tuple[Summary, Array | None]:
    """Every column is listed, with what is wrong with it if it cannot be used."""
    table = files.read_table(path, reading, keep_empty=True)
    summary = wording.about_table(table)
    columns: list[dict[str, Any]] = []
    for index in range(len(table.names)):
        try:
            column = table.column(index)
            words, facts = wording.contents(column), {"kind": column.kind, "gaps": column.gaps}
        except ValueError as error:
            words, facts = str(error).removeprefix(f"{paths.shown(path)}, "), {"error": str(error)}
        columns.append({"name": table.name(index), **facts})
        summary.add(
            "" if index else "Columns",
            f"{index + 1} {table.names[index]}".strip() + f": {words}",
            columns=columns,
        )
    usable = [
        index for index in table.candidates() if columns[index].get("kind") in ("number", "date", "time")
    ]
    values = None
    if y or (
        usable == table.candidates() and len(usable) in (1, 2) and columns[usable[-1]]["kind"] == "number"
    ):
        (index,) = choosing.targets(table, [y] if y else None)
        along = choosing.position(table, x, [index])
        order = slice(None) if along is None else np.argsort(table.places(along), kind="stable")
        values = table.column(index, "number").values[order]
        summary.add(
            "Studied", f"{table.name(index)}, in order of {'rows' if along is None else table.name(along)}"
        )
    summary.note(table.notes)
    return summary, values


def _add_reading(summary: Summary, values: Array, plot: Path | None) -> None:
    facts = wf.grid.describe(values)
    summary.add("Reading", _MEANINGS.get(facts["reading"], facts["reading"]), **facts)
    if facts["smoothness"] is not None:
        summary.add("Smoothness", f"{facts['smoothness']:.2f} derivatives (the Besov index s at p = 2)")
    if facts["reading"] in ("too short", "constant"):
        if plot:
            raise ValueError(f"--plot has nothing to draw: the data are {facts['reading']}.")
        return
    summary.add("Neurons", "".join(f"{f'{100 - share}%':>9}" for share in facts["compression"]) + "  kept")
    summary.add("Error", "".join(f"{error:9.1e}" for error in facts["relative_mise"]) + "  relative MISE")
    if plot:
        save_plot(wf.plot.compression(1 - np.array(facts["compression"]) / 100, facts["relative_mise"]), plot)
        summary.wrote(plot)
