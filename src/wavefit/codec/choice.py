"""Choosing how to code a block under a bound. Nothing here belongs to the format."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .blocks import Constant, as_samples, to_bytes
from .interpolation import Interpolated
from .pyramid import STEPS, Pyramid, Scaled
from .rounding import Bits, Rounded, even_ladder, ladders, lattice_spacing
from .samples import Samples
from .wavelets import Wavelets

_RAGGED = 0.15  # a background whose outline takes this share of the bits has too many edges for wavelets
_FEW_BITS = 2**16  # estimates below this are rough
_CALM = 1.0  # bits a sample
_THIN = 32  # on a shorter axis, sym8 cannot go deep
_HUGE = 1e300  # larger bounds are cut to this, so that steps stay finite


class Option(NamedTuple):
    bits: float  #: an estimate
    code: Callable[[], bytes]


def _is_small(samples: Samples) -> bool:
    """Whether trying several codings takes no time worth saving: a small block, or a short signal."""
    return samples.values.size < (2**17 if samples.frame.shape[1] == 1 else 2**13)


def _smaller(samples: Samples, *options: Option) -> bytes:
    """Code by the lower of two estimates, or both ways where they cannot be trusted to tell."""
    first, second = sorted(options, key=lambda option: option.bits)
    doubt = 3 if second.bits < _FEW_BITS else 1.3 if _is_small(samples) else 1
    return min(first.code(), second.code(), key=len) if second.bits < doubt * first.bits else first.code()


def _best_pyramid(
    scaled: Scaled, cost: Callable[[Pyramid], float], rival: float, *, thorough: bool
) -> Pyramid:
    """sym8 is best on smooth data. Slower steps are taken only if wavelets may beat ``rival`` bits."""
    pyramid = Pyramid(scaled, "sym8")
    if scaled.samples.gaps is not None and cost(pyramid) < 2.5 * rival:
        scaled.refine_gaps(scaled.samples.gaps)
        pyramid = Pyramid(scaled, "sym8")
    # A shorter wavelet can halve the size of sparse data, but gains little on busy data.
    if cost(pyramid) > (2 if cost(pyramid) < _CALM * scaled.data.size else 1.1) * rival:
        return pyramid
    thorough |= _is_small(scaled.samples) or any(1 < n < _THIN for n in scaled.data.shape)
    others = ["cdf97", "sym4"] if thorough else ["cdf97"] if scaled.is_patchy else []
    return min([pyramid, *(Pyramid(scaled, wavelet) for wavelet in others)], key=cost)


@np.errstate(all="ignore")
def encode(block: Array, max_error: float) -> bytes:
    """A block with no sample off by more than ``max_error``."""
    return _within(as_samples(block, max_error), max_error)


def _within(samples: Samples, bound: float) -> bytes:
    if samples.is_constant(bound):
        return to_bytes(Constant(samples))
    frame, masked = samples.frame, samples.without_background(bound)
    bound = min(bound, _HUGE)
    if not frame.fits_float:
        return to_bytes(Bits(masked, bound))
    rest = (Rounded(masked, ladder) for ladder in ladders(masked, bound) if ladder.can_hold(frame))
    first = list(islice(rest, 1))
    bits = (first[0].estimate_bits() if first else np.inf) + masked.frame.hole_bits
    plain = Option(bits, lambda: _first_that_holds(chain(first, rest), masked, bound))
    # An integer comes back exactly if the error before rounding is under a half.
    unit = (bound if frame.dtype.kind == "f" else bound // 1 + 0.499) - frame.slack
    ragged = masked.frame.hole_bits - frame.hole_bits > _RAGGED * plain.bits
    if ragged or not 0 < 0.75 * bound < unit or not Scaled.can_hold(frame, unit):
        return plain.code()
    return _by_levels(Scaled(samples, unit), plain)


def _by_levels(scaled: Scaled, plain: Option) -> bytes:
    """Code by wavelets or interpolation, unless ``plain`` looks smaller."""
    samples = scaled.samples
    pyramid = _best_pyramid(scaled, lambda pyramid: _best_step(pyramid)[1], plain.bits, thorough=False)
    step, bits = _best_step(pyramid)
    wavelets = Option(bits + samples.frame.hole_bits, lambda: _corrected(pyramid, step, bits))
    least = min(plain.bits, wavelets.bits)
    calm = least < _CALM * samples.count and wavelets.bits < 1.5 * plain.bits
    if not (calm and pyramid.has_fronts and Interpolated.can_hold(scaled)):
        return _smaller(samples, plain, wavelets)
    # No sample foretells what interpolation takes, and the other estimates run low on fronts.
    blob = to_bytes(Interpolated(scaled))
    return blob if 8 * len(blob) < 1.15 * least else min(blob, _smaller(samples, plain, wavelets), key=len)


def _first_that_holds(codings: Iterable[Rounded], samples: Samples, bound: float) -> bytes:
    return to_bytes(
        next((c for c in codings if not samples.errors(c.restored(), bound)[0]), Bits(samples, bound))
    )


def _correction_bits(share: Array | float) -> Array:
    """The bits a sample that it takes to correct this share of the samples."""
    return share * (2.7 - np.log2(share + 1e-30))


def _best_step(pyramid: Pyramid) -> tuple[float, float]:
    """The step at which coefficients and corrections together should take the fewest bits, and those bits."""
    size = pyramid.scaled.data.size
    # Errors have longer tails than a Gaussian's. The share beyond one unit was fitted to natural fields.
    bits = pyramid.bits + size * _correction_bits(np.minimum(0.5 * (pyramid.energy / size) ** 2, 1))
    count = STEPS.searchsorted(2.5 if pyramid.has_fronts else 8.5)  # errors bunch up along fronts
    best = np.argmin(bits[:count])
    return float(STEPS[best]), float(bits[best])


def _corrected(pyramid: Pyramid, step: float, expected_bits: float) -> bytes:
    """Code at this step, or at a finer one if errors bunch up and need far more corrections than expected."""
    size = pyramid.scaled.data.size
    while True:
        coding = Wavelets(pyramid, step)
        if size * _correction_bits(coding.correct() / size) < 0.5 * expected_bits or step < 2:
            return to_bytes(coding)
        step *= 0.7


def _scaled_to_rmse(samples: Samples, rmse: float) -> Scaled | None:
    return Scaled(samples, rmse) if Scaled.can_hold(samples.frame, rmse) else None


@np.errstate(all="ignore")
def survey(block: Array, rmse: float) -> tuple[int, Array]:
    """How many samples are no gap, and about their summed squared error, in ``rmse``, at each of `STEPS`."""
    samples = as_samples(block, rmse)
    if samples.is_constant(rmse):
        # Any constant but zero could be a fill value, which must not earn the other blocks more error.
        return 0 if samples.frame.extremes[0] else samples.count, 0 * STEPS
    scaled = _scaled_to_rmse(samples, rmse)
    return samples.count, samples.count * (
        Pyramid(scaled, "sym8").energy / block.size if scaled else STEPS**2 / 12
    )


def share_error(surveys: Sequence[tuple[int, Array]]) -> list[float]:
    """Each block's budget, such that all use about the same step. That takes the fewest bytes."""
    counts, curves = (np.array(column, float) for column in zip(*surveys, strict=True))
    total = np.maximum.accumulate(curves.sum(0))
    shares = np.array([np.interp(counts.sum(), total, curve) for curve in curves]) + 0.01 * counts
    return list(shares * (counts.sum() / (shares.sum() or 1)))


@np.errstate(all="ignore")
def encode_rmse(block: Array, rmse: float, budget: float | None) -> bytes:
    """A block whose squared errors, in ``rmse``, sum to at most ``budget``. None is one for each sample."""
    samples = as_samples(block, rmse)
    frame, budget = samples.frame, float(samples.count if budget is None else budget) * (1 - 1e-6)
    each = rmse * sqrt(budget / max(samples.count, 1))  # as a maximum error, this is always enough
    if samples.is_constant(rmse) or not frame.fits_float or not 4 * frame.slack < each < _HUGE:
        return _within(samples, each if each > np.finfo(float).tiny else 0.0)
    masked = samples.without_background(each)

    def searched(code: Callable[[float], Rounded | Wavelets], step: float, power: float) -> bytes:
        coding = _search(code, step, power, rmse, budget)
        return to_bytes(coding) if coding else _within(samples, each)

    def rounded(step: float) -> Rounded:
        return Rounded(masked, even_ladder(frame, step * rmse))

    def code_plainly() -> bytes:
        blob = searched(rounded, even_step, 2)
        # On a coarse lattice, no error at all can be cheaper than a little.
        return min(blob, _within(samples, each), key=len) if lattice_spacing(masked) > each else blob

    even_step = sqrt(12 * budget / max(block.size - masked.frame.n_holes, 1))
    plain = Option(rounded(even_step).estimate_bits() + masked.frame.hole_bits, code_plainly)
    if not (scaled := _scaled_to_rmse(samples, rmse)):
        return plain.code()
    energy = budget * block.size / samples.count
    pyramid = _best_pyramid(scaled, lambda pyramid: _at_energy(pyramid, energy)[0], plain.bits, thorough=True)
    bits, step, power = _at_energy(pyramid, energy)
    wavelets = Option(
        bits + frame.hole_bits, lambda: searched(lambda step: Wavelets(pyramid, step), step, power)
    )
    return _smaller(samples, plain, wavelets)


def _at_energy(pyramid: Pyramid, energy: float) -> tuple[float, float, float]:
    """The bits and the step that should give this summed squared error, and the power at which it grows."""
    logs = np.maximum.accumulate(np.log(pyramid.energy))
    curves = pyramid.bits, STEPS, np.gradient(logs, np.log(STEPS))
    bits, step, power = (float(np.interp(np.log(energy), logs, curve)) for curve in curves)
    return bits, step, power


def _search(
    code: Callable[[float], Rounded | Wavelets], step: float, power: float, rmse: float, budget: float
) -> Rounded | Wavelets | None:
    """A coding that uses nearly all of the budget, given that its squared error grows as about step^power."""
    best, low, high = None, 0.0, np.inf
    for _ in range(10):
        coding = code(step)
        used = coding.samples.errors(coding.restored(), rmse)[1] / budget
        if used <= 1:
            best, low = coding, step
        else:
            high = step
        if 0.97 <= used <= 1 or high < 1.01 * low or not STEPS[0] / 2 < step < STEPS[-1]:
            break
        step *= float(np.clip((0.99 / (used + 1e-9)) ** (1 / np.clip(power, 0.5, 2)), 0.25, 4))
        if not low < step < high:
            step = sqrt(low * high)
    return best
