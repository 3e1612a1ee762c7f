"""From records to a model: standardise, hold some data out, find each output's equation, and refit."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..scattered.rows import standard
from .assembly import assemble, error
from .equation import Equation, Task, find_equation
from .linear import NEAR_LAGS, find_delay, find_rails, unstable
from .model import NARXModel
from .records import Record, long_enough, split, thinned
from .report import Report, compare
from .trial import Data, Trial

#: About the most samples on which wavelons are sought, and on which the final parameters are fitted.
SEARCH_SAMPLES, FINAL_SAMPLES = 6_000, 40_000
#: Where lags are to be found: the most of an output's own, of another output's and of an input's past its
#: delay; and the longest delay.
OWN_LAGS, OTHER_LAGS, INPUT_LAGS, LONGEST_DELAY = 20, 4, 25, 200


@dataclass(frozen=True)
class Options:
    """The checked keywords of `NARX`, with an entry for each channel. Lags of None are to be found."""

    y_lags: list[Array | None]
    u_lags: list[Array | None]
    delays: list[int]
    max_wavelons: int
    n_networks: int
    validation: float
    seed: int
    workers: int | None


def identify(records: list[Record], options: Options) -> tuple[NARXModel, NARXModel, Report]:
    """The model, the best linear model, and their report on the held-out samples."""
    lengths = np.sort([len(record.y) for record in records])
    # The length of the record that holds the median sample.
    usual = int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])
    channels = np.vstack([np.hstack([record.y, record.u]) for record in records]).T
    center, scale = np.transpose([standard(channel, np.ones(len(channel))) for channel in channels])

    def standardised(chosen: list[Record], most: int) -> list[Array]:
        # The search is chaotic, so it must not see the rounding errors that a change of units brings.
        return [
            np.round((np.hstack([r.y, r.u]) - center) / scale * 2**20) / 2**20 for r in thinned(chosen, most)
        ]

    pools = _pools(standardised(records, SEARCH_SAMPLES), options, usual)
    history = int(max(pool[:, 1].max() for pool in pools))
    lead = history + min(usual // 10 + 1, 20)
    records = long_enough(records, lead)
    first, last = split(records, lead, options.validation)
    training, search = (Data(standardised(part, SEARCH_SAMPLES), history, lead) for part in (first, records))
    held, whole = (Data(standardised(part, FINAL_SAMPLES), history, lead) for part in (last, records))
    if any(unstable(search, Trial.of(search, j, pool)) for j, pool in enumerate(pools)):
        warnings.warn(
            "The plant is unstable on its own, so the model is fitted one step ahead and its free runs "
            "diverge. Use predict, forecast or linearize, or step it inside the controller.",
            stacklevel=3,
        )
        training, search, held, whole = (replace(d, ceiling=0.0) for d in (training, search, held, whole))

    chosen, plain = _equations(pools, options, training, held, search)
    drafts = [replace(assemble(each, training), center=center, scale=scale) for each in (chosen, plain)]
    search, whole = (replace(data, memory=max(drafts[0].memory, data.memory)) for data in (search, whole))
    model, linear = (
        assemble([one.finished(search, whole) for one in each], whole) for each in (chosen, plain)
    )
    model = min(linear, model, key=lambda f: error(f, whole))
    model, linear = (replace(f, center=center, scale=scale) for f in (model, linear))
    return model, linear, compare(drafts[0], drafts[1], last, lead, strict=False)


def _pools(records: list[Array], options: Options, usual: int) -> list[Array]:
    """For each output, the regressors that its equation may read. Short records allow only short lags."""
    m, reach, pools = len(options.y_lags), max(usual // 8, 1), []
    for j in range(m):
        lags = [
            np.arange(min(reach, OWN_LAGS if channel == j else OTHER_LAGS)) + 1 if given is None else given
            for channel, given in enumerate(options.y_lags)
        ]
        for channel, (given, least) in enumerate(zip(options.u_lags, options.delays, strict=True), m):
            if given is None:
                delay = find_delay(records, j, channel, least, least + min(usual // 5, LONGEST_DELAY))
                window = np.arange(max(delay - NEAR_LAGS, least), delay + min(reach, INPUT_LAGS) + 1)
                given = np.union1d(window, least + np.arange(3))
            lags.append(given)
        pools.append(np.array([(channel, lag) for channel, each in enumerate(lags) for lag in each]))
    return pools


def _equations(
    pools: list[Array], options: Options, training: Data, held: Data, search: Data
) -> tuple[list[Equation], list[Equation]]:
    """The equations that run best together on the held-out data, and the linear ones that do.

    Each output is explained by the inputs alone, and also with the other outputs. Coupling can be far more
    exact, but equations that lean on one another may drift in free run.
    """
    choices, linears = [], []
    for j, pool in enumerate(pools):
        alone = pool[(pool[:, 0] == j) | (pool[:, 0] >= len(pools))]
        tasks = [
            Task(j, regressors, 0, options.seed, options.workers)
            for regressors in ([alone, pool] if len(alone) < len(pool) else [alone])
        ]
        linears.append([find_equation(task, training, held, 0) for task in tasks])
        if options.max_wavelons:
            rails = find_rails(search, tasks[0].trial(search))
            tasks = [replace(task, max_wavelons=options.max_wavelons, rails=rails) for task in tasks]
            choices.append([find_equation(task, training, held, options.n_networks) for task in tasks])

    def judge(equations: list[Equation]) -> float:
        return error(assemble(equations, training), held)

    plain = _best(linears, judge)
    return min(plain, _best(choices, judge) if choices else plain, key=judge), plain


def _best(choices: list[list[Equation]], judge: Callable[[list[Equation]], float]) -> list[Equation]:
    """One equation for each output: all the first choices or all the last, and then single swaps."""
    best = min([choice[0] for choice in choices], [choice[-1] for choice in choices], key=judge)
    for j, choice in enumerate(choices):
        best = min(([*best[:j], equation, *best[j + 1 :]] for equation in choice), key=judge)
    return best
