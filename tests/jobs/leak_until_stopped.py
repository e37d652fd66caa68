"""Leaks 20 MiB a second until a file named `stop` appears in its folder. Its argument says what else it does."""

import os
import sys
import time

# If the test never stops the job, it ends after this many steps, and the test fails.
MOST_STEPS = 1500


def leak(after_step=lambda step: None):
    kept = []
    for step in range(MOST_STEPS):
        kept.append(b"x" * (1 << 19))
        after_step(step)
        time.sleep(0.025)
        if os.access("stop", os.F_OK):
            break
    return kept


def with_progress_bar():
    import tqdm

    with tqdm.tqdm(total=MOST_STEPS, desc="epoch") as bar:
        kept = leak(lambda _: bar.update())
        bar.update(MOST_STEPS - bar.n)
    return kept


def with_corrupt_tables():
    """Overwrites the probe's tables with different garbage at each step."""
    import ctypes
    import random
    from pathlib import Path

    (line,) = [line for line in Path("/proc/self/maps").read_text().splitlines() if "memfd:oomcast" in line]
    first, end = (int(address, 16) for address in line.split()[0].split("-"))
    garbage = random.Random(0).randbytes(end - first)
    return leak(lambda step: step > 4 and ctypes.memmove(first, garbage[step:], len(garbage) - step))


def beside_300_processes():
    """The leak is in a forked child, which starts after a line of input."""
    waiting, _held = os.pipe()
    for _ in range(300):
        os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=[(os.POSIX_SPAWN_DUP2, waiting, 0)])
    input()
    if os.fork() == 0:
        _kept = leak()
        os._exit(0)
    os.wait()


def with_full_standard_error():
    """Prints `sampled` once the watcher has seen 8 MiB more than when it raised its alert."""
    import oomcast

    os.set_blocking(2, False)
    os.write(2, bytes(1 << 20))
    os.set_blocking(2, True)
    used_since_alert = []

    def check(_):
        if (status := oomcast.status()).level:
            used_since_alert.append(status.used_bytes)
            if status.used_bytes > used_since_alert[0] + (8 << 20):
                print("sampled", flush=True)
                sys.exit()

    return leak(check)


result = globals()[sys.argv[1]]()
