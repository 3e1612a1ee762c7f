"""A fitted dynamic system: simulation, prediction, stepping and linearisation."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count, as_floats, as_numbers
from ..scattered.network import Network
from . import _kernels
from .records import as_channels, as_pair, unbroken
from .regressors import used

if TYPE_CHECKING:
    from scipy.signal import StateSpace

MAX_LAG = 1000
#: The rails of an output that has none.
OPEN = (-math.inf, math.inf)


class DivergenceError(ValueError):
    """A simulation ran away. ``step`` is the number of the sample at which that was seen."""

    def __init__(self, step: int):
        super().__init__(step)
        self.step = step

    def __str__(self) -> str:
        return (
            f"The simulation diverged at step {self.step}: the output passed {_kernels.RUNAWAY:,.0f} "
            "standard deviations of the training data. Check the units of u and y0, or use forecast on an "
            "unstable plant."
        )


def warm_up(n: int, history: int, lead: int, memory: float) -> Array:
    """The ``memory`` of `_kernels.run` for n samples, of which the first ``lead`` are measured.

    The first ``history`` are taken as they are. Trust in the model then builds as in a running mean.
    """
    seen = np.maximum(np.arange(lead) - history + 1, 0)
    return np.append(np.minimum(seen / (seen + 1), memory), np.ones(n - lead))


@dataclass(frozen=True, eq=False)
class NARXModel:
    """y[t] = f(y[t-1], y[t-2], ..., u[t], u[t-1], ...), where f is a linear part plus wavelons.

    Attributes
    ----------
    networks : tuple of Network
        f for each of the m outputs, on standardised signals.
    regressors : (d, 2) int array
        The channel and the lag of each of the networks' inputs. Channels count the outputs first.
    center, scale : (channels,) array
        A standardised signal is (signal - center) / scale.
    box : (channels, 2) array
        The standardised range in which the networks apply.
    outer_slopes : (m, d) array
        Beyond the box, f continues linearly with these.
    delays : tuple
        For each input, the first lag at which it has a tenth of its strongest effect; None if it has none.
    memory : float
        The share of its own estimate of the past that the model keeps when a measurement arrives. It is 0 if
        measurements are best taken as they are, and near 1 if they are noisy and the model is good.
    dt : float
        The sampling interval.
    flat : bool
        Whether outputs have shape (n,) and not (n, m).
    rails : (m, 2) array, optional
        Standardised limits that each output cannot pass, as of a full tank. They are infinite where none.
    """

    networks: tuple[Network, ...]
    regressors: Array
    center: Array
    scale: Array
    box: Array
    outer_slopes: Array
    delays: tuple[int | None, ...]
    memory: float = 0.0
    dt: float = 1.0
    flat: bool = False
    rails: Array | None = None

    def __post_init__(self) -> None:
        m, channels, d = len(self.networks), self.center.size, self.regressors.size // 2
        shapes = {"center": (channels,), "scale": (channels,), "box": (channels, 2), "outer_slopes": (m, d)}
        for name, shape in shapes.items():
            if as_floats(getattr(self, name), name, gaps=False).shape != shape:
                raise ValueError(f"{name} must have shape {shape}.")
        if not 0 < m < channels or any(f.n_inputs != d for f in self.networks) or (self.flat and m > 1):
            raise ValueError(
                "networks must hold one network for each output, with an input for each regressor."
            )
        if self.regressors.shape != (d, 2) or self.regressors.dtype.kind not in "iu":
            raise ValueError("regressors must be whole numbers of shape (d, 2).")
        channel, lag = self.regressors.T
        if ((channel < 0) | (channel >= channels) | (lag < (channel < m)) | (lag > MAX_LAG)).any():
            raise ValueError(f"regressors must name channels of the model, with lags up to {MAX_LAG}.")
        if self._rails.shape != (m, 2) or not (self._rails[:, 0] < self._rails[:, 1]).all():
            raise ValueError("rails must hold a lower and an upper limit for each output.")
        if len(self.delays) != channels - m:
            raise ValueError("delays must have an entry for each input.")
        if not (0 <= self.memory <= 1 and self.scale.all() and as_amount(self.dt, "dt")):
            raise ValueError("memory must lie between 0 and 1, and no scale may be zero.")

    @property
    def n_outputs(self) -> int:
        return len(self.networks)

    @property
    def n_inputs(self) -> int:
        return len(self.center) - self.n_outputs

    @property
    def n_parameters(self) -> int:
        return sum(len(network.parameters) for network in self.networks)

    @cached_property
    def max_lag(self) -> int:
        """How many samples back the model looks."""
        return max(int(self.regressors[:, 1].max()), 1)

    def simulate(self, u: ArrayLike, y0: ArrayLike | None = None) -> Array:
        """Run freely: each output follows from the inputs and from the model's own earlier outputs.

        Parameters
        ----------
        u : (n,) or (n, p) array
            The inputs, without gaps.
        y0 : (k,) or (k, m) array, optional
            The outputs measured at the first k samples, from which the state is estimated. Before sample 0,
            u and y are taken to have stood at their first values, so give well over `max_lag` if you can.
            Without ``y0`` they are taken to have stood at their training means.

        Returns
        -------
        (n,) or (n, m) array
            The outputs, of which the first k are ``y0``.

        Raises
        ------
        DivergenceError
        """
        inputs, start = self._as_start(u, y0)
        outputs = self._follow(inputs, start)[0]
        outputs[: len(start)] = start
        return self._like(outputs, u, y0 if len(start) else u)

    def predict(self, u: ArrayLike, y: ArrayLike) -> Array:
        """Predict one step ahead: each output from the inputs so far and the outputs measured before it.

        A gap in ``u`` or ``y`` gives NaN, and after it prediction starts afresh. As nothing is known before
        the first sample, that is returned as it was measured.
        """
        return self.forecast(u, y, 1)

    def forecast(self, u: ArrayLike, y: ArrayLike, steps: int) -> Array:
        """Predict each y[t] from the inputs so far and the outputs measured up to t - steps.

        Gaps and the first sample are treated as in `predict`.
        """
        steps = as_count(steps, "steps")
        inputs, measured = as_pair(u, y, self.n_inputs, self.n_outputs)
        outputs = np.full(measured.shape, np.nan)
        for run in unbroken(inputs, measured):
            try:
                outputs[run] = self._forecast(inputs[run], measured[run], steps)
            except DivergenceError as error:
                raise DivergenceError(run.start + error.step) from None
            outputs[run.start] = measured[run.start]
        return self._like(outputs, u, y)

    def stepper(self, u0: ArrayLike | None = None, y0: ArrayLike | None = None) -> "Stepper":
        """Start a simulation that advances one sample a call, after the inputs ``u0`` and outputs ``y0``."""
        inputs, start = self._as_start(np.empty((0, self.n_inputs)) if u0 is None else u0, y0)
        _, state, measured = self._follow(inputs, start)
        return Stepper(self, state[-self.max_lag - 1 :], measured[-self.max_lag - 1 :], len(inputs))

    def equilibrium(self, u: ArrayLike) -> Array:
        """The output at which the system rests under a constant input: a number, or (m,)."""
        from scipy.optimize import root

        m, inputs = self.n_outputs, self._as_level(u, "u", self.n_inputs)
        settled = self._follow(np.tile(inputs, (2000, 1)), np.empty((0, m)))[1][-1]
        channels = self.regressors[None, :, 0]
        result = root(lambda y: self._values(np.append(y, settled[m:])[channels])[0] - y, settled[:m])
        if not abs(result.fun).max() < 1e-8:
            raise ValueError(
                f"The model has no equilibrium at u = {inputs}. To linearise it there, pass y too."
            )
        return self._like(self._restored(result.x[None]), u, u)[0]

    def linearize(self, u: ArrayLike, y: ArrayLike | None = None) -> "StateSpace":
        """The linear system that small deviations from an operating point obey.

        Parameters
        ----------
        u, y : number, or one for each channel
            The operating point. By default ``y`` is the `equilibrium`; give it for an integrating plant.

        Returns
        -------
        scipy.signal.StateSpace
            In discrete time, with this model's ``dt``, and in the units of the data.
        """
        from scipy.signal import StateSpace

        m, order = self.n_outputs, self.max_lag
        outputs = self._as_level(self.equilibrium(u) if y is None else y, "y", m)
        point = (np.append(outputs, self._as_level(u, "u", self.n_inputs)) - self.center) / self.scale
        taps = np.zeros((order + 1, m, len(point)))
        row = point[None, self.regressors[:, 0]]
        gradients = np.vstack([network.gradient(self._inside(row)) for network in self.networks])
        gradients = np.where(row == self._inside(row), gradients, self.outer_slopes)
        gradients *= (self._rails != self._values(row).T).all(axis=1, keepdims=True)
        taps[self.regressors[:, 1], :, self.regressors[:, 0]] = gradients.T
        taps *= self.scale[:m, None] / self.scale
        # The observable canonical form, whose first m states are the outputs less the direct term.
        past, D, C = taps[1:].reshape(order * m, -1), taps[0, :, m:], np.eye(m, order * m)
        A = past[:, :m] @ C + np.eye(order * m, k=m)
        return StateSpace(A, past[:, m:] + past[:, :m] @ D, C, D, dt=self.dt)

    def summary(self) -> dict[str, Any]:
        """Facts that JSON can hold. Lags are listed by channel."""
        read = self.regressors[np.unique(np.concatenate([used(network) for network in self.networks]))]
        lags = [sorted(read[read[:, 0] == channel, 1].tolist()) for channel in range(len(self.center))]
        return {
            "kind": "NARX",
            "n_inputs": self.n_inputs,
            "n_outputs": self.n_outputs,
            "n_parameters": self.n_parameters,
            "n_wavelons": sum(network.n_wavelons for network in self.networks),
            "y_lags": lags[: self.n_outputs],
            "u_lags": lags[self.n_outputs :],
            "delays": list(self.delays),
            "memory": self.memory,
            "dt": self.dt,
        }

    def __repr__(self) -> str:
        return (
            "NARX model: {n_inputs} in, {n_outputs} out, {n_wavelons} wavelons, {n_parameters} parameters\n"
            "  output lags {y_lags}\n  input lags {u_lags}, delays {delays}\n  sampling interval {dt:g}"
        ).format_map(self.summary())

    @cached_property
    def _joined(self) -> tuple[Network, tuple[Array, ...]]:
        """All networks as one, and what else `_kernels.run` takes."""
        limits = np.column_stack([self.box[self.regressors[:, 0]], self.outer_slopes.T])
        ends = np.cumsum([0, *(len(network.weight_rows) for network in self.networks)])
        wiring = ends, np.array(self.regressors, np.int64, order="C"), np.array(limits, float, order="C")
        return sum(self.networks[1:], self.networks[0]), wiring

    @cached_property
    def _rails(self) -> Array:
        return np.array([OPEN] * self.n_outputs if self.rails is None else self.rails, float, order="C")

    @cached_property
    def _units(self) -> Array:
        return np.array([self.center, self.scale], dtype=float)

    @property
    def _system(self) -> tuple[Array, ...]:
        """This is not kept, as a table holds addresses that would not survive pickling."""
        network, wiring = self._joined
        return *network.table, *wiring, self._rails

    def _as_start(self, u: ArrayLike, y0: ArrayLike | None) -> tuple[Array, Array]:
        m, inputs = self.n_outputs, as_channels(u, "u", self.n_inputs, gaps=False)
        if y0 is None:
            return inputs, np.empty((0, m))
        start = as_channels(np.atleast_2d(y0) if m > 1 else y0, "y0", m, gaps=False)
        if len(start) > len(inputs):
            raise ValueError(f"y0 has {len(start)} samples and u only {len(inputs)}. Both start at sample 0.")
        return inputs, start

    @staticmethod
    def _as_level(values: ArrayLike, name: str, n_channels: int) -> Array:
        level = as_floats(values, name, gaps=False, dtype=float).flatten()
        if len(level) != n_channels:
            raise ValueError(
                f"{name} must be one sample of {n_channels} channel(s); got {len(level)} numbers."
            )
        return level

    def _restored(self, outputs: Array) -> Array:
        return outputs * self.scale[: self.n_outputs] + self.center[: self.n_outputs]

    def _like(self, outputs: Array, u: Any, y: Any) -> Array:
        """Outputs in the shape that the model was fitted to, and in float32 if the arguments were."""
        dtype = np.result_type(as_numbers(u, "u"), as_numbers(y, "y"))
        return (outputs[:, 0] if self.flat else outputs).astype(dtype, copy=False)

    def _padded(self, inputs: Array, start: Array) -> tuple[Array, Array]:
        """Standardised signals, behind ``max_lag + 1`` samples of assumed history, and their `warm_up`."""
        m, pad, n = self.n_outputs, self.max_lag + 1, len(inputs)
        signals = np.zeros((pad + n, len(self.center)))
        signals[pad : pad + len(start), :m] = (start - self.center[:m]) / self.scale[:m]
        signals[pad:, m:] = (inputs - self.center[m:]) / self.scale[m:]
        if len(start):
            signals[:pad] = signals[pad]
        return signals, warm_up(pad + n, pad + self.max_lag, pad + len(start), self.memory)

    def _follow(self, inputs: Array, start: Array) -> tuple[Array, Array, Array]:
        """The model's outputs, its padded state at the end, and the padded measurements."""
        measured, memory = self._padded(inputs, start)
        state, pad = measured.copy(), self.max_lag + 1
        out = np.zeros((len(state), self.n_outputs))
        end = _kernels.run(self._system, state, measured, memory, pad, out, _kernels.NO_REGRESSORS)
        if end < len(state):
            raise DivergenceError(end - pad)
        measured[pad + len(start) :] = state[pad + len(start) :]
        return self._restored(out[pad:]), state, measured

    def _forecast(self, inputs: Array, outputs: Array, steps: int) -> Array:
        """Run ``steps`` ahead from every sample at once."""
        predicted = self._follow(inputs, outputs)[0]
        if steps == 1:
            return predicted
        m, pad, origins = self.n_outputs, self.max_lag + 1, np.arange(len(inputs) - steps)
        signals, memory = self._padded(inputs, outputs)
        errors = self._padded(inputs, predicted)[0][:, :m] - signals[:, :m]
        # The state after the measurement at each origin, the latest sample first.
        times = pad + origins - np.arange(self.max_lag)[:, None]
        states = signals[times, :m] + np.cumprod(memory[times], axis=0)[..., None] * errors[times]
        channel, lag = self.regressors.astype(int).T
        for ahead in range(1, steps + 1 if len(origins) else 0):
            rows = signals[(pad + ahead + origins)[:, None] - lag, channel]
            rows[:, channel < m] = states[lag[channel < m] - 1, :, channel[channel < m]].T
            states = np.concatenate([self._values(rows)[None], states[:-1]])
            if (lost := ~(abs(states[0]) < _kernels.RUNAWAY).all(axis=1)).any():
                raise DivergenceError(int(lost.argmax()) + ahead)
        return np.vstack([self._follow(inputs[:steps], outputs[:1])[0], self._restored(states[0])])

    def _inside(self, rows: Array) -> Array:
        return rows.clip(*self.box[self.regressors[:, 0]].T)

    def _values(self, rows: Array) -> Array:
        """f at rows of standardised regressors: (n, m)."""
        inside = self._inside(rows)
        beyond = np.einsum("nd,md->nm", rows - inside, self.outer_slopes)
        return (np.column_stack([network(inside) for network in self.networks]) + beyond).clip(*self._rails.T)


class Stepper:
    """A simulation that advances one sample a call, as inside a controller. See `NARXModel.stepper`."""

    def __init__(self, model: NARXModel, state: Array, measured: Array, count: int):
        self._model, self._count = model, count
        self._state, self._measured = state.copy(), measured.copy()
        self._out = np.empty(model.n_outputs)

    def step(self, u: ArrayLike) -> Any:
        """Apply the next input, and return the output at that same sample: a number, or (m,)."""
        model = self._model
        plain = isinstance(u, float) and math.isfinite(u) and model.n_inputs == 1  # checked ten times sooner
        inputs = np.array([u]) if plain else model._as_level(u, "u", model.n_inputs)
        if not _kernels.step(model._system, self._state, self._measured, model._units, inputs, self._out):
            raise DivergenceError(self._count)
        self._count += 1
        return self._out[0] if model.flat else self._out.copy()

    def observe(self, y: ArrayLike) -> None:
        """Correct the state with the output that was measured at the last step."""
        model, m = self._model, self._model.n_outputs
        self._measured[-1, :m] = (model._as_level(y, "y", m) - model.center[:m]) / model.scale[:m]
        self._state += (1 - model.memory) * (self._measured - self._state)

    def copy(self) -> Self:
        """An independent stepper in the same state, for trying out inputs."""
        return type(self)(self._model, self._state, self._measured, self._count)
