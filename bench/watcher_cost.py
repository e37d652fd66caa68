"""What watching costs on a job of 16 processes and 8 GiB, beside a psutil loop that reads the same numbers.

Both watch the same job at the same time. The first 75 s, in which oomcast may work harder, are reported apart.
CPU time is the scheduler's, over all threads. Memory is summed over all of a watcher's processes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from process_cpu import cpu_seconds

MIB = 1 << 20
WORKERS, PARENT_MIB, WORKER_MIB = 15, 512, 512
WARM_UP_S = 75


def be_the_job() -> None:
    """A parent and forked workers, each with memory of its own, until standard input ends."""
    held = [b"p" * (PARENT_MIB * MIB)]
    for _ in range(WORKERS):
        if os.fork() == 0:
            held.append(b"w" * (WORKER_MIB * MIB))
            break
    os.write(1, b".")
    sys.stdin.read()


def be_the_peer(root: int, with_pss: bool) -> None:
    """Once a second: the tree, each process's memory, threads and descriptors, the machine's memory and /dev/shm."""
    job = psutil.Process(root)
    while True:
        start = time.monotonic()
        for process in [job, *job.children(recursive=True)]:
            with process.oneshot():
                (process.memory_full_info if with_pss else process.memory_info)()
                process.num_threads()
                process.num_fds()
        psutil.virtual_memory()
        psutil.disk_usage("/dev/shm")
        time.sleep(max(0.0, start + 1 - time.monotonic()))


def core_shares(watchers: dict[str, list[psutil.Process]], seconds: float) -> dict[str, float]:
    before = {name: cpu_seconds(processes) for name, processes in watchers.items()}
    time.sleep(seconds)
    return {name: (cpu_seconds(processes) - before[name]) / seconds for name, processes in watchers.items()}


def compare(oomcast: Path, seconds: float, home: str) -> None:
    myself = [sys.executable, __file__]
    command = [str(oomcast), "run", "--", *myself, "--role", "job"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"OOMCAST_HOME": home}
    ) as run:
        assert run.stdout is not None
        run.stdout.read(1 + WORKERS)
        supervisor = psutil.Process(run.pid)
        (job,) = [
            child for child in supervisor.children() if "--role" in child.cmdline() and child.exe() != supervisor.exe()
        ]
        ours = [
            supervisor,
            *(child for child in supervisor.children(recursive=True) if child.exe() == supervisor.exe()),
        ]
        peers = {
            name: psutil.Popen([*myself, "--role", role, "--root", str(job.pid)])
            for name, role in (("psutil, same numbers", "pss"), ("psutil, RSS only", "rss"))
        }
        watchers: dict[str, list[psutil.Process]] = {"oomcast": ours} | {name: [peer] for name, peer in peers.items()}
        try:
            early = core_shares(watchers, WARM_UP_S)
            steady = core_shares(watchers, seconds)
            print(f"{'watcher':<22}{'first 75 s':>12}{'steady':>10}{'PSS':>12}{'summed RSS':>12}")
            for name, processes in watchers.items():
                memory = [process.memory_full_info() for process in processes]
                pss, rss = sum(each.pss for each in memory) / MIB, sum(each.rss for each in memory) / MIB
                print(f"{name:<22}{early[name]:>12.2%}{steady[name]:>10.2%}{pss:>8.1f} MiB{rss:>8.1f} MiB", flush=True)
        finally:
            for peer in peers.values():
                peer.kill()
                peer.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oomcast", type=Path, default=Path("build/bin/oomcast"))
    parser.add_argument("--seconds", type=float, default=120, help="how long the steady state is measured")
    parser.add_argument("--role", choices=["job", "pss", "rss"], help=argparse.SUPPRESS)
    parser.add_argument("--root", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.role == "job":
        be_the_job()
    elif args.role:
        be_the_peer(args.root, with_pss=args.role == "pss")
    else:
        with tempfile.TemporaryDirectory() as home:
            compare(args.oomcast, args.seconds, home)


if __name__ == "__main__":
    main()
