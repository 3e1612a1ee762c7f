"""Fit the CO2 record with the command, and keep its picture: ``python examples/commands.py FOLDER``."""

import sys
from pathlib import Path

from PIL import Image

from wavefit.cli import main
from wavefit.datasets.records import CO2_PATH

picture = Path(sys.argv[1]) / "co2.png"
if status := main(["fit", str(CO2_PATH), "--plot", str(picture)]):
    sys.exit(status)
# A palette makes the file a third of the size.
Image.open(picture).convert("RGB").quantize(96, Image.Quantize.FASTOCTREE).save(picture, optimize=True)
