"""Print wavefit beside its peers, as Markdown: ``python -m benchmarks [AREA ...]``."""

import importlib
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))

if unknown := set(sys.argv[1:]) - set(AREAS):
    sys.exit(f"Unknown area {', '.join(unknown)}. Choose from: {', '.join(AREAS)}.")
libraries = "numpy numba scipy scikit-learn scikit-image PyWavelets KDEpy hdf5plugin sysidentpy torch ptwt"
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},", end=" ")
print(", ".join(f"{name} {version(name)}" for name in libraries.split()) + ".")
for area in sys.argv[1:] or AREAS:
    module = importlib.import_module(f"benchmarks.bench_{area}")
    print(f"\n## {module.__doc__.splitlines()[0].rstrip('.')}")
    module.run()
