"""Decode the fixtures, then altered copies whose checksums are made right again, under a cap on memory.

In tests/: NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python -m codec.fuzz_decoder ROUNDS [SEED]

Each copy must raise ValueError or give an array of its stated shape, in seconds. Anything else ends the run.
"""

import faulthandler
import resource
import struct
import sys
import warnings
import zlib
from itertools import pairwise

import numpy as np
from codec.format_cases import CASES, FOLDER, holds

from wavefit.codec import decompress, read_header

NASTY = [b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x80", b"\1", b"\0\0\x10\0"]
NASTY += [struct.pack("<d", x) for x in (np.nan, np.inf, 0, 5e-324, -1e308)]


def altered(rng, data, start, stop):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(start, max(stop, start + 1))
        new = [rng.bytes(1), rng.bytes(1), NASTY[rng.integers(len(NASTY))], rng.bytes(16), b""][
            rng.integers(5)
        ]
        data[at : at + (len(new) or rng.integers(1, 9))] = new
    return bytes(data)


def forged(rng, blob):
    """The file with its header or one block altered, and checksums to match."""
    starts = list(read_header(blob)._starts)
    blocks = [blob[start:stop] for start, stop in pairwise(starts)]
    head = blob[: starts[0] - 4 - 8 * len(blocks)]
    if not blocks or rng.random() < 0.3:
        head = altered(rng, head, 4, len(head))
    else:
        block = blocks[k := rng.integers(len(blocks))]
        fields = 4 + 4 * struct.unpack_from("<I", block)[0]
        span = [(0, fields), (fields, len(block)), (fields, min(fields + 50, len(block)))][rng.integers(3)]
        blocks[k] = altered(rng, block, *span)
    head += b"".join(struct.pack("<II", len(block), zlib.crc32(block)) for block in blocks)
    return head + struct.pack("<I", zlib.crc32(head)) + b"".join(blocks)


def main(rounds, seed=0):
    warnings.simplefilter("error")
    blobs = {name: (FOLDER / f"{name}.wfz").read_bytes() for name in CASES}
    for name, blob in blobs.items():
        assert holds(name, decompress(blob, workers=1)), name
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    rng, refused = np.random.default_rng(seed), 0
    for _ in range(rounds):
        for blob in blobs.values():
            bad = forged(rng, blob)
            faulthandler.dump_traceback_later(60, exit=True)  # long enough to compile a kernel
            try:
                assert decompress(bad, workers=1, max_bytes=2**26).shape == read_header(bad).shape
            except ValueError as error:
                assert any(word in str(error) for word in ("damaged", "version", "max_bytes")), error
                refused += 1
    print(f"{refused} of {rounds * len(blobs)} refused")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
