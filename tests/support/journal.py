"""Makes a journal's steps older, by the format in docs/undo.md."""

import ctypes
import ctypes.util
import struct

import msgpack

MARK = b"\xc1J"
DAY_MS = 86_400_000


def frame(body):
    digest = ctypes.create_string_buffer(8)
    sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))
    sodium.crypto_shorthash(digest, body, ctypes.c_ulonglong(len(body)), bytes(16))
    return MARK + struct.pack("<I", len(body)) + digest.raw[:4] + body


def age_steps(journal, days):
    """A step's last entry in the catalog counts, so older ones are added."""
    rest, older = (journal / "catalog").read_bytes(), b""
    while rest:
        end = 10 + struct.unpack_from("<I", rest, len(MARK))[0]
        step, rest = msgpack.unpackb(rest[10:end]), rest[end:]
        older += frame(msgpack.packb(step | {at: step[at] - days * DAY_MS for at in ("started", "ended") if step[at]}))
    with open(journal / "catalog", "ab") as catalog:
        catalog.write(older)
