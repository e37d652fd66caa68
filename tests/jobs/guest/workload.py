"""`leak BYTES_PER_S` or `cache FILE BYTES`, until it is killed. Both go by the clock, however slow the emulation."""

import itertools
import os
import sys
import time

MODEL_BYTES = 32 << 20
LEAK_PIECE = 256 << 10
FILE_PIECE = 2 << 20
FILE_BYTES_PER_S = 8 << 20


def ticks(per_second):
    start = time.monotonic()
    for tick in itertools.count():
        time.sleep(max(0, start + tick / per_second - time.monotonic()))
        yield tick


def leak(bytes_per_s):
    kept = [b"x" * MODEL_BYTES]
    for _ in ticks(bytes_per_s / LEAK_PIECE):
        kept.append(b"x" * LEAK_PIECE)


def cache(path, size):
    """Writes a data set, and then reads it epoch after epoch."""
    piece = bytearray(b"x" * FILE_PIECE)
    pieces = size // FILE_PIECE
    file = os.open(path, os.O_RDWR | os.O_CREAT)
    for tick in ticks(FILE_BYTES_PER_S / FILE_PIECE):
        if tick < pieces:
            os.write(file, piece)
            os.fdatasync(file)
        else:
            os.preadv(file, [piece], tick % pieces * FILE_PIECE)


if sys.argv[1] == "leak":
    leak(int(sys.argv[2]))
else:
    cache(sys.argv[2], int(sys.argv[3]))
