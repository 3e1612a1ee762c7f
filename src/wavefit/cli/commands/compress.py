"""``wavefit compress``."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import wavefit as wf

from ...checks import Array
from .. import files, options, wording
from ..console import Summary, rounded, size
from ..files import codes, paths

_PIECE = 2**20


@options.reads_files
def run(
    data: options.Data,
    output: options.Output,
    reading: options.Reading,
    max_error: Annotated[
        float | None, Option(min=0, metavar="E", help="No sample is off by more than this; 0 is lossless.")
    ] = None,
    rmse: Annotated[float | None, Option(min=0, metavar="E", help="A bound on the RMS error.")] = None,
    y: options.Targets = None,
    as_json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Compress data within a guaranteed error.

    It takes an array, a picture, a sound or a table of numbers.
    Give exactly one bound, in the units of the data. The usual name for the result ends in .wfz.
    """
    if (max_error is None) == (rmse is None):
        raise ValueError("Give exactly one bound: --max-error E (0 is lossless) or --rmse E.")
    paths.check_output(output, None, data)
    if paths.is_array(data) and not y:
        samples = files.read_array(data)
        summary = wording.about_array(data, samples)
    else:
        samples, summary = _read_numbers(data, reading, y)
    values = samples.values
    blob = wf.compress(values, max_error=max_error, rmse=rmse, labels=samples.labels(), workers=workers)
    worst, typical = _errors(values, wf.decompress(blob, workers=workers, max_bytes=None))
    with paths.writing(output) as draft:
        draft.write_bytes(blob)

    ratio = values.nbytes / len(blob)
    words = f"{size(values.nbytes)} of samples to {size(len(blob))}: {rounded(ratio)} times smaller"
    summary.add(
        "Size", f"{words}, {rounded(8 * len(blob) / values.size)} bits a sample", ratio=ratio, bytes=len(blob)
    )
    summary.add(
        "Error", f"at most {worst:.4g}, RMS {typical:.4g}" if worst else "none", max_error=worst, rmse=typical
    )
    summary.wrote(output)
    summary.show(as_json)


def _read_numbers(
    data: Path, reading: options.Reading, y: list[str] | None
) -> tuple["files.Samples", Summary]:
    # A code for a gap comes back like any other number, so it need not be declared.
    table = files.read_table(data, reading.with_codes([codes.NO_MORE]), keep_empty=True)
    chosen = table.find_all(y) or list(range(len(table.names)))
    columns = [table.column(index) for index in chosen]
    if others := [column.variable for column in columns if column.kind != "number"]:
        raise ValueError(
            f"Only numbers are compressed, and {others[0].name!r} holds {others[0].kind} cells. "
            f"Name the columns to keep with --y. {table.listing()}"
        )
    summary = wording.about_table(table)
    wording.add_columns(summary, "Columns", "columns", columns)
    summary.note(table.notes)
    names = [table.names[index] for index in chosen]
    return files.Samples(table.numbers(chosen), channels=(1,), tags={"columns": names}), summary


def _errors(values: Array, decoded: Array) -> tuple[float, float]:
    """The largest and the RMS error of the finite samples. All others come back exactly."""
    worst = length = 0.0
    count = 0
    flags = ["external_loop", "buffered"]
    for old, new in np.nditer([values, decoded], flags, buffersize=_PIECE):  # type: ignore[arg-type]
        finite = np.isfinite(old)
        count += int(np.count_nonzero(finite))
        errors = old[finite].astype(float) - new[finite]
        if peak := float(abs(errors).max(initial=0)):
            worst, length = max(worst, peak), float(np.hypot(length, peak * np.linalg.norm(errors / peak)))
    return worst, length / max(count, 1) ** 0.5
