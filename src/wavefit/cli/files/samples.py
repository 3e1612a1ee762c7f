"""An array from a file, with what is needed to write such a file again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ...checks import Array


@dataclass(frozen=True, eq=False)
class Samples:
    """``values`` have the file's own dtype. The other fields are plain data, which JSON can hold."""

    values: Array
    channels: tuple[int, ...] = ()  # the axes that count colours or tracks
    alpha: bool = False  # whether the last channel of the last axis is opacity
    rate: int | None = None  # samples a second, for sound
    bits: int | None = None  # of an integer sample, where the dtype has more
    missing: Sequence[str] = ()  # the file's own codes for a gap
    tags: dict[str, Any] = field(default_factory=dict)  # keywords for the writer of each format

    def labels(self) -> dict[str, Any] | None:
        """The fields beside the values that are set, for a compressed file to carry."""
        about = {f.name: getattr(self, f.name) for f in fields(self)[1:] if getattr(self, f.name)}
        return {"samples": about} if about else None

    @staticmethod
    def from_labels(values: Array, labels: Any) -> "Samples":
        """The inverse of `labels`. Labels that a program chose for itself are passed over."""
        about = labels.get("samples", {}) if isinstance(labels, dict) else {}
        return Samples(values, **about) if isinstance(about, dict) else Samples(values)

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes of space and time."""
        return tuple(axis for axis in range(self.values.ndim) if axis not in self.channels)

    @property
    def measured(self) -> Array:
        """The values without opacity, which is a mask and not a measurement."""
        return self.values[..., :-1] if self.alpha else self.values

    def restored(self, measured: Array) -> Array:
        """New measured values in the file's dtype, beside its opacity. NaN leaves a sample as it was."""
        values = np.array(self.values)
        kept = ~np.isnan(measured)
        if values.dtype.kind in "iu":
            low, high = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
            if self.bits:
                low, high = -(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1
            # As a float, the greatest 64-bit integer would round up and overflow.
            measured = np.clip(np.rint(measured, dtype=float), low, np.nextafter(high + 1.0, 0))
        elif values.dtype.kind == "b":
            measured = measured > 0.5
        np.copyto(values[..., :-1] if self.alpha else values, measured, casting="unsafe", where=kept)
        return values
