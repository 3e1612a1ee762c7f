"""Pictures. They are turned upright when read, and keep their bit depth, alpha, resolution and colours."""

import base64
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import Array
from . import paths
from .samples import Samples

_ORIENTATION = 274
# GeoTIFF's place on the Earth, then GDAL's metadata and its code for a gap.
_NO_DATA = 42113
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, _NO_DATA)
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA")
_TIFF_KEYWORDS = (
    "photometric",
    "colormap",
    "extrasamples",
    "resolution",
    "resolutionunit",
    "compression",
    "imagej",
    "metadata",
    "extratags",
)


def read_picture(path: Path) -> Samples:
    from PIL import Image

    with paths.decoding(path, "a picture"):
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path)
        with image:
            if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
                raise ValueError("it is animated. Save the frames as a TIFF stack.")
            values = _decode_png(path) if image.format == "PNG" else _decode_other(image)
            orientation = image.getexif().get(_ORIENTATION, 1)
            profile = base64.b64encode(image.info.get("icc_profile") or b"").decode()
            tags = {"dpi": [float(dots) for dots in image.info.get("dpi", ())], "icc": profile}
    alpha = values.ndim == 3 and values.shape[2] in (2, 4)
    channels = (2,) if values.ndim == 3 else ()
    return Samples(
        _upright(values, orientation, 0), channels, alpha, tags={key: tag for key, tag in tags.items() if tag}
    )


def _decode_png(path: Path) -> Array:
    """Pillow would cut 16-bit colour to 8 bits."""
    import imagecodecs

    return imagecodecs.png_decode(path.read_bytes())


def _decode_other(image: Any) -> Array:
    return np.asarray(image if image.mode in _PLAIN_MODES else image.convert("RGB"))


def _upright(values: Array, orientation: int, rows: int) -> Array:
    """Apply an EXIF orientation to the axes ``rows`` and ``rows + 1``."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(rows, rows + 1)
    flipped = [rows] * (orientation in (3, 4, 7, 8)) + [rows + 1] * (orientation in (2, 3, 6, 7))
    return np.ascontiguousarray(np.flip(values, tuple(flipped)))


def check_picture(samples: Samples, path: Path) -> None:
    values, png = samples.values, paths.suffix(path) == ".png"
    shapes = ((), (1,), (2,), (3,), (4,)) if png else ((), (3,))
    dtypes = ("uint8", "uint16") if png else ("uint8",)
    if values.ndim < 2 or values.shape[2:] not in shapes or values.dtype.name not in dtypes:
        raise ValueError(
            f"Cannot write {path}: that format does not hold {values.dtype} of shape {values.shape}. "
            "Write .tif or .npy."
        )


def write_picture(samples: Samples, path: Path) -> None:
    import imagecodecs
    from PIL import Image

    values = np.ascontiguousarray(samples.values, dtype=samples.values.dtype.name)
    if values.shape[2:] == (1,):
        values = values[..., 0]
    if values.dtype == np.uint16 and values.ndim == 3:
        path.write_bytes(imagecodecs.png_encode(values))
        return
    dpi = samples.tags.get("dpi")
    options: dict[str, Any] = {"dpi": tuple(dpi)} if dpi else {}
    Image.fromarray(values).save(path, icc_profile=_profile(samples), quality=95, subsampling=0, **options)


def read_tiff(path: Path) -> Samples:
    import tifffile

    with paths.decoding(path, "a TIFF"), tifffile.TiffFile(path) as tiff:
        return _read_series(tiff, path)


def _read_series(tiff: Any, path: Path) -> Samples:
    from tifffile import PHOTOMETRIC

    series = [one for one in tiff.series if not one.keyframe.is_reduced] or tiff.series
    if len({(one.shape, one.dtype) for one in series}) != 1:
        raise ValueError("its pages differ in size or type, or there are none. Save one stack in a file.")
    page, axes = series[0].keyframe, series[0].axes
    paths.check_samples(path, len(series) * math.prod(series[0].shape))
    values = series[0].asarray()
    if len(series) > 1:  # pages that were written one at a time
        values, axes = np.stack([values, *(one.asarray() for one in series[1:])]), "I" + axes
    if "Y" in axes:
        values = _upright(values, page.tags.valueof(_ORIENTATION, 1), axes.index("Y"))
    if "S" in axes:
        values, axes = np.moveaxis(values, axes.index("S"), -1), axes.replace("S", "") + "S"
    photometric = PHOTOMETRIC.RGB if page.photometric == PHOTOMETRIC.YCBCR else page.photometric
    imagej = {
        k: v for k, v in (tiff.imagej_metadata or {}).items() if k in ("unit", "spacing", "finterval", "mode")
    }
    tags = {
        "photometric": int(photometric),
        "colormap": None if page.colormap is None else page.colormap.tolist(),
        "extrasamples": [int(kind) for kind in page.extrasamples] or None,
        "resolution": list(page.resolution),
        "resolutionunit": int(page.resolutionunit),
        "compression": None if page.compression == 1 else "zlib",
        "imagej": bool(tiff.is_imagej),
        "metadata": {"axes": axes, **imagej},
        "extratags": [
            (t.code, int(t.dtype), t.count, t.value, True) for t in page.tags if t.code in _GEO_TAGS
        ],
    }
    profile = base64.b64encode(page.iccprofile or b"").decode()
    channels = tuple(axis for axis, letter in enumerate(axes) if letter in "SC")
    missing = [page.tags[_NO_DATA].value] if _NO_DATA in page.tags else []
    alpha = any(page.extrasamples[-1:])
    return Samples(values, channels, alpha, missing=missing, tags={"tiff": tags, "icc": profile})


def write_tiff(samples: Samples, path: Path) -> None:
    import tifffile

    values = samples.values
    interleaved = values.ndim - 1 in samples.channels
    colour = interleaved and values.shape[-1] - samples.alpha == 3 and samples.rate is None
    tags: dict[str, Any] = {
        "photometric": "rgb" if colour else "minisblack",
        "extrasamples": [2] if samples.alpha else None,
    }
    tags |= {name: value for name, value in samples.tags.get("tiff", {}).items() if name in _TIFF_KEYWORDS}
    layout = "contig" if interleaved and values.ndim > 2 else None
    tifffile.imwrite(path, values, planarconfig=layout, iccprofile=_profile(samples), **tags)


def _profile(samples: Samples) -> bytes | None:
    return base64.b64decode(samples.tags.get("icc", "")) or None
