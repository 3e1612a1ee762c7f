"""The work of ``wavefit denoise``, for arrays in memory, arrays on disk and tables."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import wavefit as wf

from ..checks import Array, as_axes
from . import choosing, files, wording
from .console import Summary
from .figures import save_plot
from .files import codes, paths
from .options import Reading

#: A .npy file of more bytes than this goes through Dask, if that is installed.
STREAMED_BYTES = 2**29
# Steps that differ by less than this share count as even.
_EVEN = 1e-3


@dataclass(frozen=True)
class Job:
    data: Path
    output: Path
    plot: Path | None
    reading: Reading
    fill: bool
    keywords: dict[str, Any]  # for the engine

    @property
    def fate(self) -> str:
        """What becomes of gaps."""
        return "filled" if self.fill else "left as they were"

    @property
    def streams(self) -> bool:
        source, target = paths.suffix(self.data), paths.suffix(self.output)
        if source == target == ".npy":
            return self.data.stat().st_size > STREAMED_BYTES and bool(find_spec("dask"))
        return target == ".zarr" or (source, target) == (".zarr", ".npy")


def denoise_array(job: Job, axes: list[int] | None) -> Summary:
    paths.check_output(job.output, paths.ARRAYS + paths.TABLES)
    samples = files.read_array(job.data)
    files.check_writable(samples, job.output)
    chosen = as_axes(axes or samples.axes, samples.values.ndim)
    noisy = files.with_gaps(samples, job.data, job.reading)
    report = wf.grid.denoise_report(noisy, axes=chosen, fill=job.fill, **job.keywords)
    if job.plot:
        times = np.arange(len(noisy)) / samples.rate if samples.rate else None
        names = [wf.plot.Variable("time", "time")] if samples.rate else None
        save_plot(wf.plot.denoised(noisy, report.values, axes=chosen, x=times, inputs=names), job.plot)
    files.write_array(replace(samples, values=samples.restored(report.values)), job.output)
    summary = wording.about_array(job.data, samples)
    wording.add_findings(summary, report.summary(), job.fate)
    return summary


def denoise_on_disk(job: Job, axes: list[int] | None, scheduler: str | None) -> Summary:
    """Stream the array through Dask. Its middle serves for the plot, and for the search for codes."""
    if not {paths.suffix(job.data), paths.suffix(job.output)} <= {".npy", ".zarr"}:
        raise ValueError("Streaming, and so --scheduler, is from .npy or .zarr to .npy or .zarr.")
    paths.check_output(job.output, None)
    source = wf.chunked.open_array(job.data)
    chosen, middle = as_axes(axes, len(source.shape)), files.middle(source.shape)
    part = files.from_store(source, middle)
    noisy = files.with_gaps(part, job.data, job.reading)
    summary = wording.about_array(job.data, files.Samples(source))
    missing = codes.numbers_among(job.reading.missing or ())
    keywords = {"axes": chosen, "fill": job.fill, "scheduler": scheduler, "missing": missing, **job.keywords}
    facts = wf.chunked.denoise_file(job.data, job.output, **keywords)
    if job.plot:
        clean = wf.chunked.open_array(job.output)[middle]
        clean = np.where(np.isnan(noisy) & (not job.fill), np.nan, clean)
        save_plot(wf.plot.denoised(noisy, clean, axes=chosen), job.plot)
    wording.add_findings(summary, facts, job.fate)
    return summary


def denoise_table(job: Job, x: str | None, y: list[str] | None) -> Summary:
    paths.check_output(job.output, paths.TABLES)
    table = files.read_table(job.data, job.reading, keep_empty=True)
    chosen = choosing.targets(table, y, table.find_all([x] if x else None))
    along = choosing.position(table, x, chosen)
    noisy = table.numbers(chosen)
    places = np.arange(len(table), dtype=float) if along is None else table.places(along)

    summary = wording.about_table(table)
    if along is None:
        summary.add("Along", "the rows, taken as evenly spaced", along=[])
    else:
        wording.add_columns(summary, "Along", "along", [table.column(along)])
    wording.add_columns(summary, "Denoised", "columns", [table.column(index) for index in chosen])
    clean, found = np.empty_like(noisy), []
    for k, name in enumerate(map(table.name, chosen)):
        if np.isnan(places + noisy[:, k]).all():
            raise ValueError(f"Column {name!r} holds no numbers to denoise.")
        clean[:, k], facts = _denoise_record(places, noisy[:, k], job)
        facts["n_gaps"] = int(np.isnan(noisy[:, k]).sum())
        wording.add_findings(summary, facts, job.fate, f"{name}: " * (len(chosen) > 1))
        found.append({key: facts[key] for key in ("noise", "sigma", "n_gaps", "n_outliers")})
    if len(found) > 1:
        summary.facts |= {key: [facts[key] for facts in found] for key in found[0]}
    if job.plot:
        inputs = ["row" if along is None else table.column(along).variable]
        outputs = list(map(table.name, chosen))
        save_plot(wf.plot.denoised(noisy, clean, axes=0, x=places, inputs=inputs, outputs=outputs), job.plot)
    files.write_table(table, job.output, changed=dict(zip(chosen, clean.T, strict=True)))
    summary.note(table.notes)
    return summary


def _denoise_record(x: Array, y: Array, job: Job) -> tuple[Array, dict[str, Any]]:
    """The clean values, NaN where a cell is to stay as it is, and what was found."""
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    steps = np.diff(x[order])
    clean = np.full(len(y), np.nan)
    if not len(steps) or np.ptp(steps) < _EVEN * steps.min():
        report = wf.grid.denoise_report(y[order], fill=job.fill, **job.keywords)
        clean[order] = report.values
        return clean, report.summary()
    model = wf.grid.fit_record(x[order], y[order], **job.keywords)
    clean[order] = model(x[order])
    return np.where(np.isnan(y) & (not job.fill), np.nan, clean), model.summary()
