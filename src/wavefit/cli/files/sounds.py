"""WAV and FLAC. Whole-number samples are read as the whole numbers that they are."""

from pathlib import Path

import numpy as np

from . import paths
from .samples import Samples

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_FLOATS = {"FLOAT": "float32", "DOUBLE": "float64"}


def read_sound(path: Path) -> Samples:
    import soundfile

    with paths.decoding(path, "sound"), soundfile.SoundFile(path) as sound:
        paths.check_samples(path, sound.frames * sound.channels)
        bits = None if sound.subtype in _FLOATS else _BITS.get(sound.subtype, 16)
        values = sound.read(dtype=_FLOATS.get(sound.subtype) or ("int32" if (bits or 0) > 16 else "int16"))
        rate = sound.samplerate
    if bits:
        values >>= 8 * values.itemsize - bits  # libsndfile fills the high bits
    return Samples(values, channels=(1,) if values.ndim > 1 else (), rate=rate, bits=bits)


def subtype_for(samples: Samples, path: Path) -> str:
    import soundfile

    if samples.rate is None:
        raise ValueError(f"Cannot write {path}: the input was not sound, so has no sample rate. Write .npy.")
    floats = [name for name, dtype in _FLOATS.items() if samples.values.dtype == dtype]
    fitting = floats or [name for name, bits in _BITS.items() if bits == samples.bits]
    for subtype in fitting:
        if soundfile.check_format(path.suffix[1:], subtype):
            return subtype
    raise ValueError(f"Cannot write {path}: that format does not hold {samples.values.dtype}. Write .wav.")


def write_sound(samples: Samples, path: Path) -> None:
    import soundfile

    values = samples.values
    if samples.bits:
        # Compression within an error may have stepped just out of range.
        top = 2 ** (samples.bits - 1)
        values = np.clip(values, -top, top - 1) << (8 * values.itemsize - samples.bits)
    try:
        soundfile.write(path, values, samples.rate, subtype_for(samples, path))
    except (soundfile.LibsndfileError, AssertionError) as error:  # it asserts that every frame was written
        raise OSError(str(error)) from error
