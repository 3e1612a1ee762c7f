"""``wavefit decompress``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wavefit as wf

from .. import files, options, wording
from ..files import paths


def run(
    data: Annotated[Path, Argument(metavar="IN", help="A file from wavefit compress.")],
    output: options.Output,
    region: Annotated[
        str | None, Option(metavar="SLICES", help="Decode only this part, such as 0:100,:,50:60.")
    ] = None,
    max_bytes: Annotated[int, Option(min=0, metavar="N", help="Refuse a larger result.")] = 2**32,
    as_json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Restore a compressed file, as .npy or in its own format."""
    paths.check_output(output, paths.ARRAYS + paths.TABLES, data)
    blob = paths.mapped(data)
    labels = wf.codec.read_header(blob).labels
    values = wf.decompress(blob, _slices(region) if region else None, workers=workers, max_bytes=max_bytes)
    samples = files.Samples.from_labels(values, labels)
    if region:  # names of columns, alpha and the place on a map are those of the whole
        samples = replace(samples, tags={}, alpha=False)
    files.write_array(samples, output)
    summary = wording.about_array(data, samples)
    summary.wrote(output)
    summary.show(as_json)


def _slices(region: str) -> tuple[slice, ...]:
    try:
        ends = [part.split(":") for part in region.split(",")]
        return tuple(
            slice(*(int(end) if end.strip() else None for end in (start, stop))) for start, stop in ends
        )
    except ValueError:
        raise ValueError(
            f"--region must be START:STOP for each axis, such as 0:100,:; got {region!r}."
        ) from None
