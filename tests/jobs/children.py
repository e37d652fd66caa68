"""Starts a child in each of Python's ways. Every process prints what it can see of its start."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path


def describe():
    raw = Path("/proc/self/environ").read_bytes().split(b"\0")
    print(*(f"{name}={value}" for name, value in os.environ.items()), sep="\n")
    print(*(entry.decode() for entry in raw), sep="\n")
    print(sys.path, getattr(sys.modules.get("sitecustomize"), "__file__", None), flush=True)


def main():
    describe()
    child = [sys.executable, __file__, "child"]
    subprocess.run(child, check=True)
    subprocess.run(child, check=True, close_fds=False)
    subprocess.run(child, check=True, env={})
    subprocess.run(child, check=True, env={"PYTHONPATH": "", "LD_PRELOAD": ""})
    subprocess.run(" ".join(child), check=True, shell=True)
    os.system(" ".join(child))
    os.waitpid(os.posix_spawn(child[0], child, os.environ), 0)
    for method in multiprocessing.get_all_start_methods():
        worker = multiprocessing.get_context(method).Process(target=describe)
        worker.start()
        worker.join()
    sys.exit(7)


if __name__ == "__main__":
    describe() if sys.argv[1:] else main()
