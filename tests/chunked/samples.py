import numpy as np


def noisy(shape, dtype=np.float32):
    """Waves with a jump, in white noise."""
    phase = sum(np.ix_(*(np.linspace(0, 7 + axis, n) for axis, n in enumerate(shape))))
    return (np.sin(phase) + (phase > 5) + np.random.default_rng(0).normal(0, 0.2, shape)).astype(dtype)
