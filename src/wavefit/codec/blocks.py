"""One block: choosing how to code it, and coding it."""

from collections.abc import Callable
from itertools import chain
from math import prod, sqrt

import numpy as np

from ..checks import Array
from .container import damaged
from .planes import Shape
from .pyramid import STEPS, Pyramid, Wavelets
from .rounding import Bits, Rounded, even_ladder, ladders, lattice_spacing
from .samples import Frame, Samples, as_bits
from .streams import Reader, Writer


class Constant:
    """Every ordinary sample is the least one."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples

    def write(self, writer: Writer) -> None:
        pass

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        return np.full(frame.shape, frame.extremes[0])


Coding = Constant | Rounded | Bits | Wavelets
#: A coding's place here is its number in the format.
_CODINGS = (Constant, Rounded, Bits, Wavelets)

_SHORT_ROW = 16
_PREDICTION_WINS = 2.5  # bits a sample, beyond which the transform is not worth trying under a maximum error
_SMALL = 2**15  # with fewer samples, a close call is settled by coding both ways


def _arrangement(shape: tuple[int, ...]) -> tuple[list[int], Shape]:
    """The order of a block's axes, and the three that they are then merged into."""
    order = sorted(range(len(shape)), key=lambda axis: shape[axis] > 1)
    if order and shape[order[-1]] < _SHORT_ROW:
        order.sort(key=shape.__getitem__)
    *leading, height, width = (1, 1, *(shape[axis] for axis in order))
    return order, (prod(leading), height, width)


def _samples(block: Array, bound: float) -> Samples:
    order, shape = _arrangement(block.shape)
    values = np.require(block.transpose(order), _stored_type(block.dtype), "CA")
    return Samples.of(values.reshape(shape), bound)


def _stored_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def _to_bytes(coding: Coding) -> bytes:
    writer = Writer()
    coding.samples.frame.write(writer)
    writer.fields("B", _CODINGS.index(type(coding)))
    coding.write(writer)
    return writer.finish()


@np.errstate(all="ignore")
def decode(data: memoryview, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """A block's samples, in native byte order."""
    order, box = _arrangement(shape)
    reader = Reader(data)
    frame = Frame.read(reader, box, _stored_type(dtype))
    (number,) = reader.fields("B")
    if number >= len(_CODINGS):
        raise damaged("a block has an unknown coding")
    values = frame.patched(_CODINGS[number].read(reader, frame))
    reader.finish()
    return values.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


def _is_constant(samples: Samples, bound: float) -> bool:
    low, high = samples.frame.extremes
    return low == high and bool(
        bound
        or low
        or not np.signbit(samples.values[samples.values == 0]).any()
        and not as_bits(samples.frame.extremes).any()
    )


@np.errstate(all="ignore")
def encode(block: Array, max_error: float) -> bytes:
    """A block with no sample off by more than ``max_error``."""
    return _encode(_samples(block, max_error), max_error)


def _encode(samples: Samples, bound: float) -> bytes:
    frame = samples.frame
    if _is_constant(samples, bound):
        return _to_bytes(Constant(samples))
    masked = samples.without_background(bound)
    if not frame.fits_float:
        return _to_bytes(Bits(masked, bound))
    bound = min(bound, 1e300, frame.limits[1] - frame.limits[0])
    roundings = (
        Rounded(masked, ladder) for ladder in ladders(masked, bound) if Rounded.can_hold(frame, ladder)
    )
    first = next(roundings, None)
    plain_bits = first.estimate_bits() if first else np.inf

    def plain() -> bytes:
        for coding in chain([first] if first else [], roundings):
            if not masked.errors(coding.restored(), bound)[0]:
                return _to_bytes(coding)
        return _to_bytes(Bits(masked, bound))

    unit = (bound if frame.dtype.kind == "f" else bound // 1 + 0.499) - frame.slack
    if (
        plain_bits > _PREDICTION_WINS * samples.count
        or unit < 0.75 * bound
        or not bound
        or not Pyramid.can_hold(frame, unit)
    ):
        return plain()
    pyramid = Pyramid(samples, unit)
    if samples.gaps is not None and _best_step(pyramid)[1] < 2.5 * plain_bits:
        pyramid.refine_gaps()
    step, bits = _best_step(pyramid)
    return _smaller(samples, plain, plain_bits, lambda: _corrected(pyramid, step, bits), bits)


def _smaller(
    samples: Samples, one: Callable[[], bytes], one_bits: float, other: Callable[[], bytes], other_bits: float
) -> bytes:
    """The result of the coding with the lower estimate, or of the better one if trying both is cheap."""
    if samples.values.size < _SMALL or max(one_bits, other_bits) < 2**14:
        return min(one(), other(), key=len)
    return one() if one_bits <= other_bits else other()


def _correction_bits(share: Array | float) -> Array:
    """The bits a sample that it takes to correct this share of the samples."""
    return share * (2.7 - np.log2(share + 1e-30))


def _best_step(pyramid: Pyramid) -> tuple[float, float]:
    """The step at which coefficients and corrections together should take the fewest bits, and those bits."""
    bits, energy = pyramid.forecast()
    size = pyramid.data.size
    # Errors have longer tails than a Gaussian's. The share beyond one unit was fitted to natural fields.
    bits += size * _correction_bits(np.minimum(0.5 * (energy / size) ** 2, 1))
    best = int(np.argmin(bits[STEPS <= 8]))
    return float(STEPS[best]), float(bits[best])


def _corrected(pyramid: Pyramid, step: float, expected_bits: float) -> bytes:
    size = pyramid.data.size
    while True:
        coding = pyramid.round(step)
        if size * _correction_bits(coding.correct() / size) < 0.5 * expected_bits or step < 2:
            return _to_bytes(coding)
        step *= 0.7


def _rmse_pyramid(samples: Samples, rmse: float) -> Pyramid | None:
    return (
        Pyramid(samples, rmse)
        if Pyramid.can_hold(samples.frame, rmse) and rmse > 4 * samples.frame.slack
        else None
    )


@np.errstate(all="ignore")
def survey(block: Array, rmse: float) -> tuple[int, Array]:
    """The number of samples that are no gap, and about their squared error over ``rmse``² at each of `STEPS`."""
    samples = _samples(block, rmse)
    if _is_constant(samples, rmse):
        return samples.count, 0 * STEPS
    pyramid = _rmse_pyramid(samples, rmse)
    energy = pyramid.forecast()[1] / block.size if pyramid else STEPS**2 / 12
    return samples.count, samples.count * energy


@np.errstate(all="ignore")
def encode_rmse(block: Array, rmse: float, budget: float | None) -> bytes:
    """A block whose squared errors sum to at most ``budget`` times ``rmse``². None is one for each sample."""
    samples = _samples(block, rmse)
    budget = (samples.count if budget is None else budget) * (1 - 1e-6)
    each = rmse * sqrt(budget / max(samples.count, 1))
    frame = samples.frame
    if _is_constant(samples, rmse) or not frame.fits_float or not 4 * frame.slack < each < 1e300:
        return _encode(samples, min(each, 1e300))
    masked = samples.without_background(each)
    ordinary = np.count_nonzero(masked.frame.classes.values == 0) if masked.frame.classes else block.size
    plain_step = sqrt(12 * budget / max(ordinary, 1))
    spacing = lattice_spacing(masked)

    def rounded(step: float) -> Rounded:
        return Rounded(masked, even_ladder(frame, step * rmse))

    def searched(code: Callable[[float], Rounded | Wavelets], step: float, power: float) -> bytes:
        coding = _search(code, step, power, rmse, budget)
        return _to_bytes(coding) if coding else _encode(samples, each)

    def plain() -> bytes:
        blob = searched(rounded, plain_step, 2)
        return min(blob, _encode(samples, each), key=len) if spacing > each else blob

    pyramid = _rmse_pyramid(samples, rmse)
    if not pyramid:
        return plain()
    pyramid.refine_gaps()
    bits, energy = pyramid.forecast()
    place = np.interp(
        budget * block.size / samples.count, np.maximum.accumulate(energy), np.arange(len(STEPS))
    )
    i = min(int(place), len(STEPS) - 2)
    power = 4 * np.log2(energy[i + 1] / energy[i])
    wavelet_bits, plain_bits = (
        np.interp(place, np.arange(len(STEPS)), bits),
        rounded(plain_step).estimate_bits(),
    )
    return _smaller(
        samples,
        plain,
        plain_bits,
        lambda: searched(pyramid.round, STEPS[0] * 2 ** (place / 4), power),
        wavelet_bits,
    )


def _search(
    code: Callable[[float], Rounded | Wavelets], step: float, power: float, rmse: float, budget: float
) -> Rounded | Wavelets | None:
    """A coding that uses nearly all of the budget, given that its squared error grows as about step^power."""
    best, low, high = None, 0.0, np.inf
    for _ in range(10):
        coding = code(float(step))
        used = coding.samples.errors(coding.restored(), rmse)[1] / budget
        if used <= 1:
            best, low = coding, step
        else:
            high = step
        if 0.97 <= used <= 1 or high < 1.01 * low or low > 2**16:
            break
        step *= np.clip((0.99 / (used + 1e-9)) ** (1 / np.clip(power, 0.5, 2)), 0.25, 4)
        if not low < step < high:
            step = sqrt(low * high)
    return best
