"""Plain words for what several commands report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import Array
from ..plot.variables import Variable
from .console import Summary, counted, rounded
from .files import paths

if TYPE_CHECKING:
    from .files import Column, Samples, Table
    from .timeline import Timeline

_NOISES = {
    "white": "white",
    "colored": "colored (correlated between samples)",
    "varying": "varying from place to place",
    "poisson": "poisson (that of counts)",
}


def about_table(table: Table) -> Summary:
    summary = Summary()
    summary.add("Data", f"{counted(len(table), 'row')} in {paths.shown(table.path)}", n_rows=len(table))
    return summary


def about_array(path: Path, samples: Samples) -> Summary:
    values, summary = samples.values, Summary()
    words = f"{' x '.join(f'{values.shape[axis]:,}' for axis in samples.axes)} samples of {values.dtype.name}"
    words += "".join(f", {counted(values.shape[axis], 'channel')}" for axis in samples.channels)
    words += " (the last is alpha)" * samples.alpha + (f", at {samples.rate:,} Hz" if samples.rate else "")
    summary.add("Data", f"{words}, in {path}", shape=list(values.shape), dtype=values.dtype.name)
    return summary


def add_columns(summary: Summary, topic: str, key: str, columns: Sequence[Column]) -> None:
    """A line for each of a few columns, or one line for many."""
    names = [column.variable.name for column in columns]
    summary.facts[key] = names
    summary.facts["gaps"] = summary.facts.get("gaps", {}) | {c.variable.name: c.gaps for c in columns}
    if len(columns) <= 12:
        for i, column in enumerate(columns):
            summary.add("" if i else topic, f"{column.variable.name}: {contents(column)}")
    else:
        gaps = counted(sum(column.gaps for column in columns), "gap")
        summary.add(topic, f"{len(names)} columns, from {names[0]} to {names[-1]}, with {gaps}")


def contents(column: Column) -> str:
    if column.gaps == len(column.values):
        return "empty"
    gaps = f", {counted(column.gaps, 'gap')}" if column.gaps else ""
    return extent(column.variable, np.nanmin(column.values), np.nanmax(column.values)) + gaps


def extent(variable: Variable, low: float, high: float) -> str:
    if variable.kind == "text":
        labels = variable.categories
        first = ", ".join(label[:24] for label in labels[:6]) + ", ..." * (len(labels) > 6)
        return f"{counted(len(labels), 'label')} ({first})"
    return f"{value(variable, low)} to {value(variable, high)}"


def value(variable: Variable, number: float, digits: int = 7) -> str:
    if variable.kind == "date":
        return str(np.datetime_as_string(variable.drawn(np.array(number)), "auto")).replace("T", " ")
    return str(timedelta(seconds=float(number))) if variable.kind == "time" else rounded(number, digits)


def add_rows(summary: Summary, topic: str, table: Table, rows: Array, words: str, key: str) -> None:
    """Count some rows, and say where the first of them are."""
    lines = _runs(np.sort(table.line(rows)), most=8)
    places = f"{'row' if table.lines is None else 'line'}{'s' * (len(rows) > 1)} {lines}"
    summary.add(
        topic, f"{counted(len(rows), 'row')} {words} ({places})" * bool(len(rows)), **{key: len(rows)}
    )


def add_timeline(summary: Summary, table: Table, timeline: Timeline) -> None:
    if timeline.column is None:
        summary.add("Time", "the rows, taken as evenly timed")
    else:
        unit = " s" * (table.column(timeline.column).kind != "number")
        breaks = f", with {counted(len(timeline.runs) - 1, 'break')}" * (len(timeline.runs) > 1)
        summary.add("Time", f"{table.name(timeline.column)}, every {timeline.step:g}{unit}{breaks}")


def add_findings(summary: Summary, facts: Mapping[str, Any], fate: str, whose: str = "") -> None:
    """The noise, gaps and spikes that the grid engine found. ``fate`` is what became of the gaps."""
    if words := noise(facts):
        summary.add("Noise", whose + words, noise=facts["noise"], sigma=facts["sigma"])
    for topic, key, done in (("Gaps", "n_gaps", fate), ("Spikes", "n_outliers", "set aside")):
        if key in facts and done:
            summary.add(topic, f"{whose}{facts[key]:,} {done}" if facts[key] else "", **{key: facts[key]})


def lags(facts: Mapping[str, Any]) -> str:
    if "y_lags" not in facts:
        return ""
    sides = (f"{side} at {' and '.join(map(_runs, facts[f'{side}_lags']))}" for side in "yu")
    return "; ".join(sides)


def _runs(numbers: Sequence[int] | Array, most: int = 100) -> str:
    """Rising whole numbers as "1-3, 7"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:most] + 1) if len(numbers) else []
    words = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most]]
    return ", ".join(words + ["..."] * (len(runs) > most)) or "none"


def noise(facts: Mapping[str, Any]) -> str:
    """From the summary of a grid model or of a denoising."""
    if "noise" not in facts or "compression" in facts:  # a compressed network does not look for noise
        return ""
    if not np.any(facts["sigma"]):
        return "none found"
    sigmas = ", ".join(rounded(sigma) for sigma in np.ravel(facts["sigma"])[:6])
    return f"{_NOISES.get(facts['noise'], facts['noise'])}, standard deviation {sigmas}"


def model(facts: Mapping[str, Any]) -> str:
    words = facts.get("kind", "constructive network")
    if facts.get("n_networks", 1) > 1:
        words = f"swarm of {facts['n_networks']} {words}s"
    if "n_wavelons" in facts:
        words += f", {counted(facts['n_wavelons'], 'wavelon')}" if facts["n_wavelons"] else ", linear"
    words += f", {counted(facts['n_parameters'], 'parameter')}"
    return words + (f", {facts['compression']:.4g}% compression" if "compression" in facts else "")


def facts_of(fitted: Any) -> dict[str, Any]:
    """A model's summary, less its outliers, whose numbers are those of the sorted rows and not the file's."""
    return {key: fact for key, fact in fitted.summary().items() if key != "outliers"}
