"""Says `ready`, names each signal that it gets, and exits at the end of its input."""

import os
import signal
import sys

for name in sys.argv[1:]:
    signal.signal(signal.Signals[name], lambda number, _: os.write(1, f"got {signal.Signals(number).name}\n".encode()))
os.write(1, f"ready {os.getpid()}\n".encode())
sys.stdin.read()
