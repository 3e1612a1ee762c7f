"""Print wavefit beside its peers, as Markdown: ``python -m benchmarks [AREA ...]``."""

import importlib
import sys
from pathlib import Path

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))

if unknown := set(sys.argv[1:]) - set(AREAS):
    sys.exit(f"Unknown area {', '.join(unknown)}. Choose from: {', '.join(AREAS)}.")
for area in sys.argv[1:] or AREAS:
    module = importlib.import_module(f"benchmarks.bench_{area}")
    print(f"\n## {module.__doc__.splitlines()[0].rstrip('.')}")
    module.run()
