"""A fitted constructive model as a trainable layer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..checks import Array
from ..mothers import get
from ..scattered import Classifier, Network, Regression
from ..scattered.table import SHAPE, SHIFT, TERM, WEIGHT, owners


class Wavelons(nn.Module):
    """The function of a constructive model, with every weight, shift, scale and shape trainable.

    The layer works in float64, so that it equals the model to rounding, and answers in the dtype of its
    input. ``.float()`` makes it work in float32.

    Parameters
    ----------
    model : Regression or Classifier
        From ``wavefit.fit(X, y, method="constructive")``, or an estimator's ``model_``. For a classifier the
        layer gives logits, as PyTorch's losses expect.

    Examples
    --------
    >>> import wavefit as wf
    >>> X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    >>> f = wf.fit(X, np.sin(3 * X[:, 0]) * X[:, 1], method="constructive")
    >>> np.allclose(Wavelons(f)(torch.tensor(X)).detach(), f(X))
    True
    """

    centers: Tensor
    scales: Tensor
    limits: Tensor
    flagged: Tensor
    warped: Tensor
    warps: Tensor
    trends: Tensor
    output_centers: Tensor
    output_scales: Tensor
    swarms: Any

    def __init__(self, model: Regression | Classifier) -> None:
        super().__init__()
        if not isinstance(model, Regression | Classifier):
            raise TypeError(
                f"model must be a constructive model; got {type(model).__name__}. "
                "Fit one with method='constructive', and of an estimator pass its model_."
            )
        self.model, scaling, outputs = model, model.scaling, model.outputs
        self.swarms = nn.ModuleList(_Sum(output.members, output.shares) for output in outputs)
        extremes, _ = scaling(np.outer([-np.inf, np.inf], np.sign(scaling.scales)))
        _register(
            self,
            centers=scaling.centers,
            scales=scaling.scales,
            limits=extremes[1 : 1 + model.n_inputs].T,
            flagged=scaling.flagged,
            warped=scaling.warped,
            warps=scaling.warps.T,
            trends=np.array([output.scale * output.trend for output in outputs]),
            output_centers=np.array([output.center for output in outputs], float),
            output_scales=np.array([output.scale for output in outputs], float),
        )

    def forward(self, X: Tensor) -> Tensor:
        """The model's values at the rows of ``X``, which is (..., d), or (n,) if d is 1. NaN is a gap."""
        d = len(self.centers)
        rows = X[..., None] if d == 1 and (X.ndim < 2 or X.shape[-1] != 1) else X
        if rows.shape[-1:] != (d,):
            raise ValueError(f"X must have {d} columns, one for each input; its shape is {tuple(X.shape)}.")
        missing = rows.isnan()
        standard = (torch.where(missing, self.centers, rows) - self.centers) / self.scales
        inside = standard.clamp(self.limits[0], self.limits[1])
        a, b, c, w = self.warps
        flags = missing[..., self.flagged].to(inside)
        warped = a + b * ((inside[..., self.warped] - c) / w).asinh()
        Z = torch.cat([torch.ones_like(inside[..., :1]), inside, flags, warped], -1)
        sums = torch.stack([swarm(Z.to(self.centers)) for swarm in self.swarms], -1)
        beyond = ((standard - inside)[..., None, :] * self.trends).sum(-1)
        values = (self.output_centers + self.output_scales * sums + beyond).to(torch.result_type(X, 1.0))
        return values if isinstance(self.model, Classifier) or self.model.vector else values[..., 0]

    def to_model(self) -> Regression | Classifier:
        """The model with the present parameters, to save or to use without PyTorch.

        Its noise model, and so its intervals, and its importances are still those of the original fit.
        """
        outputs = []
        for output, swarm in zip(self.model.outputs, self.swarms, strict=True):
            pieces = swarm.table().detach().cpu().split([len(member.layout) for member in output.members])
            members = (
                m.with_parameters(p.double().numpy()) for m, p in zip(output.members, pieces, strict=True)
            )
            outputs.append(replace(output, members=tuple(members)))
        return replace(self.model, outputs=tuple(outputs))


class _Sum(nn.Module):
    """Networks added by their shares. Every argument and weight multiplies one of a few products z_i z_j."""

    pairs: Tensor
    ranges: Tensor
    terms: Tensor
    wavelons: Tensor
    factors: Tensor
    shapes: Tensor
    shares: Tensor

    def __init__(self, members: Sequence[Network], shares: Array) -> None:
        super().__init__()
        network = reduce(add, members)
        layout, role = network.layout, network.layout[:, 0]
        products = np.where(np.isin(role, (WEIGHT, TERM))[:, None], layout[:, 1:], 0)
        pairs, pair = np.unique(products, axis=0, return_inverse=True)
        shifts, weights = np.flatnonzero(role == SHIFT), network.weight_rows
        terms, shapes = np.flatnonzero(np.isin(role, (SHIFT, TERM))), np.flatnonzero(role == SHAPE)
        # Factors are renumbered by mother, so that each mother works on one run of them.
        mother, factor = layout[shifts, 1], owners(layout, SHIFT)
        place = np.argsort(np.argsort(mother, kind="stable"))
        self.mothers = network.mothers
        self.counts = np.bincount(mother, minlength=len(network.mothers)).tolist()
        shape_rows = np.zeros((2, len(shifts)), int)
        shape_rows[layout[shapes, 1], place[factor[shapes]]] = shapes
        self.values = nn.Parameter(torch.tensor(network.parameters))
        _register(
            self,
            pairs=pairs.T,
            ranges=_ranges(network),
            terms=np.array([terms, pair[terms], place[factor[terms]]]),
            wavelons=np.array([weights, pair[weights]]),
            factors=_factor_table(owners(layout, WEIGHT)[shifts], place, len(weights)),
            shapes=shape_rows,
            shares=np.repeat(shares, [len(member.weight_rows) for member in members]),
        )

    def table(self) -> Tensor:
        """The parameters, with the shapes kept where their mothers are smooth."""
        return self.values.clamp(self.ranges[0], self.ranges[1])

    def forward(self, Z: Tensor) -> Tensor:
        table, products = self.table(), Z[..., self.pairs[0]] * Z[..., self.pairs[1]]
        matrix = table.new_zeros(products.shape[-1], sum(self.counts))
        matrix = matrix.index_put((self.terms[1], self.terms[2]), table[self.terms[0]], accumulate=True)
        with torch.autocast(Z.device.type, enabled=False):  # a narrow wavelon needs every digit
            arguments = (products @ matrix).split(self.counts, -1)
        runs = zip(map(get, self.mothers), arguments, table[self.shapes].split(self.counts, -1), strict=True)
        outputs = [mother.value(u, torch, *shape[: len(mother.shape)]) for mother, u, shape in runs]
        factors = torch.cat([*outputs, Z[..., :1]], -1)
        wavelons = reduce(mul, (factors[..., k] for k in self.factors), products[..., self.wavelons[1]])
        return (wavelons * (self.shares * table[self.wavelons[0]])).sum(-1)


def _factor_table(wavelon: Array, place: Array, n_wavelons: int) -> Array:
    """Row k: where each wavelon's k-th factor is, or the place after all factors, which holds a one."""
    rank = np.arange(len(wavelon)) - np.searchsorted(wavelon, wavelon)
    table = np.full((rank.max(initial=0) + 1, n_wavelons), len(place))
    table[rank, wavelon] = place
    return table


def _ranges(network: Network) -> Array:
    """The least and the greatest value of each parameter."""
    layout, ranges = network.layout, np.outer([-np.inf, np.inf], np.ones(len(network.layout)))
    mother, factor = layout[layout[:, 0] == SHIFT, 1], owners(layout, SHIFT)
    for row in np.flatnonzero(layout[:, 0] == SHAPE):
        ranges[:, row] = get(network.mothers[mother[factor[row]]]).shape_range
    return np.array([np.minimum(ranges[0], network.parameters), np.maximum(ranges[1], network.parameters)])


def _register(module: nn.Module, **arrays: Array) -> None:
    for name, array in arrays.items():
        module.register_buffer(name, torch.tensor(array))
