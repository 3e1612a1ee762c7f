"""A swarm of networks that differ by chance, with their complexity chosen on held-out rows.

The members go in pairs, and each pair holds out a fold. All grow under a falling charge for a parameter,
until the held-out error stops improving. Then each finishes on all rows, at the charge that was best.
"""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Any, Literal, Self

import numpy as np
from joblib import Parallel, delayed

from .._threads import count_workers, tracked
from ..checks import Array, as_count
from ..mothers import get
from ._kernels import SQUARED
from .candidates import Style
from .growth import EXACT, Fit, O, grow_exactly, grow_in_blocks
from .network import Network
from .noise import Noise
from .refinement import Samples, refine

#: The charges to try, as multiples of the Bayesian information criterion's log n.
CHARGES = (1.1, 0.7, 0.45, 0.3, 0.2)
#: One member of a pair looks for local features along the axes, and the other for ridges across them.
STYLES = (
    Style(("bump",) * 5 + ("step",) * 5 + ("cosine",), (0.8, 0.1, 0.1, 0.0), (0.04, 0.36, 0.45, 0.15)),
    Style(
        ("bump", "bump", "step", "step", "cosine", "cosine", "ramp"),
        (0.4, 0.4, 0.08, 0.12),
        (0.03, 0.62, 0.3, 0.05),
    ),
)
FOLDS = 6
#: The most rows on which a member searches for wavelons. All rows have a say in the final parameters.
SEARCH_ROWS = 12_000
#: Where the growth of one member ends, since a round costs the square of this.
MOST_PARAMETERS = 300

Size = int | Literal["auto"]


@dataclass(frozen=True)
class Plan:
    """What the user has fixed. None leaves a size to the data."""

    n_wavelons: int | None = None
    n_networks: int | None = None
    styles: Sequence[Style] = STYLES
    seed: int = 0
    workers: int | None = None

    @classmethod
    def of(
        cls,
        n_wavelons: Size,
        n_networks: Size,
        mothers: Sequence[str] | None,
        seed: int | None,
        workers: int | None,
    ) -> Self:
        """The plan for a public function's arguments, which are checked."""
        names = (mothers,) if isinstance(mothers, str) else tuple(() if mothers is None else mothers)
        if mothers is not None and not [get(name) for name in names]:
            raise ValueError("mothers is empty. Name at least one, or pass None for the default.")
        return cls(
            None if n_wavelons == "auto" else as_count(n_wavelons, 'n_wavelons, unless "auto",', 0),
            None if n_networks == "auto" else as_count(n_networks, 'n_networks, unless "auto",'),
            [replace(style, mothers=names or style.mothers) for style in STYLES],
            secrets.randbits(32) if seed is None else as_count(seed, "random_state, unless None,", 0),
            None if workers is None else count_workers(workers),
        )

    @property
    def mothers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for style in self.styles for name in style.mothers))

    def run(self, work: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], label: str) -> list[Any]:
        """``work(*job)`` for each job: on threads, or on whatever backend joblib has been given."""
        calls = [delayed(work)(*job) for job in jobs]
        return list(
            tracked(
                Parallel(self.workers or -1, prefer="threads", return_as="generator")(calls),
                len(calls),
                label,
            )
        )


@dataclass(frozen=True)
class Swarm:
    """Networks to be averaged with these shares, and what they predicted for some rows before they had seen them."""

    members: list[Network]
    shares: Array
    held_rows: Array
    held_outputs: Array


def plane(samples: Samples) -> Network:
    """The affine network that fits best, with a faint ridge."""
    start = Network.affine(np.zeros(len(samples.Z)))
    return refine(start, samples, np.full(len(samples.Z), 1e-9 * len(samples)), 0)


def _search(
    network: Network, samples: Samples, strength: float, patience: int, plan: Plan, member: int, stage: int
) -> Network:
    """Grow one member further."""
    style, rng = plan.styles[member % len(plan.styles)], np.random.default_rng((plan.seed, member, stage))
    fit = Fit(network, rounded(samples)).refined(network, 3)
    charge = strength * log(fit.n + 1)
    if plan.n_wavelons is not None:
        return grow_exactly(fit, style, charge, rng, plan.n_wavelons).network
    budget = network.n_inputs + min(10 + int(fit.n / O.get("div", 3)), O.get("budget", MOST_PARAMETERS))
    return grow_in_blocks(fit, style, charge, rng, patience, budget).network


def _finish(network: Network, samples: Samples, strength: float, plan: Plan, member: int) -> Network:
    """Search on, then refine on samples that have all their digits."""
    searched = samples[np.arange(min(len(samples), SEARCH_ROWS))]
    fit = Fit(_search(network, searched, strength, O.get("pf", 2), plan, member, len(CHARGES) + 1), samples)
    for steps in (3, 8 if plan.n_wavelons is None else 200):  # the second pass knows the noise better
        fit = fit.refined(fit.network, steps)
    return fit.network


def _weigh(members: list[Network], samples: Samples, size: int) -> tuple[list[Network], Array]:
    """The best ``size`` members, best first, and their shares of the swarm.

    Members that did about equally well share equally, since their errors cancel. One that is stuck counts
    for little, and one that alone has found the right form counts for nearly all.
    """
    fits = [Fit(member, samples) for member in members]
    scores = np.array([fit.score(0.6 * log(fit.n + 1)) for fit in fits])
    usual = 5 + np.median(abs(scores - np.median(scores))) + np.mean([len(m.layout) for m in members]) / 2
    best = scores.round(3).argsort(kind="stable")[:size]
    shares = np.exp((scores.min() - scores[best]) / usual)
    return [members[k] for k in best], shares / shares.sum()


def rounded(samples: Samples) -> Samples:
    """The samples to six places. The search is chaotic, and must not see the rounding that units bring."""
    Z, y, weights, offsets = (
        np.round(a * 2.0**20) / 2.0**20 for a in (samples.Z, samples.y, samples.weights, samples.offsets)
    )
    return Samples(Z, y, weights + 1e-12, offsets, samples.loss)


def _share(rows: Array, member: int, size: int) -> Array:
    """At most ``size`` of the rows, and other ones for each member as far as they last."""
    return rows if len(rows) <= size else rows[(member * size + np.arange(size)) % len(rows)]


@dataclass(frozen=True)
class _Stage:
    """The members at one charge, with a row of outputs on the held-out samples for each half of the pairs."""

    samples: Samples
    strength: float
    members: list[Network]
    outputs: Array

    def error(self, held: Samples) -> float:
        """The held-out misfit that the mean of all members would have, from those of singles and of pairs."""
        singles, pairs = (
            np.mean([held.deviance(f) for f in self.outputs]),
            held.deviance(self.outputs.mean(axis=0)),
        )
        error, n = pairs - (singles - pairs) * (1 - 2 / len(self.members)), held.weights.sum()
        return round(n * log(max(error, pairs / 4) / n + EXACT) if held.loss == SQUARED else error, 3)


class _Validation:
    """Pairs of members that each hold out one fold of ``n`` rows."""

    def __init__(self, n: int, size: int, plan: Plan):
        self.plan, self.size, self.stages = plan, 2 * min(max((size + 1) // 2, 3), n), 0
        self.fold = np.arange(n) % max(self.size // 2, FOLDS)
        self.held = [np.flatnonzero(self.fold == k)[: SEARCH_ROWS // 3] for k in range(self.size // 2)]
        self.rows = np.concatenate(self.held)

    def stage(self, members: list[Network], samples: Samples, strength: float) -> _Stage:
        training = (np.flatnonzero((self.fold != k // 2) | (len(samples) < 3)) for k in range(self.size))
        patience = 1 if self.stages else 2
        jobs = [
            (members[k], samples[_share(rows, k, SEARCH_ROWS)], strength, patience, self.plan, k, self.stages)
            for k, rows in enumerate(training)
        ]
        self.stages += 1
        members = self.plan.run(_search, jobs, f"Growing networks, stage {self.stages}")
        outputs = [samples[self.held[k // 2]].outputs(member) for k, member in enumerate(members)]
        return _Stage(samples, strength, members, np.array([np.concatenate(outputs[k::2]) for k in (0, 1)]))


def _best_charge(start: Network, samples: Samples, validation: _Validation) -> _Stage:
    """Lower the charge until the held-out error clearly rises, or has twice failed to fall."""
    members, held, stages, errors = [start] * validation.size, samples[validation.rows], [], []
    for strength in O.get("ch", CHARGES) if validation.plan.n_wavelons is None else CHARGES[1:2]:
        stages.append(validation.stage(members, samples, strength))
        errors.append(
            stages[-1].error(held) + O.get("mg", 2) * len(stages)
        )  # a lower charge has to earn its place
        members, best = stages[-1].members, int(np.argmin(errors))
        if errors[-1] > errors[best] + O.get("mg", 2) + 2 or len(errors) > best + 2:
            break
    return stages[best]


def _evened(stage: _Stage, validation: _Validation) -> _Stage:
    """Where the noise is uneven, as it is with missing cells, try weighting each row by its inverse.

    What looks like noise may be a feature not yet fitted, so the held-out error has the last word.
    """
    samples, held = stage.samples, stage.samples[validation.rows]
    errors = samples.y - samples.outputs(stage.members[0])
    errors[validation.rows] = held.y - stage.outputs.mean(axis=0)
    usual = np.minimum(abs(errors), 4 * np.quantile(abs(errors), 0.9))
    variances = Noise.of(held.Z, usual[validation.rows], held.weights)(samples.Z)
    variances = np.maximum(variances + 0.05 * variances.mean(), errors**2 / 12)
    if variances.mean() * (1 / variances).mean() < 1.2:
        return stage
    weights = samples.weights / variances
    evened = replace(samples, weights=weights * samples.weights.sum() / weights.sum())
    other = validation.stage(stage.members, evened, stage.strength)
    if O.get("v"):
        print([s.error(h) for h in (held, evened[validation.rows]) for s in (stage, other)])
    return min(stage, other, key=lambda s: s.error(held) * O.get("uw", 1) + s.error(evened[validation.rows]))


def fit_swarm(start: Network, samples: Samples, plan: Plan) -> Swarm:
    """Grow a swarm from ``start`` on samples that come in random order."""
    n, rows = len(samples), np.arange(len(samples))
    size = plan.n_networks or O.get("M") or (20 if n <= 250 else 10 if n <= 1500 else 6)
    validation = _Validation(n, size, plan)
    stage = _best_charge(replace(start, mothers=plan.mothers), samples, validation)
    if samples.loss == SQUARED and plan.n_wavelons is None and not O.get("noev"):
        stage = _evened(stage, validation)
    share = max(-(-n // size), 4 * SEARCH_ROWS)
    jobs = [
        (stage.members[k % validation.size], stage.samples[_share(rows, k, share)], stage.strength, plan, k)
        for k in range(max(size, validation.size))
    ]
    members = plan.run(_finish, jobs, "Refining networks")
    return Swarm(
        *_weigh(members, stage.samples[rows[:SEARCH_ROWS]], size), validation.rows, stage.outputs.mean(axis=0)
    )
