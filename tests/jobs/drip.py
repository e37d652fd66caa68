"""Holds 32 MiB, and leaks as many MiB a second as its argument says, up to 200 MiB. Then it waits."""

import sys
import time

MIB = 1 << 20
held = [b"x" * (32 * MIB)]
rate, start = float(sys.argv[1]), time.monotonic()
while time.monotonic() - start < 300:
    while len(held) < min(rate * (time.monotonic() - start), 200) * 8:
        held.append(b"x" * (MIB // 8))
    time.sleep(0.01)
