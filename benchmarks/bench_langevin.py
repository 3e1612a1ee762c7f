"""The Langevin activation and divided differences"""

import mpmath
import numpy as np

from wavefit import differences, langevin

from .harness import geometric_mean, seconds, table


def printed(x, q, tanh=np.tanh):
    b = 1 / (2 * q)
    return (1 + b) / tanh((1 + b) * x) - b / tanh(b * x)


def activation():
    rows = []
    for n in (10, 1_000, 100_000, 4_000_000):
        x = np.random.default_rng(0).normal(0, 2, n)
        ours, theirs = seconds(lambda x=x: langevin.activation(x, 1.5)), seconds(lambda x=x: printed(x, 1.5))
        rows.append([n, ours * 1e6, theirs * 1e6, theirs / ours])
    x = np.logspace(-12, 3, 301)
    with mpmath.workdps(60):
        exact = np.array([printed(mpmath.mpf(point), mpmath.mpf(1.5), mpmath.tanh) for point in x], float)
    ours, theirs = (abs(f(x, 1.5) / exact - 1).max() for f in (langevin.activation, printed))
    note = (
        f"Q = 1.5. Geometric mean {geometric_mean(row[-1] for row in rows):.2f}x; target 1x. Worst relative "
        f"error against mpmath from 1e-12 to 1e3: {ours:.1e} (target 1e-13), and {theirs:.1e} as printed."
    )
    table("L_Q beside the printed formula in NumPy", ["Values", "Ours, µs", "NumPy, µs", "Ratio"], rows, note)


def machine():
    rows, batch = [], np.random.default_rng(0).random((4, 7))
    for q in (0.5, 1):
        for n_layers in (2, 6):
            fast, slow = (langevin.train(batch, n_layers, q, rate) for rate in (None, 0.001))
            steps = [sum(each.summary()["steps"]) for each in (fast, slow)]
            rows.append([str(q), n_layers, fast.rate, *steps, steps[1] / steps[0]])
    header = ["Q", "Layers", "1/λ_max", "Steps at that rate", "Steps at 0.001", "Ratio"]
    table("The Langevin-Neelakanta machine", header, rows, "Four random rows of seven inputs. Target: 100x.")


def powers():
    x = np.linspace(-1, 1, 1001)
    rows = [
        [name, *(abs(differences.power(x, p, name) - x**p).max() for p in range(1, 7))]
        for name in differences.ACTIVATIONS
    ]
    note = (
        "Largest error on [-1, 1], with automatic step and point. Target: 1e-3 for x^4 from tanh. The worked "
        f"example, 1² from exp with h = 0.5, gives {differences.power(1.0, 2, 'exp', h=0.5):.7f}."
    )
    table("Powers from p + 1 neurons", ["Activation", *(f"p = {p}" for p in range(1, 7))], rows, note)


def run():
    activation()
    machine()
    powers()
