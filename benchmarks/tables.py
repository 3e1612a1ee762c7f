"""Synthetic tables: seven regression problems on the unit cube, outliers, and uneven noise."""

import numpy as np


def friedman(a, b, c, d, e, *_):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def franke(x, y):
    x, y = 9 * x, 9 * y
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


def disc(x, y):
    return 0.5 * np.sin(3 * x) + y**2 + 1.5 * (np.hypot(x - 0.4, y - 0.55) < 0.3)


def box(x, y):
    return 0.5 * np.sin(3 * x) + y**2 + 1.5 * ((x > 0.3) & (y < 0.6))


def chirp(x):
    return np.sin(2 * np.pi * (x + 9 * x**2))


def doppler(x):
    return np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))


def arm(*inputs):
    angles, lengths = np.pi * np.cumsum(inputs[:4], axis=0), np.array(inputs[4:])
    return abs((lengths * np.exp(1j * angles)).sum(axis=0))


#: name -> (function, inputs, noise)
PROBLEMS = {
    "Friedman 1": (friedman, 10, 1.0),
    "Franke": (franke, 2, 0.05),
    "disc": (disc, 2, 0.1),
    "box": (box, 2, 0.1),
    "chirp": (chirp, 1, 0.1),
    "Doppler": (doppler, 1, 0.05),
    "arm": (arm, 8, 0.05),
}


def sample(name, n, seed):
    """Noisy training rows, and 3,000 noise-free test rows: X, y, X_test, y_test."""
    function, d, noise = PROBLEMS[name]
    rng = np.random.default_rng(seed)
    X, X_test = rng.random((n, d)), rng.random((3000, d))
    return X, function(*X.T) + noise * rng.standard_normal(n), X_test, function(*X_test.T)


def spoiled(X, y, count, kind):
    """Copies in which the first ``count`` rows are outliers: two-sided, one-sided, clustered or leverage."""
    rng, points, targets = np.random.default_rng(1), X.copy(), y.copy()
    errors = y.std() * rng.uniform(3, 6, count)
    if kind == "clustered":
        points[:count] = 0.6 + 0.1 * rng.random((count, X.shape[1]))
        targets[:count] = y.mean() + 5 * y.std() + 0.05 * errors
    elif kind == "leverage":
        points[:count, 0] = rng.uniform(3, 4, count)
        targets[:count] = y.mean() - errors
    else:
        targets[:count] += errors * (rng.choice([-1, 1], count) if kind == "two-sided" else 1)
    return points, targets


def crash(n, seed):
    """Times and accelerations shaped like the motorcycle data: quiet until 15 ms, then noisy."""
    rng = np.random.default_rng(seed)
    t = rng.uniform(2, 58, n)
    pulse = 40 * np.exp(-(((t - 31) / 3.5) ** 2)) - 120 * np.exp(-(((t - 21) / 3.5) ** 2))
    return t, pulse + np.where(t < 15, 2, 25) * rng.standard_normal(n)
