"""Leaks 10 MiB a second, up to 300 MiB, in the library that its argument names."""

import ctypes
import sys
import time

library = ctypes.CDLL(sys.argv[1])
start, leaked = time.monotonic(), 0
while time.monotonic() - start < 120:
    while leaked < min(10 * (time.monotonic() - start), 300) * 16:
        library.decode(ctypes.c_size_t(1 << 16), 1)
        leaked += 1
    time.sleep(0.01)
