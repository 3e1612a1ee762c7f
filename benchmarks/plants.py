"""Simulated plants for the identification benchmark. Each maps an input record to a noise-free output."""

import numpy as np
from scipy.signal import lfilter


def recursion(law):
    """The plant y[t] = law(y[t-1], y[t-2], u[t-1], u[t-2]), starting at rest."""

    def plant(u):
        y = np.zeros(len(u))
        for t in range(2, len(u)):
            y[t] = law(y[t - 1], y[t - 2], u[t - 1], u[t - 2])
        return y

    return plant


def resonance(u, delay=1):
    return lfilter([0] * delay + [0.12, 0.08], [1, -1.5, 0.7], u)


def dead_zone(u, width=0.5):
    return u - np.clip(u, -width, width)


#: Each plant, with the dead time of each of its inputs.
BLOCKS = {
    "input saturation": (lambda u: resonance(np.clip(u, -0.7, 0.7)), [1]),
    "dead zone, delay 6": (lambda u: resonance(dead_zone(u), 6), [6]),
    "output saturation": (lambda u: np.clip(resonance(u), -0.8, 0.8), [1]),
    "soft sensor, delay 12": (lambda u: np.tanh(1.5 * lfilter([0] * 12 + [0.15], [1, -0.85], u)), [12]),
    "saturation, integrator": (lambda u: lfilter([0, 0.03], [1, -1.7, 0.7], np.clip(u, -1, 1)), [1]),
    "dead zone, integrator, delay 3": (lambda u: lfilter([0, 0, 0, 0.1], [1, -1], dead_zone(u)), [3]),
    "rate limit": (recursion(lambda y1, y2, u1, u2: y1 + np.clip(0.4 * (u1 - y1), -0.2, 0.2)), [1]),
    "two inputs, delays 3 and 9": (
        lambda u: (
            resonance(np.clip(u[:, 0], -1, 1), 3) + lfilter([0] * 9 + [0.2], [1, -0.9], dead_zone(u[:, 1]))
        ),
        [3, 9],
    ),
}
LOW_ORDER = {
    "Narendra-Parthasarathy 1": recursion(lambda y1, y2, u1, u2: y1 / (1 + y1**2) + (u1 / 1.5) ** 3),
    "Narendra-Parthasarathy 2": recursion(
        lambda y1, y2, u1, u2: y1 * y2 * (y1 + 2.5) / (1 + y1**2 + y2**2) + u1
    ),
    "Chen-Billings": recursion(
        lambda y1, y2, u1, u2: (
            (0.8 - 0.5 * np.exp(-(y1**2))) * y1
            - (0.3 + 0.9 * np.exp(-(y1**2))) * y2
            + (u1 + 0.2 * u2 + 0.1 * u1 * u2) / 2
        )
    ),
    "bilinear": recursion(lambda y1, y2, u1, u2: 0.6 * y1 - 0.1 * y2 + 0.2 * y1 * u1 + 0.4 * u2**2),
}


def experiment(plant, seed, noise, n_inputs=1, n=2000):
    """Random levels in [-2, 2], held for 1 to 8 samples: the input, the noisy output and the true one."""
    rng = np.random.default_rng(seed)
    u = np.column_stack(
        [np.repeat(rng.uniform(-2, 2, n), rng.integers(1, 9, n))[:n] for _ in range(n_inputs)]
    )
    y = plant(u.squeeze())
    return u.squeeze(), y + noise * y.std() * rng.normal(size=n), y
