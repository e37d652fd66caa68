"""Waits for `go`, and leaks 50 MiB a second until it is rescued or stopped. It has a forked worker.

Arguments: when to install a handler for SIGUSR1 (`early`, `late` or `never`), and `steps` to count steps.
A late handler comes when the file `handle` appears. The handler creates the file `rescued`, and so may a program.
"""

import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

from pacing import LONGEST_WAIT, is_stopped, wait_for_test

import oomcast

# If the test never stops the job, the leak ends after this many steps.
MOST_STEPS = 2000


def save(*_):
    os.write(1, f"saved {multiprocessing.current_process().name}\n".encode())
    Path("rescued").touch()


if sys.argv[1] == "early":
    signal.signal(signal.SIGUSR1, save)
multiprocessing.get_context("fork").Process(target=time.sleep, args=[LONGEST_WAIT], name="worker", daemon=True).start()
wait_for_test("go")

kept = []
while len(kept) < MOST_STEPS and not is_stopped() and not Path("rescued").exists():
    kept.append(b"x" * (1 << 20))
    time.sleep(0.02)
    if "steps" in sys.argv:
        oomcast.step()
    if sys.argv[1] == "late" and Path("handle").exists():
        signal.signal(signal.SIGUSR1, save)
wait_for_test("stop")
