"""`fit_grid`: samples on a grid in, a function out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats
from .denoiser import Effort, NoiseName, report, restore_along
from .function import GridFunction, as_coords
from .nodes import fit_nodes
from .pyramid import Denoiser
from .records import fit_rows
from .restoration import Settings

if TYPE_CHECKING:
    from .besov_activations import Rearrangement
    from .sparse import SparseGridFunction


def fit_grid(
    values: ArrayLike,
    coords: Sequence[ArrayLike] | ArrayLike | None = None,
    *,
    keep: "int | Rearrangement | None" = None,
    wavelet: str | None = None,
    sigma: float | None = None,
    noise: NoiseName = "auto",
    robust: bool = False,
    effort: Effort = "full",
    network: Denoiser | None = None,
    workers: int | None = None,
) -> "GridFunction | SparseGridFunction":
    """Learn a function from samples on a grid, to evaluate and differentiate anywhere.

    Parameters
    ----------
    values : array_like
        The samples. NaN and masked cells are gaps, which the function bridges. With one more axis than there
        are ``coords``, the last one holds several outputs.
    coords : sequence of 1-D arrays, optional
        The places of the samples along each axis, rising or falling, evenly spaced or not. The default is
        0, 1, 2 and so on. With one axis, the array itself will do, in any order and with ties.
    keep : int or Rearrangement, optional
        Make the WBNN paper's compressed network instead: one layer with this many active neurons, the coarse
        ones counted. It stores only those, and does nothing else about noise.
    wavelet : str, optional
        The wavelet of that network. The default is the best of several.
    sigma, noise, robust, effort, network, workers
        As in `denoise`.

    Returns
    -------
    GridFunction, or SparseGridFunction if ``keep`` is given

    Examples
    --------
    >>> x = np.linspace(0, 6, 3000)
    >>> f = fit_grid(np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 3000), [x])
    >>> print(f(np.pi / 2).round(1), f.gradient(np.pi).round(1))
    1.0 -1.0
    """
    settings = Settings(sigma, noise, robust, effort, network, workers, smooth=True)
    array = as_floats(values, "values")
    if wavelet is not None and keep is None:
        raise ValueError("wavelet names the basis of a compressed network, so it needs keep.")
    axes = _listed(coords, array.shape)
    if keep is None and len(axes) == 1:
        return fit_rows(axes[0], array, None, settings)
    falling = tuple(
        axis for axis, x in enumerate(axes[: array.ndim]) if x.ndim == 1 and (x[1:] < x[:-1]).all()
    )
    rising = as_coords([np.flip(x) if axis in falling else x for axis, x in enumerate(axes)], array.shape)
    array = np.ascontiguousarray(np.flip(array, falling))
    if keep is None:
        return fit_nodes(array, rising, settings, flipped=falling)
    from .sparse import keep_neurons

    if np.isnan(array).any() or robust:
        estimate, found = restore_along(array, range(len(rising)), settings, True)
        spikes = report(array, estimate, found).outliers
        array = np.where(np.isnan(array), estimate, array)
        array.flat[spikes] = estimate.flat[spikes]
    return keep_neurons(array, rising, keep, wavelet)


def _listed(coords: Any, shape: tuple[int, ...]) -> list[Array]:
    if coords is None:
        return [np.arange(float(n)) for n in shape]
    if not isinstance(coords, list | tuple) or not len(coords) or np.ndim(coords[0]) == 0:
        coords = [coords] if np.ndim(coords) < 2 else list(coords)
    return [as_floats(x, f"coords[{axis}]", gaps=False, dtype=np.float64) for axis, x in enumerate(coords)]
