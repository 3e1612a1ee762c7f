"""One output's equation, run over measured records and judged on its simulation error."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..checks import Array
from ..scattered import _kernels as engine
from ..scattered._lazy import lazy
from ..scattered.growth import EXACT, Fit
from ..scattered.network import Network
from ..scattered.refinement import Samples, products, unlimited
from ..scattered.table import TERM
from . import _kernels
from .model import OPEN, warm_up
from .regressors import lagged, used

#: How far beyond the training range the networks apply, as a share of that range.
MARGIN = 0.25
#: The levels of memory that are tried, from one-step prediction to a free run.
LEVELS = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995, 1.0)
#: What it costs, in parameters, to read a lag far from all others: one of many always seems to help.
LONE_LAG = 1.3
#: The prior precisions of a wavelon's whole effect on the output, and of a linear coefficient.
EFFECT_PRECISION, SLOPE_PRECISION = 10, 0.1


def widened(signals: Array) -> Array:
    """Each channel's range with its `MARGIN`: (channels, 2)."""
    margin = MARGIN * np.ptp(signals, axis=0)
    return np.column_stack([signals.min(axis=0) - margin, signals.max(axis=0) + margin])


@dataclass(frozen=True)
class Data:
    """Standardised records of shape (samples, channels), and the `warm_up` of a run on each.

    ``ceiling`` is the most memory that a run may have. It is 1 unless the plant is unstable.
    """

    records: list[Array]
    history: int
    lead: int
    memory: float = 0.8
    ceiling: float = 1.0


@dataclass(frozen=True, eq=False)
class Trial:
    """Records laid end to end. Each starts from its own measurements, so none leaks into the next.

    Attributes
    ----------
    signals : (n, channels) array
        Standardised. Channel ``output`` is simulated, and all others are taken as measured.
    regressors : (d, 2) array
        Those of ``output`` have rising lags.
    warm : (n,) array
        The `warm_up` of each record.
    scored : (n,) array
        1 for the samples whose errors count, and 0 for the rest.
    linear_feedback : bool
        Whether wavelons are barred from reading the output's own past.
    rails : (float, float)
        The limits of the output.
    box : (channels, 2) array, optional
        A range to which the regressors are held.
    level : float
        The memory past the warm-up. Below 1 the run is pulled towards the measurements all along.
    focus : mask of the network's inputs, optional
        Those that new wavelons may read.
    """

    signals: Array
    output: int
    regressors: Array
    warm: Array
    scored: Array
    linear_feedback: bool = False
    rails: tuple[float, float] = OPEN
    box: Array | None = None
    level: float = 1.0
    focus: Array | bool = True

    @classmethod
    def of(cls, data: Data, output: int, regressors: Array) -> Self:
        memory = np.hstack([warm_up(len(r), data.history, data.lead, data.memory) for r in data.records])
        scored = np.hstack([np.arange(len(r)) >= data.history for r in data.records], dtype=float)
        return cls(np.vstack(data.records), output, regressors, np.minimum(memory, data.ceiling), scored)

    def free_part(self) -> Self:
        """The same run, scored only once it has left the measurements behind."""
        return replace(self, scored=self.scored * (self.warm == self.warm.max()))

    def damped(self, level: float) -> Self:
        """The run at another `level`. A low one is easier to fit from afar."""
        return replace(self, level=level)

    @lazy
    def memory(self) -> Array:
        """As `_kernels.run` takes it."""
        return np.minimum(self.warm, self.level)

    @property
    def n(self) -> float:
        return float(self.scored.sum())

    @lazy
    def y(self) -> Array:
        return self.signals[:, self.output].copy()

    @lazy
    def readable(self) -> Array:
        """A mask of the network's inputs that wavelons may read, with the constant left out."""
        allowed = np.append(False, (self.regressors[:, 0] != self.output) | (not self.linear_feedback))
        return allowed & self.focus if (allowed & self.focus).any() else allowed

    @lazy
    def _wiring(self) -> tuple[Array, Array, Array]:
        """Signals and regressors with the simulated channel in front, and their limits."""
        channel, lag = self.regressors.T
        regressors = np.column_stack([np.where(channel == self.output, 0, channel + 1), lag])
        box = np.tile([-np.inf, np.inf], (len(lag), 1)) if self.box is None else self.box[channel]
        return np.column_stack([self.y, self.signals]), regressors, np.column_stack([box, 0 * lag])

    @lazy
    def own(self) -> Array:
        """A mask of the network's inputs that are the output's own past."""
        return np.append(False, self.regressors[:, 0] == self.output)

    @lazy
    def measured(self) -> Array:
        """The network's inputs as measured, and zero until all of them are known."""
        first, limits = self.regressors[:, 1].max(), self._wiring[2]
        Z = np.pad(lagged(self.signals, self.regressors, first), ((0, 0), (first, 0)))
        Z[1:] = Z[1:].clip(limits[:, :1], limits[:, 1:2])
        return Z

    def split(self, network: Network) -> tuple[Network, Network]:
        """The wavelons that read the output's past, and the others, which need no loop along time."""
        looped = _kernels.reading(network.layout, self.own)
        first, second = (
            network.with_table(network.layout[k], network.parameters[k]) for k in (looped, ~looped)
        )
        return first, second

    def residuals(self, network: Network, Z: Array = _kernels.NO_REGRESSORS) -> Array:
        """The scored errors, which are huge after a divergence. The output's simulated past goes to ``Z``."""
        (signals, regressors, limits), (loop, drive) = self._wiring, self.split(network)
        out, first = drive.sweep(self.measured, engine.VALUES).reshape(-1, 1), int(regressors[:, 1].max())
        system = *loop.table, np.array([0, len(loop.weight_rows)]), regressors, limits, np.array([self.rails])
        end = _kernels.run(system, signals.copy(), signals, self.memory, first, out, Z)
        out[end:] = _kernels.RUNAWAY
        return (self.y - out[:, 0]) * self.scored

    @lazy
    def _follows(self) -> Array:
        """For each regressor but the first, whether it is the one before at the next lag."""
        return (np.diff(self.regressors, axis=0) == [0, 1]).all(axis=1)

    def around(self, network: Network) -> Array:
        """A mask of the network's inputs: the constant, those that it reads, and the lags next to them."""
        read = np.zeros(len(self.regressors), dtype=bool)
        read[used(network)] = True
        return np.r_[
            True, read | np.r_[False, read[:-1] & self._follows] | np.r_[read[1:] & self._follows, False]
        ]

    def size(self, network: Network) -> float:
        """The parameters, and `LONE_LAG` for each run of consecutive lags."""
        read = used(network)
        runs = len(read) - np.count_nonzero((np.diff(read) == 1) & self._follows[read[:-1]])
        return len(network.layout) + LONE_LAG * runs

    def error(self, network: Network) -> float:
        """The sum of squared errors."""
        return float(np.square(self.residuals(network)).sum())

    def fit(self, network: Network) -> "SimulationFit":
        Z = self.measured.copy()
        residuals = self.residuals(network, Z)
        return SimulationFit(network, Samples(Z, self.y, self.scored, np.zeros(len(self.y))), self, residuals)


def correlation_time(residuals: Array) -> float:
    """How many consecutive residuals are worth one independent one, were they of first order."""
    rho = max((residuals[1:] * residuals[:-1]).sum() / (np.square(residuals).sum() + 1e-300), 0)
    return float(min((1 + rho) / (1 - rho + 1e-9), max(len(residuals) / 20, 1)))


@dataclass(frozen=True, eq=False)
class SimulationFit(Fit):
    """The constructive engine's `Fit`, in which every column has passed through the model's own dynamics.

    So the engine's search, scores and steps all see a wavelon's effect on the simulation error.
    """

    trial: Trial
    residuals: Array

    @lazy
    def deviance(self) -> float:
        return float(np.square(self.residuals).sum())

    @lazy
    def inflation(self) -> float:
        """Correlated errors are weaker evidence. Some of the correlation is misfit, hence only the root."""
        return correlation_time(self.residuals) ** 0.5

    @lazy
    def dispersion(self) -> float:
        return Fit.dispersion.func(self) * self.inflation

    @lazy
    def inputs(self) -> Array:
        layout = self.network.layout
        near = np.flatnonzero(self.trial.around(self.network) & self.trial.readable)
        favoured = np.r_[layout[layout[:, 0] == TERM, 1], used(self.network) + 1, near]
        everything = np.flatnonzero(self.trial.readable)
        inputs = np.r_[np.tile(favoured, 1 + 4 * len(everything) // (len(favoured) + 1)), everything]
        return inputs[self.trial.readable[inputs]]

    @lazy
    def size(self) -> float:
        return self.trial.size(self.network)

    def _prior(self, network: Network) -> Array:
        """The engine's prior, and one on a wavelon's whole effect, which a slow loop makes large."""
        # Neighbouring lags are nearly collinear, so even a good linear part has large coefficients.
        precisions = np.where(network.affine_rows, SLOPE_PRECISION * self.dispersion, super()._prior(network))
        wavelons = ~network.affine_rows[network.weight_rows]
        columns = network.sweep(self.samples.Z, engine.COLUMNS)[wavelons]
        effects = self.propagated(columns - columns.mean(axis=1, keepdims=True))
        precisions[network.weight_rows[wavelons]] += (
            EFFECT_PRECISION * self.dispersion * self.inflation * effects.var(axis=1)
        )
        return precisions

    def advantage(self, other: "SimulationFit", charge: float) -> float:
        """By how much this fit's penalised deviance is below the other's."""
        ratio = (other.deviance / self.n + EXACT) / (self.deviance / self.n + EXACT)
        extra = self.size - other.size
        return self.n * np.log(ratio) / min(self.inflation, other.inflation) - charge * extra

    @lazy
    def _feedback(self) -> tuple[Array, Array]:
        """The network's slopes in its own past along the run, and their lags."""
        own = np.flatnonzero(self.trial.regressors[:, 0] == self.trial.output)
        slopes = self.trial.split(self.network)[0].sweep(self.samples.Z, engine.GRADIENT)[own + 1]
        slopes *= self._loose
        return slopes[slopes.any(axis=1)], self.trial.regressors[own[slopes.any(axis=1)], 1]

    @lazy
    def integrates(self) -> bool:
        """Whether the loop's mean time constant is beyond a quarter of the data's length."""
        slopes, lags = self._feedback
        feedback = (slopes * self.trial.scored).sum(axis=1) / self.n
        return bool(abs(1 - feedback.sum()) * self.n < 4 * (feedback * lags).sum())

    @lazy
    def _loose(self) -> Array:
        """A mask of the samples at which the run is off its rails."""
        (low, high), run = self.trial.rails, self.trial.y - self.residuals
        return (run > low + 1e-12) & (run < high - 1e-12)

    def propagated(self, rows: Array) -> Array:
        if self.trial.rails != OPEN:
            rows *= self._loose
        _kernels.propagate(rows, *self._feedback, self.trial.memory, self.trial.scored)
        return rows

    @lazy
    def _jacobian(self) -> Array:
        """A row for each parameter, above the residuals and the weights."""
        J = np.empty((len(self.network.layout) + 2, len(self.residuals)))
        engine.sweep(self.network.table, self.samples.Z, 0, J.shape[1], engine.JACOBIAN, J, 0)
        self.propagated(J[:-2])
        J[-2:] = self.residuals, self.trial.scored
        return J

    def _normal_equations(self, precisions: Array) -> Array:
        """The lower triangle of J J' above a row of J r, with a prior of these precisions."""
        rows = self._jacobian[:-1]
        gram = np.zeros((len(rows), len(rows)))
        engine.add_products(rows, 0, rows, 0, rows.shape[1], True, gram)
        equations = gram[:, :-1].copy()
        np.fill_diagonal(equations, equations.diagonal() * (1 + 1e-12) + precisions)
        equations[-1] -= precisions * self.network.parameters
        return equations

    @lazy
    def linearised(self) -> tuple[Array, Array, Array]:
        equations = self._normal_equations(self.precisions)
        return self._jacobian, engine.inverse_root(equations[:-1]), equations[-1:]

    def overlaps(self, candidates: Network, terms: Array) -> tuple[Array, Array]:
        Z, (row, i, j) = self.samples.Z, terms.T
        new = candidates.sweep(Z, engine.COLUMNS)
        if len(terms):
            new = np.vstack([new, self.network.sweep(Z, engine.JACOBIAN)[row] * Z[i] * Z[j]])
        # Whether a column is a spike shows before the dynamics spread it, so keep that ratio of powers.
        direct = new * new
        spikiness = np.einsum("kt,kt->k", direct, direct) / (direct.sum(axis=1) ** 2 + 1e-300)
        squares = np.einsum("kt,kt->k", self.propagated(new), new)
        return products(new, self._jacobian[:-1]), np.array([squares, spikiness * squares**2])

    def refined(self, network: Network, steps: int) -> "SimulationFit":
        precisions, limits = self._prior(network), unlimited(len(network.layout))
        # A loop makes all columns alike, an integrating one most of all, and usual damping would stall.
        limits[2] = 1e-5 if self.trial.linear_feedback or self.integrates else 1e-2

        def cost(trial: Trial, at: Array) -> float:
            return trial.error(network.with_table(network.layout, at)) + (precisions * at * at).sum()

        def linearise(trial: Trial, at: Array) -> Array:
            return trial.fit(network.with_table(network.layout, at))._normal_equations(precisions)

        best = engine.minimise(
            cost, linearise, self.trial, network.parameters, limits, steps, 0.3 * self.dispersion
        )
        return self.trial.fit(network.with_table(network.layout, best))
