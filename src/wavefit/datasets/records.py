"""Real measurements, credited in the README beside them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..checks import Array

CO2_PATH = Path(__file__).with_name("co2.csv")


def _cells(path: Path) -> Array:
    return np.loadtxt(path, dtype=str, delimiter=",", skiprows=1)


def co2() -> tuple[Array, Array]:
    """Weekly CO2 at Mauna Loa, 1958 to 2001, measured by Keeling and Whorf (public domain).

    Returns
    -------
    years : array of shape (2284,)
        Evenly spaced, in years of 365.2425 days.
    ppm : array of shape (2284,)
        NaN in the weeks without a measurement.

    Examples
    --------
    >>> years, ppm = co2()
    >>> print(years[0].round(2), ppm[0], np.isnan(ppm).sum())
    1958.24 316.1 59
    """
    dates, ppm = _cells(CO2_PATH).T
    days = dates.astype("datetime64[D]").astype(float)
    return 1970 + days / 365.2425, np.where(ppm == "", "nan", ppm).astype(float)


class Penguins(NamedTuple):
    """The Palmer penguins: measurements ``X`` (342, 4), species ``y``, and the row numbers of a split."""

    X: Array
    y: Array
    train: Array
    test: Array
    columns: tuple[str, ...] = ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")


def penguins(random_state: int = 0) -> Penguins:
    """The 342 penguins measured by Kristen Gorman at Palmer Station (CC0), split 240 to 102 at random.

    Examples
    --------
    >>> data = penguins()
    >>> print(data.y[56], data.X[56, [0, 2]], len(data.train), len(data.test))
    Adelie [ 40.6 193. ] 240 102
    """
    cells = _cells(Path(__file__).with_name("penguins.csv"))
    order = np.random.default_rng(random_state).permutation(len(cells))
    return Penguins(cells[:, 1:].astype(float), cells[:, 0], order[:240], order[240:])
