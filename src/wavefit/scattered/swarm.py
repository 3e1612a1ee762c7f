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
from .growth import EXACT, Fit, O, grow, grow_exactly
from .network import Network
from .refinement import Samples, refine

#: The charges to try, as multiples of the Bayesian information criterion's log n.
CHARGES = (1.2, 0.8, 0.55, 0.38, 0.26)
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

Size = int | Literal["auto"]


@dataclass(frozen=True)
class Plan:
    """What the user has fixed. None leaves a size to the data."""

    n_wavelons: int | None = None
    n_networks: int | None = None
    styles: Sequence[Style] = STYLES
    seed: int = 0
    workers: int | None = None
    charges: Sequence[float] = CHARGES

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
    """Networks to be averaged, and what they predicted for some rows before they had seen them."""

    members: list[Network]
    held_rows: Array
    held_outputs: Array


def plane(samples: Samples) -> Network:
    """The affine network that fits best, with a faint ridge."""
    start = Network.affine(np.zeros(len(samples.Z)))
    return refine(start, samples, np.full(len(samples.Z), 1e-9 * len(samples)), 0)


def _search(
    network: Network, samples: Samples, style: Style, strength: float, size: int | None, seed: Any
) -> Network:
    """Grow one member further."""
    fit, rng = Fit(network, samples), np.random.default_rng(seed)
    fit, charge = fit.refined(network, 3), strength * log(fit.n + 1)
    if size is None:
        return grow(fit, style, charge, rng, O.get("pat", 2), network.n_inputs + O.get("budget", 300)).network
    return grow_exactly(fit, style, charge, rng, size).network


def _finish(search: tuple[Any, ...], exact: Samples) -> Network:
    fit = Fit(_search(*search), exact)
    for steps in (3, 8):  # the second pass knows the noise better
        fit = fit.refined(fit.network, steps)
    return fit.network


def rounded(samples: Samples) -> Samples:
    """The samples to six places. The search is chaotic, and must not see the rounding that units bring."""
    Z, y, weights, offsets = (
        np.round(a * 2.0**20) / 2.0**20 for a in (samples.Z, samples.y, samples.weights, samples.offsets)
    )
    return Samples(Z, y, weights + 1e-12, offsets, samples.loss)


def _share(rows: Array, member: int, size: int) -> Array:
    """At most ``size`` of the rows, and other ones for each member as far as they last."""
    return rows if len(rows) <= size else rows[(member * size + np.arange(size)) % len(rows)]


def _held_error(outputs: list[Array], folds: list[Samples]) -> float:
    """The held-out deviance that the mean of all members would have, from that of singles and of pairs."""
    singles = sum(folds[k // 2].deviance(f) for k, f in enumerate(outputs)) / 2
    pairs = sum(fold.deviance((outputs[2 * k] + outputs[2 * k + 1]) / 2) for k, fold in enumerate(folds))
    error = pairs - (singles - pairs) * (1 - 2 / len(outputs))
    if folds[0].loss != SQUARED:
        return error
    n = sum(fold.weights.sum() for fold in folds)
    return n * log(max(error, pairs / 4) / n + EXACT)


def fit_swarm(start: Network, samples: Samples, plan: Plan) -> Swarm:
    """Grow a swarm from ``start`` on samples that come in random order."""
    n, rows = len(samples), np.arange(len(samples))
    size = plan.n_networks or O.get("M") or (12 if n <= 1500 else 8 if n <= 6000 else 6)
    pairs = min(max((size + 1) // 2, 3), n)
    fold = rows % max(pairs, FOLDS)
    held = [_share(rows[fold == k], 0, SEARCH_ROWS // 3) for k in range(pairs)]
    folds = [rounded(samples[chosen]) for chosen in held]
    training = [
        rounded(samples[_share(rows[(fold != k // 2) | (n < 3)], k, SEARCH_ROWS)]) for k in range(2 * pairs)
    ]

    def job(k: int, network: Network, on: Samples, strength: float, stage: int) -> tuple[Any, ...]:
        return (
            network,
            on,
            plan.styles[k % len(plan.styles)],
            strength,
            plan.n_wavelons,
            (plan.seed, k, stage),
        )

    members, stages = [replace(start, mothers=plan.mothers)] * (2 * pairs), []
    for stage, strength in enumerate(plan.charges if plan.n_wavelons is None else CHARGES[1:2]):
        jobs = [job(k, member, training[k], strength, stage) for k, member in enumerate(members)]
        members = plan.run(_search, jobs, f"Growing networks, stage {stage + 1}")
        outputs = [folds[k // 2].outputs(member) for k, member in enumerate(members)]
        stages.append((_held_error(outputs, folds), stage, strength, members, outputs))
        if O.get("v"):
            print(strength, round(stages[-1][0] - stages[0][0], 1), np.mean([len(m.layout) for m in members]))
        if stages[-1][0] > min(stages)[0] + 2 or stage >= min(stages)[1] + 2:
            break
    _, _, strength, members, outputs = min(stages)
    finishing = (
        (
            job(
                k,
                members[k % len(members)],
                rounded(samples[_share(rows, k, SEARCH_ROWS)]),
                strength * O.get("fin", 1),
                len(CHARGES),
            ),
            samples[_share(rows, k, max(-(-n // size), 4 * SEARCH_ROWS))],
        )
        for k in range(size)
    )
    held_outputs = np.concatenate([(outputs[2 * k] + outputs[2 * k + 1]) / 2 for k in range(pairs)])
    return Swarm(plan.run(_finish, finishing, "Refining networks"), np.concatenate(held), held_outputs)
