"""Draw what the two boundaries make of a curve whose ends do not meet.

Usage: python examples/transform_boundaries.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import wavefit as wf

KEEP = 16

x = np.linspace(0, 1, 1001)
y = np.sin(7 * x) + 2 * x
figure, (curves, sizes) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
curves.plot(x, y, color="0.8", linewidth=6, label="data")
for boundary in "interval", "periodic":
    c = wf.dwt(y, "db4", boundary=boundary)
    ranked = np.sort(abs(c.array))[::-1]
    curves.plot(x, wf.idwt(c.with_array(c.array * (abs(c.array) >= ranked[KEEP - 1]))), label=boundary)
    sizes.semilogy(np.arange(1, 101), ranked[:100])
curves.set(title=f"Rebuilt from {KEEP} of {len(x)} db4 coefficients", xlabel="x")
sizes.set(title="The largest coefficients", xlabel="rank", ylabel="magnitude")
curves.legend(frameon=False)
figure.savefig(Path(sys.argv[1]) / "transform-boundaries.png", dpi=100)
