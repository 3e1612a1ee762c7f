"""From samples at the nodes of a grid to the function through their estimate."""

import numpy as np

from ..checks import Array
from .denoiser import report, restore_along
from .function import GridFunction
from .restoration import Settings
from .spread import predictive_spread


def fit_nodes(
    array: Array,
    coords: tuple[Array, ...],
    settings: Settings,
    weights: Array | None = None,
    flipped: tuple[int, ...] = (),
) -> GridFunction:
    """The function through the denoised nodes. Outliers are numbered as before the ``flipped`` axes were."""
    estimate, found = restore_along(array, range(len(coords)), settings, True, weights)
    facts = report(array, estimate, found)
    shape = array.shape[: len(coords)]
    places = np.unravel_index(facts.outliers, array.shape)
    nodes = tuple(n - 1 - places[a] if a in flipped else places[a] for a, n in enumerate(shape))
    summary = facts.summary()
    del summary["n_outliers"]
    spread = predictive_spread(array, estimate, len(coords), found, weights)
    return GridFunction(
        estimate, coords, spread, outliers=np.unique(np.ravel_multi_index(nodes, shape)), **summary
    )
