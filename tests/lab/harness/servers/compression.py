"""Undoes a request's Content-Encoding. A body that was cut off gives as much as can be had."""

import zlib
from collections.abc import Callable

import brotli
import zstandard

LIMIT = 64 << 20  # bytes that are unpacked from one body
STEP = 64  # bytes that are fed at once, so that a bomb cannot go far past the limit


def decompressor(coding: str, data: bytes) -> Callable[[bytes], bytes] | None:
    if coding in ("gzip", "x-gzip"):
        return zlib.decompressobj(31).decompress
    if coding == "deflate":
        # Some clients leave out the zlib header, and servers accept that.
        has_header = int.from_bytes(data[:2], "big") % 31 == 0 and data[0] & 15 == 8
        return zlib.decompressobj(15 if has_header else -15).decompress
    if coding == "br":
        return brotli.Decompressor().process
    if coding == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress
    return None


def undo(coding: str, data: bytes) -> bytes:
    """Returns the data as it is, if it is not what the coding says."""
    feed = decompressor(coding, data) if data else None
    if not feed:
        return data
    out = bytearray()
    for start in range(0, len(data), STEP):
        try:
            out += feed(data[start:start + STEP])
        except (zlib.error, brotli.error, zstandard.ZstdError):
            return bytes(out) + data
        if len(out) > LIMIT:
            break
    return bytes(out) or data


def unpack(content_encoding: str, body: bytes) -> bytes:
    for coding in reversed(content_encoding.lower().split(",")):
        body = undo(coding.strip(), body)
    return body
