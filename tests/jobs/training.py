"""A training loop with steps, phases and two workers: training.py SECONDS PYTHON_KIB NATIVE_KIB [LIBRARY].

Each step keeps so many KiB in a Python list, and leaks so many in the library. Further arguments are ignored.
"""

import ctypes
import os
import sys
import time

import oomcast

MIB = 1 << 20
STEPS_PER_SECOND = 20
seconds, python_kib, native_kib = float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
library = ctypes.CDLL(sys.argv[4]) if native_kib else None
scores = []


def start_worker(size):
    reading, writing = os.pipe()
    started, starting = os.pipe()
    if os.fork() == 0:
        os.close(writing)
        _buffer = b"w" * size
        os.write(starting, b".")
        os.read(reading, 1)
        os._exit(0)
    os.read(started, 1)


def load_batch():
    for _ in range(native_kib // 64):
        library.decode(ctypes.c_size_t(1 << 16), 1)


def train_step():
    load_batch()
    scores.append(b"s" * (python_kib << 10))  # </script><img src=x onerror=alert(1)>


for megabytes in (12, 20):
    start_worker(megabytes * MIB)
weights = b"w" * (48 * MIB)
start = time.monotonic()
step = 0
while step < seconds * STEPS_PER_SECOND:
    step += 1
    with oomcast.phase("train" if step % 60 < 48 else "=validate"):
        train_step()
        time.sleep(max(0, start + step / STEPS_PER_SECOND - time.monotonic()))
    oomcast.step()
