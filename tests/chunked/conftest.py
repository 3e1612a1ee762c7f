import pytest

from wavefit.chunked import _lazy


@pytest.fixture(autouse=True)
def small_boxes(monkeypatch):
    """Let arrays of a quick size take the paths of huge ones: many boxes, and coarse bands kept in files."""
    monkeypatch.setattr(_lazy, "BOX_SIZE", 2**17)
