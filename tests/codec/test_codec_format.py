"""The format: old files stay readable, the page that describes it is right, and damage is noticed."""

import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from codec.format_cases import CASES, FOLDER, hills, holds, noise

from wavefit import compress, decompress
from wavefit.codec import MAGIC, read_header
from wavefit.codec._tables import fresh_model
from wavefit.codec.planes import NOTHING, Plane
from wavefit.codec.streams import Writer

SIGNAL = (FOLDER / "signal.wfz").read_bytes()


@pytest.mark.parametrize("name", CASES)
def test_files_of_version_1_are_read_within_their_bounds(name):
    assert holds(name, decompress((FOLDER / f"{name}.wfz").read_bytes()))


def test_fixtures_and_forgeries_on_another_processor_with_bounds_checked(tmp_path):
    """A generic processor has neither wide vectors nor fused multiply-add."""
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "codec.fuzz_decoder", "100"]
    run = subprocess.run(
        command,
        cwd=Path(__file__).parents[1],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    assert int(run.stdout.split()[0]) > 700


def test_every_truncation_and_every_altered_byte_is_refused():
    for i in range(len(SIGNAL)):
        for bad in SIGNAL[:i], SIGNAL[:i] + bytes([SIGNAL[i] ^ 1 << i % 8]) + SIGNAL[i + 1 :]:
            with pytest.raises(ValueError, match=r"damaged|not an array compressed|Upgrade"):
                decompress(bad)
    with pytest.raises(ValueError, match="there should be"):
        decompress(SIGNAL + b"\0")


def test_a_newer_version_says_to_upgrade():
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        decompress(MAGIC + b"\2" + SIGNAL[5:])


def test_a_small_file_cannot_ask_for_a_huge_array():
    block = compress(np.zeros(4), max_error=0)[-25:]
    head = struct.pack("<4sB3sBBdIQI", MAGIC, 1, b"<f8", 1, 0, 0, 0, 2**30, 2**20)
    head += struct.pack("<II", len(block), zlib.crc32(block)) * 2**10
    blob = head + struct.pack("<I", zlib.crc32(head)) + block * 2**10
    with pytest.raises(ValueError, match="8,589,934,592 bytes, over max_bytes"):
        decompress(blob)
    assert decompress(blob, np.s_[-3:]).tolist() == [0, 0, 0]


def test_the_header_tells_without_numba():
    header = read_header(SIGNAL)
    assert (header.shape, header.dtype, header.max_error, header.rmse) == ((900,), np.int16, 2, None)
    assert header.labels == {"unit": "µV"}
    assert header.summary()["ratio"] == 1800 / len(SIGNAL)
    code = "import sys; from wavefit.codec import read_header; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def int32(n):
    return (n + 2**31) % 2**32 - 2**31


def grade(activity):
    t = (activity >> 3) + 2
    n = t.bit_length() - 2
    return 2 * n + (t >> n & 1)


class PlainReader:
    """The entropy coder, as docs/compressed-format.md has it."""

    def __init__(self, block):
        (count,) = struct.unpack_from("<I", block)
        self.states = list(struct.unpack_from("<2Q", block, 4))
        self.words = list(struct.unpack_from(f"<{count - 4}I", block, 20))[::-1]
        self.rest = block[4 + 4 * count :]
        self.model = [[row[0], row[16:]] for row in fresh_model().reshape(464, 32).tolist()]

    def fields(self, layout):
        values = struct.unpack_from("<" + layout, self.rest)
        self.rest = self.rest[struct.calcsize("<" + layout) :]
        return list(values)

    def advance(self, start, size):
        x = self.states.pop(0)
        x = size * (x >> 16) + (x & 65535) - start
        self.states.append(x << 32 | self.words.pop() if x < 2**31 else x)

    def bits(self, c):
        if c > 16:
            return self.bits(16) << c - 16 | self.bits(c - 16)
        v = (self.states[0] & 65535) >> 16 - c
        if c:
            self.advance(v << 16 - c, 1 << 16 - c)
        return v

    def token(self, context):
        count, sums = self.model[context]
        edges = [0, *(s >> 14 for s in sums)]
        t = sum(edge <= self.states[0] & 65535 for edge in edges) - 1
        self.advance(edges[t], edges[t + 1] - edges[t])
        targets = [(i + 1) * 2**14 + (i >= t) * (2**30 - 2**18) for i in range(16)]
        sums = [s + (target - s >> count.bit_length() - 1) for s, target in zip(sums, targets, strict=True)]
        self.model[context] = [min(count + 1, 512), sums]
        return t

    def number(self, context, s):
        if (t := self.token(context)) == 15:
            c = self.bits(5)
            return 2**c + self.bits(c)
        first, extra = [*range(9), 10, 12, 16, 20, 28, 44], [0] * 8 + [1, 1, 2, 2, 3, 4, 5]
        return (first[t] << s) + self.bits(extra[t] + s)


def read_plainly(reader, plane, holes):
    """A plane's values, one Python integer at a time. Only the tables are taken from ``plane``."""
    (depth, height, width), stencil, m = plane.shape, plane.stencil, plane.stencil.memory
    back = [1, 2, *range(18, 2, -1)][: len(stencil.row_weights)]
    count = len(back) + len(stencil.taps)
    if plane.detail:
        weights = [64 * w for w in reader.fields(f"{count}b")] if reader.fields("B")[0] else [0] * count
    else:
        weights = reader.fields(f"{count - 1}h") if reader.fields("B")[0] else [0] * (count - 1)
        weights.insert(0, 4096 - sum(weights))
    hole_error = reader.fields("I")[0] if holes.any() else 0
    memory = (reader.fields("i") if not plane.detail else [0]) * 18
    values, errors = {}, {}

    def weigh(known, taps, factors, x):
        total = 0
        for (dz, dy, dx), factor in zip(taps.tolist() if above else [], factors, strict=False):
            row = max(z + dz, 0), min(max(y + dy, 0), height - 1)
            total += int(factor) * known[row if row in known else above][min(max(x + dx, 0), width - 1)]
        return total

    for z, y in np.ndindex(depth, height):
        above = (z, y - 1) if y else (z - 1, 0) if z else None
        near, far = weights[: len(back)], weights[len(back) :]
        g, r, row_errors = 256 >> m, 0, []
        if above:
            g = 256 - int(stencil.error_weights.sum()) >> m
            r = (errors[above][0] + errors[above][min(1, width - 1)]) * g << m - 1
            memory += values[above][:1] * 2
        else:
            near[0] += sum(far)
        for chunk in (range(x, min(x + 16, width)) for x in range(0, width, 16)):
            around = {x: weigh(errors, stencil.error_taps, stencil.error_weights, x) for x in chunk}
            level, hollow, run, after = sum(a >> 4 for a in around.values()) + r, holes[z, y, chunk], 0, 0
            if hollow.all():
                memory += [values[above][x] if above else memory[-1] for x in chunk]
                row_errors += [hole_error] * len(chunk)
                r = hole_error * g << m
                continue
            if not hollow.any() and level < 1024:
                t = reader.token(448 + grade(level))
                run, after = len(chunk) if t == 15 else t, 4 * (t < 14)
                memory += memory[-1:] * run
                row_errors += [0] * run
                r >>= 3 * run >> m + 1
            for x in chunk[run:]:
                guess = 2048 + weigh(values, stencil.taps, far, x)
                guess += sum(w * memory[-k] for w, k in zip(near, back, strict=True))
                value, error = memory[-1] + (int32(guess - 4096 * memory[-1]) >> 12), hole_error
                if not holes[z, y, x]:
                    flip, big_g = not guess >> 11 & 1, grade(around[x] + r)
                    lean = (~guess if flip else guess) >> 6 & 31
                    f = reader.number(8 * big_g + (lean >> 3) + after, max(big_g - 24, 0) // 2)
                    value += (f + 1) // 2 * (-1) ** (f + 1 + flip)
                    error, after = min(32 * f + lean, 2**22 - 1), 0
                elif holes[z, y, max(x - 1, 0)]:
                    value = values[above][x] if above else memory[-1]
                memory.append(int32(value))
                row_errors.append(error)
                r += g * error - (r >> m)
        values[z, y], errors[z, y] = memory[-width:], row_errors
        memory[-width - 2 : -width] = values[z, y][:1] * 2
        memory += memory[-1:] * 2
    return np.reshape(list(values.values()), plane.shape)


@pytest.mark.parametrize("shape", [(1, 1, 700), (1, 2, 300), (1, 25, 37), (5, 9, 21), (3, 4, 1)])
@pytest.mark.parametrize(
    ("size", "detail", "holed"), [(2, 0, 0), (99, 0, 1), (9, 1, 0), (2e8, 0, 0), (2e4, 1, 1)]
)
def test_a_decoder_written_from_the_page_agrees(shape, size, detail, holed):
    values = (size * (hills(*shape) + 0.1 * noise(*shape) + 9 * (noise(*shape) > 0.495))).astype(np.int64)
    values, holes = values.astype(np.int32), (noise(*shape).cumsum(2) > 0.4) * holed
    classes = Plane.of(holes)
    Writer().plane(classes)  # which fills its pads
    plane, writer = (
        Plane.of(values, classes.cells.values if holes.any() else NOTHING, detail=detail),
        Writer(),
    )
    writer.plane(plane)
    reader = PlainReader(writer.finish())
    assert np.array_equal(read_plainly(reader, plane, holes)[holes == 0], values[holes == 0])
    assert (reader.states, reader.words, reader.rest) == ([2**31] * 2, [], b"")
