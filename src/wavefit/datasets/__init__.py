"""Data to try things on: two public records, and the test functions of the literature."""

from .functions import (
    DONOHO_JOHNSTONE,
    PAPER_CURVES,
    TEST_FUNCTIONS,
    curve,
    donoho_johnstone,
    double_chirp,
    lambda_tear,
    sinusoidal_density,
    weierstrass,
)
from .records import CO2_PATH, Penguins, co2, penguins

__all__ = [
    "CO2_PATH",
    "DONOHO_JOHNSTONE",
    "PAPER_CURVES",
    "TEST_FUNCTIONS",
    "Penguins",
    "co2",
    "curve",
    "donoho_johnstone",
    "double_chirp",
    "lambda_tear",
    "penguins",
    "sinusoidal_density",
    "weierstrass",
]
