"""Training loops that take a gigabyte within seconds, for recordings. The argument names one."""

import signal
import sys

from pacing import paced_steps

import oomcast

kept = []


def take(mib):
    kept.append(b"x" * (mib << 20))


def leak(total=None):
    signal.signal(signal.SIGUSR1, lambda *_: None)
    for _ in paced_steps(1.75, per_second=8):
        take(80)
        oomcast.step(total=total)
        oomcast.should_checkpoint()


def leak_that_ends_soon():
    leak(total=20)


def leak_past_its_total():
    """Each epoch of three steps gives its own last step as the total."""
    for step in paced_steps(1.5, per_second=8):
        take(80)
        oomcast.step(step + 1, total=step // 3 * 3 + 3)


def load():
    """Takes 600 MiB, which gets a critical alert. The handler comes only afterwards."""
    for _ in paced_steps(3):
        take(10)
    signal.signal(signal.SIGUSR1, lambda *_: None)


def load_then_train():
    load()
    for step in paced_steps(3):
        take(100 if step == 1 else 0)
        oomcast.should_checkpoint()


def load_then_leak():
    load()
    for _ in paced_steps(3):
        take(10)
        oomcast.should_checkpoint()


globals()[sys.argv[1]]()
