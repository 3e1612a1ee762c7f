"""The peer in system identification: sysidentpy's polynomial FROLS, with its settings chosen in free run."""

import warnings
from itertools import product
from math import comb

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

LAGS, DEGREES, TERMS = (2, 4), (2, 3), (5, 10, 20)
MOST_CANDIDATES = 500


class Frols:
    """One model of one output. It is told each input's dead time, which it has no means to find."""

    def __init__(self, u, y, delays, lags, degree, terms):
        xlag = [list(range(delay, delay + lags)) for delay in delays]
        self.model = FROLS(
            ylag=lags,
            xlag=xlag if len(xlag) > 1 else xlag[0],
            order_selection=False,
            n_terms=terms,
            basis_function=Polynomial(degree),
            estimator=LeastSquares(),
        )
        with warnings.catch_warnings(action="ignore"):
            self.model.fit(X=u.reshape(len(u), -1), y=y.reshape(-1, 1))

    def simulate(self, u, y0):
        start = len(y0) - self.model.max_lag
        with warnings.catch_warnings(action="ignore"):
            run = self.model.predict(X=u.reshape(len(u), -1)[start:], y=y0[start:].reshape(-1, 1))
        return np.append(y0[:start], run)


def validated(u, y, delays=(1,)):
    """The settings that run best on the last quarter, fitted to all of the record unless that runs worse."""
    cut = len(y) * 3 // 4

    def error(model):
        with np.errstate(all="ignore"):
            run = model.simulate(u[cut - 50 :], y[cut - 50 : cut])
            return np.nan_to_num(np.mean((run - y[cut - 50 :]) ** 2), nan=np.inf)

    models = {
        (lags, degree, terms): Frols(u[:cut], y[:cut], delays, lags, degree, terms)
        for lags, degree, terms in product(LAGS, DEGREES, TERMS)
        if terms <= comb(lags * (1 + len(delays)) + degree, degree) <= MOST_CANDIDATES
    }
    best = min(models, key=lambda settings: error(models[settings]))
    return min(Frols(u, y, delays, *best), models[best], key=error)
