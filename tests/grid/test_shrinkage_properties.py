"""Properties (23) to (27) of the WBNN paper, for every activation."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wavefit as wf
from wavefit.density.counts import RootGate
from wavefit.grid import BesovShrinkage, Rearrangement
from wavefit.grid.activations import EmpiricalBayes, Threshold, Wiener
from wavefit.grid.tiles import Tile
from wavefit.shrinkage import RULES
from wavefit.transform import Frame

THRESHOLDS = [Threshold(rule, 2.0) for rule in RULES]
DECIMATED = [
    *THRESHOLDS,
    Rearrangement(1, 2, threshold=0.3),
    Rearrangement(0.5, 1, keep=40),
    Rearrangement(2, np.inf, compression=80),
    Rearrangement(error=0.005),
    BesovShrinkage(),
    BesovShrinkage(0.5, 1.4, penalty=0.01),
    BesovShrinkage(1, 3),
]
INVARIANT = [*THRESHOLDS, EmpiricalBayes(), Wiener(), RootGate(2, 1, 1)]


def on_a_basis(activation, values):
    c = wf.dwt(values, "db2")
    coarse = np.zeros(values.shape, bool)
    coarse[c.coarse] = True
    return c.array, activation(c).array, coarse


def on_a_frame(activation, values):
    flat = values.ravel()
    tile = Tile(flat, flat, values.shape, 3, 0, flat[:0])
    frame = Frame("db2", 3, tile.strides())
    before, after = frame.analyze(flat), frame.analyze(flat)
    activation.shrink(after, frame, tile, np.empty(0))
    return before, after, np.indices(before.shape)[1] == 0


@pytest.mark.parametrize("shape", [(301,), (23, 30), (9, 12, 11)])
@pytest.mark.parametrize(
    ("apply", "activation"), [(on_a_basis, a) for a in DECIMATED] + [(on_a_frame, a) for a in INVARIANT]
)
def test_every_activation_is_a_shrinkage(apply, activation, shape):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=shape) + 9 * (np.indices(shape).sum(axis=0) > shape[0] / 2)).astype(np.float32)
    before, after, coarse = apply(activation, values)
    assert_array_equal(after[coarse], before[coarse])  # (23)
    assert (after * before >= 0).all()  # (26)
    assert (abs(after) <= abs(before)).all()  # (27), and with it (25): a silent neuron stays silent
    assert 0 < abs(after[~coarse]).sum() < abs(before[~coarse]).sum()
    if isinstance(activation, BesovShrinkage):  # (iii): not of threshold type
        assert_array_equal(after != 0, before != 0)
