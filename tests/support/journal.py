"""Makes a journal's steps older, by the format in journal/store/store.h."""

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


def frames(path):
    """Each frame's start, end and unpacked body."""
    data, start = path.read_bytes(), 0
    while start < len(data):
        end = start + 10 + struct.unpack_from("<I", data, start + len(MARK))[0]
        yield start, end, msgpack.unpackb(data[start + 10 : end]) if end > start + 10 else None
        start = end


def to_format_1(journal):
    """As the first release stored it: a shorter head, logs with records alone, and entries with no lengths."""
    head = (journal / "head").read_bytes()
    (journal / "head").write_bytes(head[:8] + struct.pack("q", 1) + head[16:88])
    for log in journal.glob("steps/*.log"):
        data = log.read_bytes()
        log.write_bytes(b"".join(data[start:end] for start, end, body in frames(log) if isinstance(body, list)))
    entries = [{k: v for k, v in step.items() if not k.startswith("log_")} for *_, step in frames(journal / "catalog")]
    (journal / "catalog").write_bytes(b"".join(frame(msgpack.packb(step)) for step in entries))
