"""``wavefit denoise``."""

from typing import Annotated

from typer import Option

from .. import options
from ..files import paths


@options.reads_files
def run(
    data: options.Data,
    output: options.Output,
    reading: options.Reading,
    plot: options.Plot = None,
    x: options.Time = None,
    y: options.Targets = None,
    sigma: options.Sigma = None,
    noise: options.Noise = None,
    robust: options.Robust = False,
    fill: Annotated[bool, Option("--fill", help="Fill the gaps, which otherwise stay as they are.")] = False,
    axes: Annotated[
        list[int] | None, Option(metavar="AXIS", help="An axis of space or time, from 0. Repeatable.")
    ] = None,
    effort: options.Effort = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Stream .npy or .zarr on this existing Dask cluster.")
    ] = None,
    as_json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Remove noise from a table, an array, a picture or a sound.

    A file keeps its type, its other columns, its bit depth and its sample rate. In a table, the second of two
    columns is denoised, or those that --y names. Zarr arrays and large .npy files are streamed.
    """
    from .. import denoising

    paths.check_plot(plot, data, output)
    keywords = options.given(sigma=sigma, noise=noise, robust=robust, effort=effort, workers=workers)
    job = denoising.Job(data, output, plot, reading, fill, keywords)
    if scheduler or (job.streams and not (x or y)):
        summary = denoising.denoise_on_disk(job, axes, scheduler)
    elif paths.is_array(data) and not (x or y):
        summary = denoising.denoise_array(job, axes)
    elif axes:
        raise ValueError("--axes is for arrays. In a table, name the columns with --x and --y.")
    else:
        summary = denoising.denoise_table(job, x, y)
    summary.wrote(output, plot)
    summary.show(as_json)
