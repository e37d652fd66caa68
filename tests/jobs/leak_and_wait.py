"""Leaks `quickly` or `in-steps`, and then obeys a line of input: `free`, `exit STATUS` or `oom VMSTAT`."""

import os
import signal
import sys
import time
from pathlib import Path

import oomcast

kept = []
for _ in range(14 if sys.argv[1] == "in-steps" else 80):
    kept.append(b"x" * ((80 if sys.argv[1] == "in-steps" else 1) << 20))
    time.sleep(0.03)
    if sys.argv[1] == "in-steps":
        oomcast.step()

for line in sys.stdin:
    order, _, argument = line.strip().partition(" ")
    if order == "free":
        kept.clear()
    elif order == "exit":
        sys.exit(int(argument))
    elif order == "oom":
        Path(argument).write_text("oom_kill 1\n")
        os.kill(os.getpid(), signal.SIGKILL)
