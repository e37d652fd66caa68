"""Leaks until the alert is critical. Then it obeys a line: `exit STATUS` or `oom VMSTAT`.

It leaks `quickly`, `slowly` or `in-steps`. Reading the probe may take only a small share of the time, so a leak needs a
second or two to have its line named, which `quickly` does not give it.
"""

import os
import signal
import sys
import time
from pathlib import Path

import oomcast

in_steps = sys.argv[1] == "in-steps"
PACES = {"quickly": (1 << 19, 0.01, 1000), "slowly": (1 << 19, 0.08, 1000), "in-steps": (80 << 20, 0.12, 20)}
size, pause, most = PACES[sys.argv[1]]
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
