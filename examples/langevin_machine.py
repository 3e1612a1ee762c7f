"""Draw docs/img/langevin.png, after Figures 4 and 5 of De Groff and Neelakanta, and print their Table 3."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

from wavefit import langevin

SET_P = [0.138655049, 0.164597563, 0.688897953, 0.623615765, 1.0, 0.730366133, 0.860958783]  # Table 2
TABLE_3 = {0.5: 0.9867, 1.0: 0.9129}

print("Q    Table 3  one pair  three pairs")
for q, printed in TABLE_3.items():
    one, three = (langevin.train(SET_P, n_layers, q, rate=0.162)(SET_P)[0] for n_layers in (2, 6))
    print(f"{q:<4} {printed:<8} {one:<9.4f} {three:.6f}")

figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
for axes, number, rate, steps in zip(panels, (4, 5), (0.162, 0.001), (50, 8000), strict=True):
    for q in TABLE_3:
        curve = langevin.train(SET_P, 2, q, rate).curves[0]
        axes.plot(abs(curve[: steps + 1] / curve[-1] - 1), label=f"Q = {q}")
    axes.set(title=f"Figure {number}: learning rate {rate}", xlabel="Iterations")
    axes.legend()
panels[0].set_ylabel("Error in $y_{in}$, over its final value")
figure.savefig(Path(sys.argv[1]) / "langevin.png", dpi=80)
