"""Writing a plot."""

import warnings
from pathlib import Path
from typing import Any

from .files import paths


def save_plot(figure: Any, path: Path) -> None:
    with paths.writing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # one for each letter that the font lacks, drawn as a box
        figure.savefig(draft)
