"""Leaks amid harmless churn, for the cause that its first argument names, for as long as the second says.

The third is a library built from tests/programs/leaky.cpp. The line to blame has a comment with the function's name.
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

PIECE = 1 << 20


def steps(share=1.0):
    start = time.monotonic()
    for step in range(int(20 * float(sys.argv[2]) * share)):
        time.sleep(max(0, start + step / 20 - time.monotonic()))
        json.loads(json.dumps([{"id": n, "score": n / 3, "tags": (n, "tag")} for n in range(500)]))
        yield step


def decode(size=4096, count=256):
    ctypes.CDLL(sys.argv[3]).decode(ctypes.c_size_t(size), count)  # native


def native():
    weights = b"x" * 200 * PIECE
    for _ in steps():
        decode()
    return weights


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
            share = 1 - step / 20 / float(sys.argv[2])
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
