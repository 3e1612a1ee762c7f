"""Draw docs/img/systems.png: the report on a motor with a dead zone, a saturation and a delay."""

import sys
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import wavefit as wf
from wavefit import plot


def plant(u):
    drive = np.clip(u - np.clip(u, -0.3, 0.3), -1, 1)
    return lfilter([0, 0, 0, 0, 0.2], [1, -1.5, 0.7], drive)


rng = np.random.default_rng(0)
u = np.repeat(rng.uniform(-2, 2, 200), 5)
narx = wf.NARX().fit(u, plant(u) + rng.normal(0, 0.03, 1000))
print(narx.model_, narx.report_, sep="\n")
plot.identification(narx.report_).savefig(Path(sys.argv[1]) / "systems.png", dpi=70)
