"""Writes perf.data files, and reads perf's tables."""
import re
import struct
import subprocess

IP, TID, TIME, PERIOD, BRANCH_STACK = (1 << bit for bit in (0, 1, 2, 8, 11))
BRANCH_ANY = 1 << 3
MISPREDICTED, PREDICTED, IN_TX, ABORT = 1, 2, 4, 8
KERNEL, USER = 1, 2


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text):
    raw = text if isinstance(text, bytes) else str(text).encode()
    return raw + bytes(8 - len(raw) % 8)


def _trailer(pid, time):
    return struct.pack("<IIQ", pid, pid, time)


def comm(pid, name, time=0, is_exec=False):
    return record(3, struct.pack("<II", pid, pid) + padded(name) + _trailer(pid, time), USER | is_exec << 13)


def fork(pid, parent, time):
    return record(7, struct.pack("<4IQ", pid, parent, pid, parent, time) + _trailer(pid, time))


def mmap(pid, start, length, path, time=0, offset=0, inode=0):
    fields = struct.pack("<II3QII2QII", pid, pid, start, length, offset, 0, 0, inode, 0, 5, 2)
    return record(10, fields + padded(path) + _trailer(pid, time), USER)


def lost(count, time):
    return record(2, struct.pack("<QQ", 0, count) + _trailer(0, time))


def sample(pid, address, time, period=1, branches=None, level=USER):
    """BRANCHES, newest first, are (source, target, cycles, flags)."""
    body = struct.pack("<QIIQQ", address, pid, pid, time, period)
    if branches is not None:
        body += struct.pack("<Q", len(branches))
        body += b"".join(struct.pack("<3Q", source, target, cycles << 4 | flags)
                         for source, target, cycles, flags in branches)
    return record(9, body, level)


ROUND = record(68)
ZSTD_HEADER = b"\x28\xb5\x2f\xfd\x00\x38"


def zstd_block(data, repeat=None):
    """A stored block or, with REPEAT, one byte so many times."""
    return struct.pack("<I", repeat << 3 | 2 if repeat else len(data) << 3)[:3] + data


def compressed(records, piece):
    """One zstd stream in records of both kinds, cut after every PIECE bytes whatever they hold."""
    data = b"".join(records)
    payloads = [zstd_block(data[at:at + piece]) for at in range(0, len(data), piece)]
    payloads[0] = ZSTD_HEADER + payloads[0]
    return [record(83, struct.pack("<Q", len(payload)) + payload + bytes(3)) if number % 2 else record(81, payload)
            for number, payload in enumerate(payloads)]


def attribute(branches=False, size=128, kind=0, config=0):
    sample_type = IP | TID | TIME | PERIOD | (BRANCH_STACK if branches else 0)
    fields = struct.pack("<II5Q24xQ", kind, size, config, 1000, sample_type, 0, 1 << 18, BRANCH_ANY * branches)
    return fields.ljust(size, b"\0")[:size]


def file_mode(records, branches=False, **options):
    attr = attribute(branches, **options) + bytes(16)
    data = b"".join(records)
    start = 104 + len(attr)
    header = b"PERFILE2" + struct.pack("<9Q24x", 104, len(attr), 104, len(attr), start, len(data), 0, 0, branches << 15)
    return header + attr + data + struct.pack("<QQ", start + len(data) + 16, 0) * branches


def pipe_mode(records, **options):
    return b"PERFILE2" + struct.pack("<Q", 16) + record(64, attribute(**options)) + b"".join(records)


def functions(program):
    """The address of each of a program's functions, according to nm."""
    lines = subprocess.run(["nm", "--defined-only", program], check=True, capture_output=True, text=True).stdout
    return {name: int(address, 16) for address, kind, name in map(str.split, lines.splitlines()) if kind in "tT"}


def table_rows(text):
    """A table's rows as lists of their cells that are not blank."""
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines() if line.strip() and line[0] != "#"]
