"""How a job keeps its pace, and how it waits for its test. The two signal each other with files in the job's folder."""

import itertools
import os
import time
from pathlib import Path

STEPS_PER_SECOND = 20
HELD_STEPS = 40
# A job whose test has gone ends by itself after this many seconds.
LONGEST_WAIT = 120
# scripts/make-recordings rejects a run in which a step began more than this many seconds late.
LONGEST_DELAY = 0.1


def is_stopped():
    return os.access("stop", os.F_OK)


def wait_for_test(name):
    """Tells the test that this process waits, and returns when the test has created the file `name`."""
    Path(f"waiting-for-{name}-{os.getpid()}").touch()
    deadline = time.monotonic() + LONGEST_WAIT
    while not os.access(name, os.F_OK):
        if time.monotonic() > deadline:
            os._exit(1)
        time.sleep(0.01)


def paced_steps(seconds, per_second=STEPS_PER_SECOND):
    """Yields step numbers at a steady pace, for that long or until the file `stop` appears.

    The loop has no length that oomcast could read, so it judges the job by its curve.
    """
    start = time.monotonic()
    for step in itertools.takewhile(lambda each: each < int(per_second * seconds), itertools.count()):
        early = start + step / per_second - time.monotonic()
        if early < -LONGEST_DELAY:
            Path("late").touch()
        time.sleep(max(0, early))
        if is_stopped():
            return
        yield step


def held_steps():
    """Waits for `go`, yields a fixed number of steps at once, and waits for `stop`."""
    wait_for_test("go")
    yield from range(HELD_STEPS)
    wait_for_test("stop")
