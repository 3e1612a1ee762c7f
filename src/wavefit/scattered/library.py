"""The papers' starting points: a dyadic library of several mothers, and a random network of one."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_count, as_floats
from ..mothers import get
from .network import Network
from .table import MAX_FACTORS

#: The mothers of Dakhli et al.'s Table 4.
MIXED = ("beta1", "beta2", "beta3", "mexican_hat", "slog1")
#: Half the support of the narrowest wavelon, in spacings of the samples. Narrower ones spike between them.
NARROWEST = 5.0
_MOST_CELLS = 50_000_000


def box(X: ArrayLike) -> tuple[Array, Array, float]:
    """The middle and the half-widths of the samples' range, and their mean spacing in half-widths."""
    points = as_floats(X, "X", gaps=False, dtype=np.float64)
    points = points.reshape(len(points), -1)
    if not 0 < points.shape[1] <= MAX_FACTORS or len(points) < 2:
        raise ValueError(
            f"X needs two or more rows, and 1 to {MAX_FACTORS} columns; its shape is {points.shape}."
        )
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0), 2 / len(points) ** (1 / len(low))


def dyadic_library(
    X: ArrayLike, mothers: Sequence[str] = MIXED, *, levels: int | None = None, density: int | None = None
) -> Network:
    """Products of each mother at dyadic scales and shifts (Bellil et al., eq. 3; Dakhli et al., eq. 12).

    The coarsest supports are twice as wide as the data. Bumps of that size serve as scaling functions.

    Parameters
    ----------
    X : (n,) or (n, d) array_like
        The samples that the library is to cover.
    mothers : sequence of str
    levels : int, optional
        The number of scales. By default they go down to supports of ten samples.
    density : int, optional
        Shifts in half a support: by default 4 for one input and 2 for more.

    Returns
    -------
    Network
        With every wavelon at weight 1. Its `columns` are the candidate regressors.
    """
    middle, half, spacing = box(X)
    finest = max(int(np.log2(2 / (NARROWEST * spacing))) + 1, 2)
    levels = min(finest, 8) if levels is None else as_count(levels, "levels")
    density = (4 if len(half) == 1 else 2) if density is None else as_count(density, "density")
    size = len(mothers) * sum((density * 2**level + 1) ** len(half) for level in range(min(levels, 64)))
    if not 0 < size * np.shape(X)[0] <= _MOST_CELLS:
        raise ValueError(
            f"A library of {size:,} wavelons on {np.shape(X)[0]:,} rows needs 1 to {_MOST_CELLS:,} cells. "
            "Change mothers, levels or density, or use fit_table, which needs no library."
        )

    def shelf(mother: str, level: int) -> Network:
        ticks = np.linspace(-1, 1, density * 2**level + 1)
        places = np.stack(np.meshgrid(*[ticks] * len(half)), axis=-1).reshape(-1, len(half))
        return Network.tensor(mother, middle + half * places, half * 2.0 ** (1 - level) / get(mother).radius)

    return reduce(add, [shelf(name, level) for name in mothers for level in range(levels)]) + shelf("bump", 0)


def random_network(X: ArrayLike, mother: str, n_wavelons: int, random_state: int | None = 0) -> Network:
    """The classical start: wavelons of one mother, with random centres among the data and random scales."""
    middle, half, spacing = box(X)
    rng, shape = np.random.default_rng(random_state), (as_count(n_wavelons, "n_wavelons"), len(half))
    supports = rng.uniform(min(NARROWEST * spacing, 1), 2, shape)
    return Network.tensor(
        mother, middle + half * rng.uniform(-1, 1, shape), half * supports / get(mother).radius
    )
