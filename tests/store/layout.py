"""A second reader and writer of the model file, which follow docs/model-format.md and not wavefit.store."""

import json
import zlib


def forge(path, header, payload=b"", compress=False):
    """Write a file with a right checksum."""
    text = json.dumps(header).encode()
    body = text + bytes(-len(text) % 8) + payload
    body = zlib.compress(body) if compress else body
    sizes = [(1, 2), (compress, 2), (len(text), 4), (len(body), 8), (0, 8)]
    data = b"\x89WFM\r\n\x1a\n" + b"".join(int(n).to_bytes(size, "little") for n, size in sizes) + body
    path.write_bytes(data + zlib.crc32(data).to_bytes(4, "little"))


def take_apart(path):
    """The header and the arrays' bytes."""
    data = path.read_bytes()
    body, size = (
        zlib.decompress(data[32:-4]) if data[10] else data[32:-4],
        int.from_bytes(data[12:16], "little"),
    )
    return json.loads(body[:size]), body[size + -size % 8 :]
