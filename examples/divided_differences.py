"""Draw docs/img/differences.png: the error of x^p from p + 1 neurons, against the step."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from wavefit.differences import power

x, steps = np.linspace(-1, 1, 201), np.geomspace(1e-7, 1, 57)

figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for axes, activation, at in zip(panels, ("exp", "tanh"), (0, 0.4), strict=True):
    for p in range(1, 5):
        errors = [abs(power(x, p, activation, h, at) - x**p).max() for h in steps]
        (line,) = axes.loglog(steps, errors, label=f"p = {p}")
        axes.axhline(abs(power(x, p, activation, at=at) - x**p).max(), color=line.get_color(), linestyle=":")
    axes.loglog(steps, steps**2 / 300, "k--", linewidth=0.8, label="slope 2")
    axes.set(title=f"{activation} about {at}; dotted: automatic step", xlabel="Step h", ylim=(1e-12, 10))
panels[0].set_ylabel("Largest error on [-1, 1]")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
figure.savefig(Path(sys.argv[1]) / "differences.png", dpi=80)
