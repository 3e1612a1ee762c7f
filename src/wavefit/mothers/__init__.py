"""Mothers: the continuous functions that wavelons shift and dilate.

>>> from wavefit import mothers
>>> mothers.get("mexican_hat")([0.0, 1.0])
array([ 1., -0.])
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats, choose
from . import formulas as f
from .formulas import Value, langevin, langevin_slope

__all__ = ["MOTHERS", "Mother", "add", "get", "langevin", "langevin_slope"]

Formula = Callable[..., Value]


@dataclass(frozen=True)
class Mother:
    """A function of one variable, with its slope.

    Attributes
    ----------
    value, slope : callable
        ``f(u, xp, *shape)``, where ``xp`` is the module of ``u``: NumPy or PyTorch.
    radius : float
        Half the width of the support, or of the part where the function is not negligible.
    shape : tuple of float
        The default shape parameters, at most two: p and q of a Beta function, Q of the Langevin step.
    shape_range : (float, float)
        The range that learning keeps the shape parameters in.
    """

    value: Formula
    slope: Formula
    radius: float = 4.0
    shape: tuple[float, ...] = ()
    shape_range: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, u: ArrayLike, *shape: float, xp: ModuleType = np) -> Array:
        """The values at ``u``, with the default shape unless another is given."""
        return self.value(as_floats(u, "u") if xp is np else u, xp, *(shape or self.shape))


def _beta(value: Formula, slope: Formula, order: int) -> Mother:
    # The derivative of this order has a continuous slope only if p and q exceed order + 1.
    return Mother(value, slope, 1.0, (order + 4.0, order + 4.0), (order + 1.5, 60.0))


#: Every mother by name. Extend it with `add`.
MOTHERS: dict[str, Mother] = {
    "beta": _beta(f.beta, f.beta1, 0),
    "beta1": _beta(f.beta1, f.beta2, 1),
    "beta2": _beta(f.beta2, f.beta3, 2),
    "beta3": _beta(f.beta3, f.beta4, 3),
    "bump": Mother(f.bump, f.gauss1, 3.0),
    "cosine": Mother(f.cosine, f.cosine_slope),
    "gauss1": Mother(f.gauss1, f.gauss2),
    "gauss2": Mother(f.gauss2, f.gauss3),
    "gauss3": Mother(f.gauss3, f.gauss4),
    "gauss4": Mother(f.gauss4, f.gauss5),
    "langevin": Mother(f.langevin, f.langevin_slope, 4.0, (1.0,), (0.5, 100.0)),
    "mexican_hat": Mother(f.mexican_hat, f.mexican_hat_slope),
    "morlet": Mother(f.morlet, f.morlet_slope, 3.0),
    "polywog1": Mother(f.polywog1, f.mexican_hat),
    "polywog2": Mother(f.polywog2, f.polywog2_slope),
    "polywog3": Mother(f.gauss4, f.gauss5),
    "polywog4": Mother(f.mexican_hat, f.mexican_hat_slope),
    "polywog5": Mother(f.polywog5, f.polywog5_slope),
    "ramp": Mother(f.ramp, f.ramp_slope),
    "saturation": Mother(f.saturation, f.saturation_slope, 2.0),
    "slog1": Mother(f.slog1, f.slog1_slope, 8.0),
    "slog2": Mother(f.slog2, f.slog2_slope, 8.0),
    "step": Mother(f.step, f.step_slope, 3.0),
}


def get(name: str) -> Mother:
    """The mother of this name."""
    return choose("mother", name, MOTHERS)


def add(name: str, mother: Mother) -> None:
    """Make a mother of your own known to every fit, model and layer in this process.

    Its formulas may use arithmetic, ``abs``, comparisons, and ``exp``, ``log``, ``sqrt``, ``sin``, ``cos``,
    ``tanh`` and ``sign`` from ``xp``. A model file holds only the name, so add the mother before loading.
    """
    if not isinstance(mother, Mother) or len(mother.shape) > 2:
        raise TypeError(f"mother must be a Mother with at most two shape parameters; got {mother!r}.")
    if MOTHERS.setdefault(name, mother) != mother:
        raise ValueError(f"The name {name!r} is taken, and fitted models may rely on it. Choose another.")
