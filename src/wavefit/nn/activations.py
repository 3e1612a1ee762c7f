"""Activations as modules, on the formulas that the NumPy code uses."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ..checks import as_floats, choose
from ..mothers import langevin
from ..shrinkage import RULES


class Shrinkage(nn.Module):
    """A shrinkage rule whose threshold is learned.

    Parameters
    ----------
    threshold : float or array_like
        Where to start. An array is broadcast against the input: (C, 1, 1) gives each channel its own.
        The logarithm is what is learned, so a threshold stays positive and its units do not matter.
    rule : {"soft", "garrote", "firm", "hard"}
        ``"hard"`` gives the threshold no gradient.

    Examples
    --------
    >>> Shrinkage(1.0)(torch.tensor([0.5, 3.0])).tolist()
    [-0.0, 2.0]
    """

    def __init__(self, threshold: ArrayLike = 1.0, rule: str = "soft") -> None:
        super().__init__()
        choose("rule", rule, RULES)
        start = torch.tensor(as_floats(threshold, "threshold", gaps=False), dtype=torch.get_default_dtype())
        if not (start > 0).all():
            raise ValueError(f"threshold must be above zero; its least value is {start.min():g}.")
        self.rule, self.log_threshold = rule, nn.Parameter(start.log())

    @property
    def threshold(self) -> Tensor:
        """The present threshold."""
        return self.log_threshold.exp()

    def forward(self, c: Tensor) -> Tensor:
        return RULES[self.rule](c, self.threshold, torch)

    def extra_repr(self) -> str:
        return f"rule={self.rule!r}, shape={tuple(self.log_threshold.shape)}"


class Langevin(nn.Module):
    """The Langevin-Neelakanta activation L_Q, as `wavefit.langevin.activation` computes it.

    Parameters
    ----------
    q : float
        From 1/2, which gives tanh, to infinity, which gives coth x - 1/x.
    learn : bool
        Whether to train ``q``, which then starts and stays strictly between those limits.

    Examples
    --------
    >>> x = torch.linspace(-3, 3, 7)
    >>> torch.allclose(Langevin(q=0.5)(x), x.tanh())
    True
    """

    def __init__(self, q: float = 1.0, learn: bool = False) -> None:
        super().__init__()
        if not q >= 0.5 or (learn and q in (0.5, torch.inf)):
            raise ValueError(
                f"q must lie from 1/2 to infinity, and inside that range to be learned; got {q!r}."
            )
        self.fixed = float(q)
        self.log_excess = nn.Parameter(torch.tensor(q - 0.5).log()) if learn else None

    @property
    def q(self) -> Tensor | float:
        """The present Q."""
        return self.fixed if self.log_excess is None else 0.5 + self.log_excess.exp()

    def forward(self, x: Tensor) -> Tensor:
        wide = x.to(torch.promote_types(x.dtype, torch.float32))  # the formula's constants overflow float16
        return langevin(wide, torch, self.q).to(torch.result_type(x, 1.0))

    def extra_repr(self) -> str:
        return f"q={self.q:g}, learn={self.log_excess is not None}"
