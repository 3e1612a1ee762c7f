"""``wavefit denoise``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

import wavefit as wf

from ...checks import Array, as_axes
from .. import choosing, files, options, wording
from ..console import Summary
from ..figures import save_plot
from ..files import paths

# Steps that differ by less than this share count as even.
_EVEN = 1e-3


@options.reads_files
def run(
    data: options.Data,
    output: options.Output,
    reading: options.Reading,
    plot: options.Plot = None,
    x: options.Time = None,
    y: options.Targets = None,
    sigma: Annotated[
        float | None, Option(min=0, metavar="S", help="The noise's standard deviation. Default: found.")
    ] = None,
    noise: options.Noise = "auto",
    robust: options.Robust = False,
    fill: Annotated[bool, Option("--fill", help="Fill the gaps, which otherwise stay as they are.")] = False,
    axes: Annotated[
        list[int] | None, Option(metavar="AXIS", help="An axis of space or time, from 0. Repeatable.")
    ] = None,
    effort: Annotated[Literal["full", "fast"], Option(help="fast is one cheap layer.")] = "full",
    as_json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Remove noise from a table, an array, a picture or a sound.

    A file keeps its type, its other columns, its bit depth and its sample rate. In a table, the second of two
    columns is denoised, or those that --y names.
    """
    paths.check_output(plot, "--plot", paths.PLOTS, data, output)
    keywords = {"sigma": sigma, "noise": noise, "robust": robust, "effort": effort, "workers": workers}
    if paths.suffix(data) in paths.ARRAYS and not (x or y):
        summary = _denoise_array(data, output, plot, reading, axes, fill, keywords)
    elif axes:
        raise ValueError("--axes is for arrays. In a table, name the columns with --x and --y.")
    else:
        summary = _denoise_table(data, output, plot, reading, x, y, fill, keywords)
    summary.wrote(output, plot)
    summary.show(as_json)


def _denoise_array(
    data: Path,
    output: Path,
    plot: Path | None,
    reading: options.Reading,
    axes: list[int] | None,
    fill: bool,
    keywords: dict[str, Any],
) -> Summary:
    paths.check_output(output, "-o", paths.ARRAYS + paths.TABLES)
    samples = files.read_array(data)
    files.check_writable(samples, output)
    chosen = as_axes(axes or samples.axes, samples.values.ndim)
    noisy = files.with_gaps(samples, data, reading)
    report = wf.grid.denoise_report(noisy, axes=chosen, fill=fill, **keywords)
    if plot:
        times = np.arange(len(noisy)) / samples.rate if samples.rate else None
        names = [wf.plot.Variable("time", "time")] if samples.rate else None
        save_plot(wf.plot.denoised(noisy, report.values, axes=chosen, x=times, inputs=names), plot)
    summary = wording.about_array(data, samples)
    samples = replace(samples, values=samples.restored(report.values))
    files.write_array(samples, output)
    wording.add_findings(summary, report.summary(), "filled" if fill else "left as they were")
    return summary


def _denoise_table(
    data: Path,
    output: Path,
    plot: Path | None,
    reading: options.Reading,
    x: str | None,
    y: list[str] | None,
    fill: bool,
    keywords: dict[str, Any],
) -> Summary:
    paths.check_output(output, "-o", paths.TABLES)
    table = files.read_table(data, reading, keep_empty=True)
    chosen = choosing.targets(table, y, table.find_all([x] if x else None))
    along = choosing.position(table, x, chosen)
    noisy = table.numbers(chosen)
    places = np.arange(len(table), dtype=float) if along is None else table.column(along).values

    summary = wording.about_table(table)
    if along is None:
        summary.add("Along", "the rows, taken as evenly spaced", along=None)
    else:
        wording.add_columns(summary, "Along", "along", [table.column(along)])
    wording.add_columns(summary, "Denoised", "columns", [table.column(index) for index in chosen])
    clean, found = np.empty_like(noisy), {}
    for k, name in enumerate(map(table.name, chosen)):
        if np.isnan(places + noisy[:, k]).all():
            raise ValueError(f"Column {name!r} holds no numbers to denoise.")
        clean[:, k], found[name] = _denoise_record(places, noisy[:, k], fill, keywords)
        wording.add_findings(summary, found[name], "", f"{name}: " * (len(chosen) > 1))
    summary.add("", "", findings=found)
    if plot:
        inputs = ["row" if along is None else table.column(along).variable]
        save_plot(wf.plot.denoised(noisy, clean, axes=0, x=places, inputs=inputs, outputs=list(found)), plot)
    files.write_table(table, output, changed=dict(zip(chosen, clean.T, strict=True)))
    summary.note(table.notes)
    return summary


def _denoise_record(x: Array, y: Array, fill: bool, keywords: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
    """The clean values, NaN where a cell is to stay as it is, and what was found."""
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    steps = np.diff(x[order])
    clean = np.full(len(y), np.nan)
    if not len(steps) or np.ptp(steps) < _EVEN * steps.min():
        report = wf.grid.denoise_report(y[order], fill=fill, **keywords)
        clean[order] = report.values
        return clean, report.summary()
    model = wf.grid.fit_record(x[order], y[order], **keywords)
    clean[order] = model(x[order])
    return np.where(np.isnan(y) & (not fill), np.nan, clean), model.summary()
