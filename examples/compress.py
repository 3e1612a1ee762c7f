"""Draw docs/img/compress.png: a field with a gap, its error after compression, and ratio against bound."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import wavefit as wf

y, x = np.mgrid[0:1:240j, 0:1:320j]
field = (280 + 9 * np.sin(9 * x * y) + 6 * np.tanh(40 * (x - 0.5 - 0.15 * np.sin(8 * y)))).astype(np.float32)
field[np.hypot(x - 0.2, y - 0.3) < 0.1] = np.nan
blob = wf.compress(field, max_error=0.05)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
figure.colorbar(left.imshow(field), label="K")
left.set(title=f"Original: {field.nbytes:,} bytes", xticks=[], yticks=[])
figure.colorbar(middle.imshow(wf.decompress(blob) - field, cmap="RdBu", vmin=-0.05, vmax=0.05), label="K")
middle.set(title=f"Error: {len(blob):,} bytes", xticks=[], yticks=[])
bounds = np.geomspace(1e-4, 1, 9)
for kind in "max_error", "rmse":
    right.loglog(
        bounds, [field.nbytes / len(wf.compress(field, **{kind: e})) for e in bounds], "o-", label=kind
    )
right.set(xlabel="Bound, K", ylabel="Compression ratio")
right.legend()
figure.savefig(Path(sys.argv[1]) / "compress.png", dpi=70)
