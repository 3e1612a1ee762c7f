"""Compression under an error bound"""

import io

import h5py
import hdf5plugin
import numpy as np

from wavefit import compress, decompress

from .harness import data_file, geometric_mean, seconds, table

FILES = ["sig_ecg100.npy", "sig_maldi.csv", "sig_welllog.csv", "sig_sunspots.csv"]
FILES += ["img_dem_jacksboro.npy", "img_camera.npy", "vol_epi.npy", "vol_fmri_stat.npy"]


def random_field(shape, spectrum):
    """A corner of a periodic Gaussian field, so that it does not wrap round."""
    whole = [n * 3 // 2 for n in shape]
    frequencies = np.meshgrid(
        *map(np.fft.fftfreq, whole[:-1]), np.fft.rfftfreq(whole[-1]), indexing="ij", sparse=True
    )
    noise = np.fft.rfftn(np.random.default_rng(0).standard_normal(whole))
    field = np.fft.irfftn(noise * spectrum(np.sqrt(sum(f**2 for f in frequencies))), whole, range(len(shape)))
    return field[tuple(map(slice, shape))]


def data_sets():
    for name in FILES:
        if path := data_file(name):
            yield (
                path.stem,
                np.load(path)
                if path.suffix == ".npy"
                else np.loadtxt(path, delimiter=",", skiprows=1)[:, -1],
            )
    y, x = np.mgrid[0:1:500j, 0:1:700j]
    yield "smooth 64 x 64", random_field((64, 64), lambda k: np.exp(-((k / 0.05) ** 2)))
    yield "smooth 512 x 512", random_field((512, 512), lambda k: np.exp(-((k / 0.02) ** 2)))
    yield "front 500 x 700", np.tanh(150 * (x + 0.2 * np.sin(7 * y) - 0.5)) * (1 + y) + np.sin(5 * x * y)
    yield "turbulent 128^3", random_field((128,) * 3, lambda k: (k + 0.01) ** (-11 / 6) * np.exp(-k / 0.06))


class Peer:
    """An HDF5 filter on one chunk, in memory. It is opened anew to read, or HDF5's cache would answer."""

    def __init__(self, values, options):
        self.values, self.options = values, options
        self.size = self.compress()

    def compress(self):
        self.file = io.BytesIO()
        with h5py.File(self.file, "w") as file:
            stored = file.create_dataset("a", data=self.values, chunks=self.values.shape, **self.options)
            file.flush()
            return stored.id.get_storage_size()

    def decompress(self):
        with h5py.File(self.file) as file:
            return file["a"][:]


def measure(name, values, share):
    """A row for sizes, and where SPERR can take the data, a row for times."""
    bound = share * float(np.ptp(values))
    blob = compress(values, max_error=bound)
    assert abs(decompress(blob).astype(float) - values).max() <= bound
    sz3, zfp = (
        Peer(values, f).size for f in (hdf5plugin.SZ3(absolute=bound), hdf5plugin.Zfp(accuracy=bound))
    )
    row = [name, f"{share:g}", len(blob), sz3, zfp]
    if values.ndim == 1:
        return [*row, "", len(blob) / min(sz3, zfp), ""], None
    sperr = Peer(values, hdf5plugin.Sperr(absolute=bound, swap=True))
    rmse = np.sqrt(np.mean((sperr.decompress().astype(float) - values) ** 2))
    row += [sperr.size, len(blob) / min(sz3, zfp, sperr.size), len(compress(values, rmse=rmse)) / sperr.size]
    calls = lambda: compress(values, max_error=bound, workers=1), sperr.compress
    calls += lambda: decompress(blob, workers=1), sperr.decompress
    a, b, c, d = (1e3 * seconds(call, 0.1) for call in calls)
    return row, [*row[:2], a, b, b / a, c, d, d / c]


def run():
    results = [
        measure(name, np.ascontiguousarray(values, np.float32), share)
        for name, values in data_sets()
        for share in (1e-2, 1e-3)
    ]
    sizes, times = [row for row, _ in results], [row for _, row in results if row]
    ratios, at_rmse = [row[6] for row in sizes], [row[7] for row in sizes if row[7]]
    table(
        "Bytes",
        ["Data", "Bound", "wavefit", "SZ3", "ZFP", "SPERR", "Over the least", "Over SPERR at its RMSE"],
        sizes,
        "float32 input; the maximum error is a share of the range. The peers run through hdf5plugin on one "
        "chunk, and SPERR takes no signals. Over the least peer: geometric mean "
        f"{geometric_mean(ratios):.2f} (target 0.85), worst {max(ratios):.2f} (target 1.05). "
        f"At SPERR's RMSE: worst {max(at_rmse):.2f} (target 1).",
    )
    table(
        "Time on one core, ms",
        ["Data", "Bound", "Compress", "SPERR", "Speed-up", "Decompress", "SPERR", "Speed-up"],
        times,
        f"Geometric mean speed-up: {geometric_mean(row[4] for row in times):.1f} to compress and "
        f"{geometric_mean(row[7] for row in times):.1f} to decompress (target 2 each). SPERR's times include "
        "opening an HDF5 file in memory, which counts only on the smallest field.",
    )
