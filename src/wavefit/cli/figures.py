"""Writing a plot."""

import warnings
from pathlib import Path
from typing import Any

from .._files import replacing


def save_plot(figure: Any, path: Path) -> None:
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # one for each letter that the font lacks, drawn as a box
        figure.savefig(draft)
