"""Leaks `quickly` or `in-steps` until the alert is critical. Then it obeys a line: `exit STATUS` or `oom VMSTAT`."""

import os
import signal
import sys
import time
from pathlib import Path

import oomcast

in_steps = sys.argv[1] == "in-steps"
size, pause, most = (80 << 20, 0.03, 20) if in_steps else (1 << 19, 0.01, 1000)
kept = []
while len(kept) < most and not oomcast.should_checkpoint():
    kept.append(b"x" * size)
    time.sleep(pause)
    if in_steps:
        oomcast.step()

for line in sys.stdin:
    command, _, argument = line.strip().partition(" ")
    if command == "exit":
        sys.exit(int(argument))
    elif command == "oom":
        Path(argument).write_text("oom_kill 1\n")
        os.kill(os.getpid(), signal.SIGKILL)
