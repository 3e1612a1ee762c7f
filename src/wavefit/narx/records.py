"""What a user measured, checked and cut at its gaps into unbroken records."""

import warnings
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats, refuse

#: How far a sampling interval may stray from the usual one, as a share of it. Rounded time stamps do stray.
JITTER = 0.1
#: The fewest samples that can be learned from, past those that start each run.
FEWEST_SAMPLES = 40


class Record(NamedTuple):
    """Consecutive samples without a gap. ``samples`` numbers them through all that the user gave."""

    u: Array
    y: Array
    samples: Array

    def cut(self, start: int, stop: int | None = None) -> "Record":
        return Record(*(part[start:stop] for part in self))


def as_channels(values: ArrayLike, name: str, n_channels: int | None = None, *, gaps: bool = True) -> Array:
    """Float64 of shape (samples, channels)."""
    array = as_floats(values, name, gaps=gaps, dtype=np.float64)
    table = array.reshape(-1, 1) if array.ndim < 2 else array
    if table.ndim > 2 or not table.shape[1] or n_channels not in (None, table.shape[1]):
        raise ValueError(
            f"{name} must have a row for each sample and {n_channels or 'a'} column(s), one for each "
            f"channel; its shape is {array.shape}."
        )
    return table


def as_pair(u: ArrayLike, y: ArrayLike, p: int | None, m: int | None, label: str = "") -> tuple[Array, Array]:
    """One record's inputs and outputs, with ``p`` and ``m`` channels if these are given."""
    inputs, outputs = as_channels(u, f"u{label}", p), as_channels(y, f"y{label}", m)
    if len(inputs) != len(outputs):
        raise ValueError(
            f"u{label} and y{label} are of unequal length: {len(inputs)} and {len(outputs)} samples. "
            "Give both at the same times, with NaN for a missing value."
        )
    return inputs, outputs


def unbroken(inputs: Array, outputs: Array) -> list[slice]:
    """The runs of samples between gaps."""
    present = ~(np.isnan(inputs).any(axis=1) | np.isnan(outputs).any(axis=1))
    edges = np.flatnonzero(np.diff(present, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def as_records(
    u: Any, y: Any, t: Any = None, p: int | None = None, m: int | None = None
) -> tuple[list[Record], float, bool]:
    """The unbroken records; the sampling interval, which is 1 without times; and whether y has one axis."""
    several = _is_several(u) or _is_several(y)
    us, ys, ts = (u, y, [None] * len(u) if t is None else t) if several else ([u], [y], [t])
    if not len(us) == len(ys) == len(ts):
        raise ValueError(f"u, y and t must list the same records, but u has {len(us)} and y has {len(ys)}.")
    records, intervals, offset = [], [], 0
    for i, (one_u, one_y, times) in enumerate(zip(us, ys, ts, strict=True)):
        label = f"[{i}]" if several else ""
        inputs, outputs = as_pair(one_u, one_y, p, m, label)
        p, m = inputs.shape[1], outputs.shape[1]
        whole = Record(inputs, outputs, offset + np.arange(len(inputs)))
        records += [whole.cut(run.start, run.stop) for run in unbroken(inputs, outputs)]
        offset += len(inputs)
        if times is not None and len(inputs) > 1:
            intervals.append(_interval(times, len(inputs), f"t{label}"))
    if intervals and max(intervals) > 1.01 * min(intervals):
        raise ValueError(
            f"The records are unevenly timed: their sampling intervals run from {min(intervals):g} to "
            f"{max(intervals):g}. Resample them to one rate."
        )
    return records, float(np.mean(intervals or [1.0])), np.ndim(ys[0]) < 2


def long_enough(records: list[Record], lead: int) -> list[Record]:
    """The records that go on past the ``lead`` samples that start a run. A warning names the others."""
    kept, short = [r for r in records if len(r.y) > lead], [r for r in records if len(r.y) <= lead]
    if (usable := sum(len(r.y) - lead for r in kept)) < FEWEST_SAMPLES:
        raise ValueError(
            f"The records are too short: {FEWEST_SAMPLES} samples are needed past the first {lead} of each, "
            f"and there are {usable}. Measure for longer, fill short gaps, or ask for fewer lags."
        )
    if short:
        warnings.warn(
            f"{len(short)} record(s) or stretches between gaps are too short, and are left out: each needs "
            f"over {lead} samples. The first starts at sample {short[0].samples[0]}.",
            stacklevel=4,
        )
    return kept


def split(records: list[Record], lead: int, share: float) -> tuple[list[Record], list[Record]]:
    """The records without their last ``share``, and that share behind the ``lead`` samples that start it."""
    ends = np.cumsum([len(record.y) - lead for record in records])
    cut = int(np.clip(round(ends[-1] * (1 - share)), FEWEST_SAMPLES // 2, ends[-1] - FEWEST_SAMPLES // 5))
    k = int(np.searchsorted(ends, cut, side="right"))
    at = cut - (ends[k - 1] if k else 0)
    return records[:k] + [records[k].cut(0, lead + at)] * bool(at), [records[k].cut(at), *records[k + 1 :]]


def thinned(records: list[Record], most: int) -> list[Record]:
    """About ``most`` samples, in stretches of at least a quarter of that, spread evenly over the records."""
    total, pieces = sum(len(record.y) for record in records), []
    if total <= 1.25 * most:
        return records
    for record in records:
        edges = np.linspace(0, len(record.y), max(4 * len(record.y) // most, 1) + 1).astype(int)
        pieces += [record.cut(start, stop) for start, stop in pairwise(edges)]
    return [pieces[k] for k in np.linspace(0, len(pieces) - 1, -(-len(pieces) * most // total)).astype(int)]


def _is_several(values: Any) -> bool:
    """A list of arrays is several records, while a list of numbers or of rows is one."""
    return isinstance(values, list | tuple) and any(getattr(item, "ndim", 0) for item in values)


def _interval(times: ArrayLike, n: int, name: str) -> float:
    stamps = np.asarray(times)
    if stamps.dtype.kind in "Mm":
        stamps = (stamps - stamps[0]) / np.timedelta64(1, "s")
    stamps = as_channels(stamps, name, 1, gaps=False)[:, 0]
    if len(stamps) != n:
        raise ValueError(f"{name} and its record are of unequal length: {len(stamps)} and {n} samples.")
    steps = np.diff(stamps)
    usual = np.median(steps)
    refuse(
        np.append(False, abs(steps - usual) >= JITTER * usual),
        name,
        f"unevenly timed: it does not follow the one before by the usual {usual:g}",
        "Sort and resample the record, or add rows of NaN for samples that are missing.",
    )
    return float(steps.mean())
