"""Spreading tied values back over the ranges that were rounded to them.

Bins can follow one even lattice. They cannot follow values that were rounded and then converted, rounded to
several steps, or heaped on round numbers: those make a comb, which is neither signal nor counting noise.
"""

import numpy as np

from ..checks import Array

_FEW = 5  # values, the least that make a lattice of heaps rather than separate spikes
_LAYER = 1.15  # the top of a layer of ties over its bottom
_TRUST = 200  # points that one value of a comb is worth at most: its share is uncertain by 7%


def _runs(rising: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    starts = np.flatnonzero(np.r_[True, rising[1:] > rising[:-1], True])
    return rising[starts[:-1]], np.diff(starts)


def is_comb(rising: Array, step: float) -> bool:
    """Whether sorted values have ties that the even lattice of this ``step``, if any, does not explain."""
    values, ties = _runs(rising)
    if np.count_nonzero(ties > 1) < min(len(ties), _FEW) or len(values) > 0.99 * len(rising):
        return False
    if not step:
        return True
    gaps, roots = np.rint(np.diff(values) / step), np.sqrt(ties)  # a root's noise is 1/2
    sides = np.array([np.r_[0, roots[:-1] * (gaps == 1)], np.r_[roots[1:] * (gaps == 1), 0]])
    teeth = (roots - sides.max(axis=0) > 2) | (sides.min(axis=0) - roots > 2)
    holes = (gaps == 2) & (np.minimum(roots[1:], roots[:-1]) > 2.5)
    return bool(teeth.sum() + holes.sum() >= 3 and gaps.sum() > 7)


def table_rows(X: Array, frequencies: Array) -> Array:
    """The rows that a table of values and counts stands for, or about a million in the same proportions."""
    return X.repeat(np.ceil(frequencies * min(1e6 / frequencies.sum(), 1)).astype(int), axis=0)


def is_graded(distinct: Array) -> bool:
    """Whether each gap between these rising values is much like the last, as no random draws' are."""
    gaps = np.diff(distinct)
    return len(gaps) > 7 and bool(np.mean(abs(np.diff(np.log(gaps))) < 0.75) > 0.9)


def untie(X: Array, combs: Array, support: Array) -> tuple[Array, float]:
    """Move each value in the columns ``combs`` to somewhere it may have been rounded from.

    Also say how many independent points the rows are worth, given the ripple that is left.
    """
    rng, moved = np.random.default_rng(0), X.copy()
    rows, trust = np.zeros(len(X), np.uint64), float(_TRUST)
    cells = 4.0 ** np.count_nonzero(~combs)  # a ripple along one axis is pooled over much of the others
    for a, x in enumerate(X.T):
        rows = (rows ^ (rows >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15) + x.view(np.uint64)  # a hash
        if combs[a]:
            order = rng.permutation(len(x))  # the order of tied rows may follow another column
            order = order[np.argsort(x[order])]
            values, ties = _runs(x[order])
            places = _spread(values, ties, rng)
            inside = places.clip(*support[a])
            moved[order, a] = (inside + (inside - places)).clip(*support[a])
            cells *= (own := _cells(ties))
            trust = min(trust, _worth(moved[:, a], own) / own)
    ties = _runs(np.sort(rows))[1]
    # Every row may have been copied. Ties that are few or all alike come from a design instead.
    copies = np.gcd.reduce(ties) if ties.max() > 2 * ties.min() and len(ties) > 20 else 1
    return moved, min(max(trust, 1) * min(cells, _cells(ties)), len(X) / copies)


def _cells(ties: Array) -> float:
    """The number of equally common values that would tie as often. Two spikes are left out."""
    usual = np.sort(ties)[: -2 if len(ties) > _FEW else None].astype(float)
    return ties.sum() * usual.sum() / (usual @ usual)


def _worth(x: Array, cells: float) -> float:
    """The size of a random sample whose quantiles are as unevenly spaced, over a few of these cells."""
    blocks = int(np.clip(cells / 4, 24, 96))
    quantiles = np.quantile(x, np.linspace(0, 1, 4 * blocks + 1))
    spans = np.log(np.maximum(quantiles[4:] - quantiles[:-4], np.finfo(float).tiny))
    bend = np.quantile(abs(spans[8:] - 2 * spans[4:-4] + spans[:-8]), 0.68)
    # The spans of k random points bend by sqrt(6 / k). Of any more than that, spreading has hidden half.
    return 1 / (4 * max(bend**2 / (6 * blocks) - 1.5 / len(x), 0) + 1 / len(x))


def _spread(values: Array, ties: Array, rng: np.random.Generator) -> Array:
    """A place for each of the tied points, in their order.

    The ties are cut in horizontal layers, and each layer is spread as far as its own next value. The lowest
    holds every value, and the higher ones hold only the heaps, which thus spread further.
    """
    below = np.r_[0, ties.cumsum()]
    moved, centers, widths = np.empty(below[-1]), values.copy(), np.zeros(len(values))
    members, bottom = np.arange(len(values)), 0
    while len(members):
        if len(members) > 1:
            places, steps = _even_out(values[members])
            changed = abs(steps - widths[members]) > 0.2 * widths[members]
            changed &= (steps < 2.5 * widths[members]) | (len(members) >= _FEW)
            fits = (changed & _is_heap(values, below, members, steps)) | (not bottom)
            centers[members[fits]], widths[members[fits]] = places[fits], steps[fits]
        top = int(bottom * _LAYER) + 1
        sizes = np.minimum(ties[members], top) - bottom
        owners = members.repeat(sizes)
        heights = bottom + np.arange(len(owners)) - (sizes.cumsum() - sizes).repeat(sizes)
        offsets = rng.triangular(-1, 0, 1, len(owners))  # which joins the values by straight lines
        moved[below[owners] + heights] = centers[owners] + widths[owners] * offsets
        members, bottom = members[ties[members] > top], top
    return moved


def _even_out(values: Array) -> tuple[Array, Array]:
    """The nearby lattice whose step changes only slowly, and that step at each value."""
    from scipy.ndimage import gaussian_filter1d, median_filter

    def steps_of(places: Array) -> Array:
        gaps = np.pad(abs(np.diff(places)), 1, "edge")
        wider = np.maximum(gaps[1:], gaps[:-1])
        return np.minimum(median_filter(wider, 7, mode="mirror"), 2 * wider)

    steps, gaps = steps_of(values), np.diff(values)
    gaps = np.where(gaps > 2.5 * steps[1:], steps[1:], gaps)  # a break between clusters moves nothing
    for _ in range(2):  # the second pass takes out what a steady change of step leaves
        gaps = gaps - gaussian_filter1d(gaps, 2.5)
    shifts = np.r_[0, gaps.cumsum()]
    places = values - (shifts - gaussian_filter1d(shifts, 2.5)).clip(-steps / 2, steps / 2)
    return places, steps_of(places)


def _is_heap(values: Array, below: Array, members: Array, steps: Array) -> Array:
    """Whether the ground around each member is level. Around the top of a true peak it falls away."""
    reach = values[members] + np.array([[-0.55], [-0.27], [0.27], [0.55]]) * steps
    left, inner, right = np.diff(below[np.searchsorted(values, reach)], axis=0)
    own = below[members + 1] - below[members]
    return inner - own <= 4 * (left + right + 1) + own / 10
