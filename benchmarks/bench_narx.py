"""System identification: free-run error and speed, beside sysidentpy and a linear ARX model"""

import time
from itertools import cycle

import numpy as np

import wavefit as wf

from . import frols, plants
from .harness import data_file, geometric_mean, seconds, table

LEAD = 50  # measured samples that start each run
PEER_SAMPLES = 10_000  # of a longer record, as FROLS is slow and its twenty terms need no more


def rmse(model, u, y, truth):
    """The free-run error past the lead, which is infinite if the run diverges."""
    try:
        run = model.simulate(u, y[:LEAD])
    except ValueError:
        return np.inf
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.sqrt(np.mean((run - truth)[LEAD:] ** 2)), nan=np.inf, posinf=np.inf))


def contenders(u, y, delays=(1,)):
    """Our model, FROLS and our linear model; and the seconds that the first two took."""
    start = time.perf_counter()
    ours = wf.NARX().fit(u, y)
    middle = time.perf_counter()
    theirs = frols.validated(u[:PEER_SAMPLES], y[:PEER_SAMPLES], delays)
    return (ours, theirs, ours.linear_), (middle - start, time.perf_counter() - middle)


def measured():
    """Returns the models, by record."""
    files = [data_file(f"sys_{name}.csv") for name in ("silverbox", "tanks_train", "tanks_test")]
    if not all(files):
        return {}
    box, tanks, new_tanks = (np.loadtxt(file, delimiter=",", skiprows=1) for file in files)
    records = {
        "Silverbox": (
            1000 * box[40650:105712],
            [("multisine, mV", 1000 * box[105712:127400], 0.5), ("arrow, mV", 1000 * box[100:40575], 3.0)],
        ),
        "Cascaded tanks": (tanks, [("test, V", new_tanks, 0.4)]),
    }
    rows, found = [], {}
    for name, (training, tests) in records.items():
        models, times = contenders(*training.T)
        found[name] = (*models[:2], *tests[0][1].T)
        for part, test, target in tests:
            errors = [rmse(model, *test.T, test[:, 1]) for model in models]
            rows.append([f"{name} {part}", target, *errors, *times])
    header = ["Record", "Target", "Ours", "FROLS", "Linear ARX", "Our fit, s", "FROLS's fit, s"]
    note = (
        f"RMSE in free run after {LEAD} measured samples, on the official test parts. FROLS is the best of "
        f"12 settings on its last quarter, and sees the first {PEER_SAMPLES:,} samples. Target: Silverbox "
        "in 120 s. These records were at hand while the method was designed."
    )
    table("Measured plants", header, rows, note)
    return found


def simulated(title, cases, noise, target):
    """Returns the models, by plant."""
    rows, found = [], {}
    for name, (plant, delays) in cases.items():
        (u, y, _), test = (plants.experiment(plant, seed, noise, len(delays)) for seed in (0, 1))
        models, times = contenders(u, y, delays)
        errors = [100 * rmse(model, *test) / test[2].std() for model in models]
        rows.append([name, *errors, errors[0] / errors[1], times[0]])
        found[name] = (*models[:2], *test[:2])
    note = (
        f"Free-run RMSE on a new input, in percent of the true output's standard deviation, from 2,000 "
        f"samples with {noise:.0%} output noise. Only FROLS is told the delays. Target: {target}."
    )
    table(title, ["Plant", "Ours", "FROLS", "Linear ARX", "Ours / FROLS", "Our fit, s"], rows, note)
    return found


def speed(found):
    rows = []
    for name, (ours, theirs, u, y) in found.items():
        for n in (200, 20_000):
            inputs = np.resize(u, (n, *u.shape[1:]))
            times = [seconds(lambda f=f, x=inputs, y=y: f.simulate(x, y[:LEAD]), 0.1) for f in (ours, theirs)]
            stepper, samples = ours.stepper(u[:LEAD], y[:LEAD]), cycle(u[LEAD:].tolist())
            step = seconds(lambda s=stepper, x=samples: s.step(next(x)), 0.02)
            size = ours.model_.n_parameters
            rows.append([name, size, n, *(1e6 * t / n for t in times), times[1] / times[0], 1e6 * step])
    header = ["Model", "Parameters", "Samples", "Ours, µs", "sysidentpy, µs", "Ratio", "One `step`, µs"]
    note = f"Time for each sample. Geometric mean {geometric_mean(row[5] for row in rows):.0f}x; target 20x."
    table("Simulation speed", header, rows, note)


def run():
    wf.NARX(n_networks=1).fit(*plants.experiment(np.tanh, 0, 0.1, n=100)[:2])  # compiles
    found = measured()
    blocks = simulated(
        "Saturations, dead zones, delays and integrators", plants.BLOCKS, 0.05, "a ratio of 0.5"
    )
    recursions = {name: (plant, [1]) for name, plant in plants.LOW_ORDER.items()}
    low = simulated("Plants that are a NARX of low order", recursions, 0.02, "about 1%")
    speed(found | dict([next(iter(blocks.items())), next(iter(low.items()))]))
