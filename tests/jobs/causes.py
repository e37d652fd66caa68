"""Leaks amid harmless churn, for the cause that its first argument names, for as many seconds as the second says.

The third is a library built from tests/programs/leaky.cpp. The line to blame has a comment with the function's name.
The file `stop` ends the job early.
"""

import ctypes
import json
import multiprocessing
import os
import queue
import subprocess
import sys
import threading
import time

from pacing import STEPS_PER_SECOND, paced_steps

PIECE = 1 << 20


def steps(share=1.0):
    for step in paced_steps(float(sys.argv[2]) * share):
        json.loads(json.dumps([{"id": n, "score": n / 3, "tags": (n, "tag")} for n in range(500)]))
        yield step


def decode(size=4096, count=256):
    ctypes.CDLL(sys.argv[3]).decode(ctypes.c_size_t(size), count)  # native


def native():
    weights = b"x" * 200 * PIECE
    for _ in steps():
        decode()
    return weights


def bound_to_libc():
    """The library's calls go straight to libc, past any preloaded library."""
    ctypes.CDLL(sys.argv[3], os.RTLD_DEEPBIND)
    native()


def decode_for(share):
    for _ in steps(share):
        decode(count=128)


def forked(method="fork"):
    workers = [multiprocessing.get_context(method).Process(target=decode_for, args=(1,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def spawned():
    forked("spawn")


def native_thread():
    library = ctypes.CDLL(sys.argv[3])
    library.start_decoding()
    list(steps())
    library.stop_decoding()


def killed():
    for _ in steps():
        decode()
    os.kill(os.getpid(), 9)


def two_leaks():
    kept = []
    for _ in steps():
        decode(count=64)
        kept.append(b"x" * (3 * PIECE // 4))  # two_leaks


def in_list():
    rows = []
    for step in steps():
        for n in range(2000):
            rows.append({"step": step, "score": n * 0.5, "rank": n % 100})  # in_list


def in_dict():
    seen = {}
    for step in steps():
        for n in range(3000):
            seen[f"sample {step} {n}"] = {"score": step * 0.5}  # in_dict


class Scores:
    def __init__(self):
        self.rows, self.losses, self.vocabulary = [], [], [str(number) for number in range(1_000_000)]


def in_attribute():
    """Of the three lists, the largest does not grow, and the one that gains most items gains few bytes."""
    scores = Scores()
    for _ in steps():
        scores.rows.extend(bytes(1000) + b"%d" % number for number in range(500))  # in_attribute
        scores.losses.extend([0.5] * 600)


class Node:
    def __init__(self, link):
        self.link = link


def linked():
    head = None
    for _ in steps():
        for _ in range(5000):
            head = Node(head)  # linked
    os._exit(0)


def holes():
    headers = []
    for _ in steps():
        blocks = [bytearray(b"r") * 100_000 for _ in range(10)]
        for block in blocks:
            del block[16:]
        headers += blocks


def processes():
    code = "import sys; table = b'x' * (8 << 20); sys.stdin.read()"
    return [subprocess.Popen([sys.executable, "-Sc", code], stdin=subprocess.PIPE) for step in steps() if step % 8 == 0]


def threads():
    def prefetch(ready):
        while True:
            ready.put(b"x" * (PIECE // 4))  # threads

    for _ in steps():
        threading.Thread(target=prefetch, args=(queue.Queue(3),), daemon=True).start()


def handed_to_threads():
    never = threading.Event()
    for _ in steps():
        batch = b"x" * PIECE  # handed_to_threads
        threading.Thread(target=lambda _: never.wait(), args=(batch,), daemon=True).start()


def beside_idle_threads():
    """One old thread leaks, and others that do nothing keep being started."""
    threading.Thread(target=native, daemon=True).start()
    for step in steps():
        if step % 8 == 0:
            threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
    os._exit(0)


def filling_pool():
    """Workers are started one by one, and each of them leaks."""
    workers = []
    for step in steps():
        if step % 15 == 0:
            share = 1 - step / STEPS_PER_SECOND / float(sys.argv[2])
            workers.append(multiprocessing.get_context("fork").Process(target=decode_for, args=(share,)))
            workers[-1].start()


def bypassing():
    """Maps memory by asking libc itself, out of the sight of any preloaded library."""
    libc = ctypes.CDLL("libc.so.6")
    libc.mmap.restype = ctypes.c_void_p
    for _ in steps():
        ctypes.memset(libc.mmap(None, ctypes.c_size_t(PIECE), 3, 0x22, -1, ctypes.c_long(0)), 1, PIECE)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
