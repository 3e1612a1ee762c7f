"""`NARX`: the keywords of an identification, and its results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count
from .identify import Options, identify
from .model import MAX_LAG, NARXModel, Stepper
from .records import as_records
from .report import Report, compare

if TYPE_CHECKING:
    from scipy.signal import StateSpace

Lags = Literal["auto"] | int | Sequence[int] | Sequence[Sequence[int]]


@dataclass(eq=False)
class NARX:
    """Identify a dynamic system from its inputs u and outputs y, for use in free run.

    Parameters
    ----------
    y_lags, u_lags : "auto", int, list of int, or a list of those for each channel
        The lags that the model may read. A number k means 1 to k for ``y``, and 0 to k for ``u``, where 0 is
        the direct term. Lags that turn out not to help are dropped.
    delay : int, or one for each input
        A dead time that is known, in samples. It is added to ``u_lags``. Any further delay is found.
    n_wavelons : "auto" or int
        The most wavelons for each output. 0 gives a linear model.
    n_networks : int
        How many networks are grown for each output. The best are merged into one.
    validation : float
        The share of the samples, at the end, on which the structure is chosen and `report_` is made.
    random_state : int
    workers : int, optional
        The number of threads; by default all cores. The result does not depend on it.

    Attributes
    ----------
    model_ : NARXModel
        The model, which in the end has learned from all samples. `wavefit.save` stores it.
    linear_ : NARXModel
        The best linear ARX model.
    report_ : Report
        Both in free run on the held-out samples, before they learned from those.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> u = np.random.default_rng(0).normal(size=400)
    >>> y = lfilter([0, 0, 0.5], [1, -0.8], np.tanh(u))
    >>> narx = NARX(n_networks=2).fit(u, y)
    >>> narx.simulate([0, 1, 0, 0, 0], y0=[0]).round(2) + 0
    array([0.  , 0.  , 0.  , 0.38, 0.3 ])
    """

    y_lags: Lags = "auto"
    u_lags: Lags = "auto"
    delay: int | Sequence[int] = 0
    n_wavelons: Literal["auto"] | int = "auto"
    n_networks: int = 8
    validation: float = 0.25
    random_state: int = 0
    workers: int | None = None

    def fit(self, u: Any, y: Any, t: Any = None) -> Self:
        """Find the model.

        Parameters
        ----------
        u, y : (n,) or (n, channels) arrays, or lists of such arrays for several records
            A sample with NaN is a gap, which splits its record.
        t : (n,) array or a list of them, optional
            The times of the samples, which must be even. They set the model's ``dt``.
        """
        records, dt, flat = as_records(u, y, t)
        if not records:
            raise ValueError("The records are too short: no sample has both u and y.")
        model, linear, self.report_ = identify(
            records, self._options(records[0].u.shape[1], records[0].y.shape[1])
        )
        self.model_, self.linear_ = (replace(f, dt=dt, flat=flat) for f in (model, linear))
        return self

    def simulate(self, u: ArrayLike, y0: ArrayLike | None = None) -> Array:
        """Run freely from the first outputs ``y0``: see `NARXModel.simulate`."""
        return self._fitted.simulate(u, y0)

    def predict(self, u: ArrayLike, y: ArrayLike) -> Array:
        """Predict one step ahead: see `NARXModel.predict`."""
        return self._fitted.predict(u, y)

    def forecast(self, u: ArrayLike, y: ArrayLike, steps: int) -> Array:
        """Predict ``steps`` ahead: see `NARXModel.forecast`."""
        return self._fitted.forecast(u, y, steps)

    def stepper(self, u0: ArrayLike | None = None, y0: ArrayLike | None = None) -> Stepper:
        """Simulate one sample a call: see `NARXModel.stepper`."""
        return self._fitted.stepper(u0, y0)

    def linearize(self, u: ArrayLike, y: ArrayLike | None = None) -> "StateSpace":
        """The linear system at an operating point: see `NARXModel.linearize`."""
        return self._fitted.linearize(u, y)

    def report(self, u: Any, y: Any, n_initial: int = 50) -> Report:
        """Compare the model with the linear one on new records, each run from ``n_initial`` outputs."""
        model, lead = self._fitted, as_count(n_initial, "n_initial")
        records = [r for r in as_records(u, y, None, model.n_inputs, model.n_outputs)[0] if len(r.y) > lead]
        if not records:
            raise ValueError(
                f"The records are too short: none has more than n_initial={lead} samples in a row."
            )
        return compare(model, self.linear_, records, lead)

    @property
    def _fitted(self) -> NARXModel:
        if not hasattr(self, "model_"):
            raise ValueError("This NARX is not fitted yet. Call fit(u, y) first.")
        return self.model_

    def _options(self, p: int, m: int) -> Options:
        delays = [as_count(d, "delay", 0) for d in _for_each(self.delay, "delay", p, np.ndim(self.delay) > 0)]
        y_lags, u_lags = _as_lags(self.y_lags, "y_lags", 1, m), _as_lags(self.u_lags, "u_lags", 0, p)
        u_lags = [lags if lags is None else lags + delay for lags, delay in zip(u_lags, delays, strict=True)]
        if max(delays) > MAX_LAG // 2:
            raise ValueError(f"delay can be at most {MAX_LAG // 2}. Shift the input, or sample less often.")
        if all(lags is not None and not len(lags) for lags in u_lags):
            raise ValueError("u_lags is empty. Give at least one lag, or 0 for the direct term alone.")
        if as_amount(self.validation, "validation") > 0.9:
            raise ValueError(f"validation is the share held out, at most 0.9; got {self.validation}.")
        limit = 100 if self.n_wavelons == "auto" else as_count(self.n_wavelons, "n_wavelons", 0)
        n_networks, seed = (
            as_count(self.n_networks, "n_networks"),
            as_count(self.random_state, "random_state", 0),
        )
        return Options(y_lags, u_lags, delays, limit, n_networks, self.validation, seed, self.workers)


def _for_each(value: Any, name: str, n_channels: int, listed: bool) -> list[Any]:
    if listed and len(value) != n_channels:
        raise ValueError(f"{name} has {len(value)} entries, but there are {n_channels} channels.")
    return list(value) if listed else [value] * n_channels


def _as_lags(value: Any, name: str, first: int, n_channels: int) -> list[Array | None]:
    """Each channel's lags in rising order, or None where they are to be found."""
    listed = isinstance(value, list | tuple | np.ndarray) and not all(np.isscalar(lag) for lag in value)
    channels: list[Array | None] = []
    for lags in _for_each(value, name, n_channels, listed):
        if isinstance(lags, str) and lags == "auto":
            channels.append(None)
            continue
        if np.isscalar(lags) or lags is None:
            lags = range(first, as_count(lags, f'{name}, if not "auto" or a list,', 0) + 1)
        if any(as_count(lag, f"A lag in {name}", first) > MAX_LAG // 2 for lag in lags):
            raise ValueError(f"{name} can go up to {MAX_LAG // 2}. For slower dynamics, sample less often.")
        channels.append(np.unique(np.array(lags, dtype=np.int64)))
    return channels
