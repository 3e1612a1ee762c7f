"""Load and use altered copies of the fixtures, whose checksums are made right again, under a cap on memory.

In tests/: NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python -m store.fuzz_loader ROUNDS [SEED]

Each copy must raise ValueError or answer its questions, in seconds. Anything else fails the run.
"""

import faulthandler
import math
import resource
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np
from store.layout import forge, take_apart
from store.model_cases import CASES, FOLDER, answers

from wavefit.store import KINDS, load

NUMBERS = [0, 1, -1, 2, 3, 7, 100, 2**31, 2**63 - 1, 0.5, 1e-300, 1e308, -1e308, math.nan, math.inf]
JUNK = [*NUMBERS, 10**400, None, True, "", "db99", [], [[]], {}, {"float": "nan"}, *KINDS]
DTYPES = ["bool", "int8", "uint8", "int32", "int64", "uint64", "float16", "float32", "float64"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def slots(node):
    """Each (container, key) under a node of the header, in the order of the file."""
    for key in node if isinstance(node, dict) else range(len(node) * isinstance(node, list) if node else 0):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def arrays_of(header, payload):
    """Each array's node in the header, with a copy of its values."""
    found, at = [], 0
    for parent, key in slots(header["model"]):
        if key == "array":
            values = np.frombuffer(payload, parent["array"], math.prod(parent["shape"]), at)
            found.append([parent, values.reshape(parent["shape"]).copy()])
            at += values.nbytes + -values.nbytes % 8
    return found


def altered_array(rng, values):
    """Other numbers, another shape or another type."""
    how = rng.integers(8)
    if how < 4 and values.size:
        where = slice(None) if how == 0 else rng.integers(values.size)
        values.reshape(-1)[where] = np.array(pick(rng, NUMBERS)).astype(values.dtype)
        return values
    if how < 6:
        return values.astype(pick(rng, DTYPES))
    rows = np.atleast_1d(values)
    return pick(
        rng, [rows[:0], rows[:1], rows[1:], rows[..., 1:], rows[::-1], rows[None], rows.ravel(), rows.T]
    )


def alter_header(rng, header):
    """Replace, remove or repeat one entry."""
    parent, key = pick(rng, list(slots(header["model"])))
    how = rng.integers(4)
    if how == 0:
        del parent[key]
    elif how == 1 and isinstance(parent, list):
        parent.append(parent[key])
    else:
        parent[key] = pick(rng, NUMBERS if how == 2 else JUNK)


def write_altered(rng, original, path):
    header, payload = take_apart(original)
    arrays, in_header = arrays_of(header, payload), rng.random() < 0.4
    for _ in range(0 if in_header else rng.integers(1, 3)):
        entry = pick(rng, arrays)
        entry[1] = altered_array(rng, entry[1])
        entry[0].update(array=entry[1].dtype.name, shape=list(entry[1].shape))
    if in_header:
        alter_header(rng, header)
    payload = b"".join(values.tobytes() + bytes(-values.nbytes % 8) for _, values in arrays)
    forge(path, header, payload, compress=rng.random() < 0.2)


def main(rounds, seed=0):
    for kind in CASES:
        answers(kind, load(FOLDER / f"{kind}.wfm"))
    warnings.simplefilter("ignore", RuntimeWarning)  # absurd numbers may overflow
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    rng, refused, faults = np.random.default_rng(seed), 0, {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "altered.wfm"
        for kind in list(CASES) * rounds:
            write_altered(rng, FOLDER / f"{kind}.wfm", path)
            faulthandler.dump_traceback_later(60, exit=True)  # long enough to compile a kernel
            try:
                model = load(path)
                repr(model)
                answers(kind, model)
            except ValueError:
                refused += 1
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                faults[place.filename, place.lineno] = f"{kind}: {traceback.format_exc(-3)}"
    print(f"{refused} of {rounds * len(CASES)} refused")
    sys.exit("\n".join(faults.values()) or 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
