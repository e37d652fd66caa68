"""Takes 1 MiB of host memory in each step, in the way that its first argument names.

The second argument is a number of seconds, at 20 steps a second, or `held` for steps that the test starts and ends.
The third is a folder in /dev/shm, for the ways that need one.
"""

import contextlib
import mmap
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pacing import held_steps, paced_steps

PIECE = 1 << 20


def steps():
    return held_steps() if sys.argv[2] == "held" else paced_steps(float(sys.argv[2]))


def heap():
    return [b"x" * PIECE for _ in steps()]  # heap


def nothing():
    weights = b"x" * 50 * PIECE
    return sum(len(weights[:PIECE]) for _ in steps())


def churn():
    return sum(len(b"x" * 2 * PIECE) for _ in steps())


def spawned():
    subprocess.run([sys.executable, __file__, "heap", sys.argv[2]], check=True)


def orphan():
    """The leak is in a daemon, which has left both its parent and its session."""
    done, held = os.pipe()
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            heap()
        os._exit(0)
    os.close(held)
    os.read(done, 1)


def copy_on_write():
    """A worker un-shares its parent's pages. Nothing is allocated, and every RSS is flat."""
    data = bytearray(b"x") * 150 * PIECE
    if os.fork() == 0:
        for step in steps():
            data[step * PIECE : (step + 1) * PIECE] = bytes(PIECE)
        os._exit(0)
    os.wait()


def idle_workers():
    """Workers pile up, but they only share what their parent has."""
    data = b"x" * 100 * PIECE
    end, held = os.pipe()
    for step in steps():
        if step % 20 == 0 and os.fork() == 0:
            os.close(held)
            os._exit(len(os.read(end, 1)))
    return data


def page_cache():
    with tempfile.TemporaryFile(dir="/var/tmp") as file:
        file.truncate(200 * PIECE)
        corpus = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        return sum(corpus[step * PIECE : (step + 1) * PIECE].count(1) for step in steps())


def shm_written():
    for step in steps():
        Path(sys.argv[3], str(step)).write_bytes(bytes(PIECE))


def shm_mapped():
    """Each file is filled through a mapping and closed at once, so only page faults give its maker away."""
    for step in steps():
        with Path(sys.argv[3], str(step)).open("w+b") as file:
            file.truncate(PIECE)
            with mmap.mmap(file.fileno(), PIECE) as view:
                view[::4096] = b"x" * (PIECE // 4096)


def shm_unlinked():
    with contextlib.ExitStack() as files:
        for _ in steps():
            os.posix_fallocate(files.enter_context(tempfile.TemporaryFile(dir=sys.argv[3])).fileno(), 0, PIECE)


def memfd():
    for _ in steps():
        os.posix_fallocate(os.memfd_create("batch"), 0, PIECE)


def shared_anonymous():
    kept = []
    for _ in steps():
        kept.append(mmap.mmap(-1, PIECE))
        kept[-1].write(bytes(PIECE))


globals()[sys.argv[1]]()
