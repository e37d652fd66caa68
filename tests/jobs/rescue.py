"""Leaks 80 MiB in each step. Arguments: what to do on SIGUSR1 (`save` or `nothing`), and `steps` to count them."""

import multiprocessing
import os
import signal
import sys
import time

import oomcast

if sys.argv[1] == "save":
    signal.signal(signal.SIGUSR1, lambda *_: os.write(1, f"saved {multiprocessing.current_process().name}\n".encode()))
worker = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60], name="worker", daemon=True)
worker.start()

kept = []
for _ in range(14 if "steps" in sys.argv else 100):
    kept.append(b"x" * ((80 if "steps" in sys.argv else 4) << 20))
    time.sleep(0.03)
    if "steps" in sys.argv:
        oomcast.step(total=20 if "ends-soon" in sys.argv else None)
        if oomcast.should_checkpoint():
            print("asked", flush=True)
