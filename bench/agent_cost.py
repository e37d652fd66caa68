"""What `oomcast agent` costs on a node with 200 jobs of 10 processes each, beside a psutil loop at the same pace.

Every process changes its size between any two samples, which is the worst case for the agent, and one job is replaced
each second. The agent is scraped every 15 s. CPU time is the scheduler's, over all threads, after the first minute.
"""

import argparse
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from process_cpu import cpu_seconds
from services import fetch, started

MIB = 1 << 20
JOBS, PROCESSES, INTERVAL_S, SCRAPE_S, WARM_UP_S = 200, 10, 5, 15, 60


def be_a_job() -> None:
    os.setpgid(0, 0)
    for _ in range(PROCESSES - 1):
        if os.fork() == 0:
            break
    while True:
        for pages in (1, 100, 200):
            with mmap.mmap(-1, pages * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as block:
                block[:: mmap.PAGESIZE] = b"x" * pages
                time.sleep(INTERVAL_S)


def be_the_node() -> None:
    def start() -> int:
        if pid := os.fork():
            return pid
        be_a_job()
        return 0

    jobs = [start() for _ in range(JOBS)]
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print(flush=True)
    while not signal.sigtimedwait([signal.SIGTERM], 1):
        os.killpg(jobs.pop(0), signal.SIGKILL)
        jobs.append(start())
    for job in jobs:
        os.killpg(job, signal.SIGKILL)


def be_the_peer() -> None:
    """It only reads each process's parent and size."""
    while True:
        start = time.monotonic()
        for _ in psutil.process_iter(["ppid", "memory_info"]):
            pass
        time.sleep(max(0.0, start + INTERVAL_S - time.monotonic()))


def scrape_for(url: str, seconds: float) -> str:
    text = ""
    for _ in range(round(seconds / SCRAPE_S)):
        time.sleep(SCRAPE_S)
        text = fetch(url)
    return text


def measure(oomcast: str, seconds: float, node: int, folder: Path) -> None:
    (folder / "config.toml").write_text('[agent]\nmin_size = "8MiB"\n')
    command = [oomcast, "agent", "--listen", "0", "--under", str(node), "--config", str(folder / "config.toml")]
    with (
        started(command, env={"OOMCAST_HOME": str(folder)}, stderr=subprocess.PIPE) as agent,
        started([sys.executable, __file__, "--be", "peer"]) as peer,
    ):
        assert agent.stderr is not None
        url = agent.stderr.readline().split()[-1]
        watchers = {"oomcast agent": psutil.Process(agent.pid), "psutil": psutil.Process(peer.pid)}
        scrape_for(url, WARM_UP_S)
        before = {name: cpu_seconds([process]) for name, process in watchers.items()}
        start = time.monotonic()
        text = scrape_for(url, seconds)
        print(*(line for line in text.splitlines() if line.startswith("oomcast_agent")), sep="\n")
        print(f"A scrape: {text.count('{')} series, {len(text):,} bytes")
        print("| Watcher | Of a core | Resident |\n|---|---|---|")
        for name, process in watchers.items():
            share = (cpu_seconds([process]) - before[name]) / (time.monotonic() - start)
            print(f"| {name} | {share:.2%} | {process.memory_info().rss / MIB:.1f} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oomcast", default="build/bin/oomcast")
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--be", choices=["node", "peer"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.be:
        {"node": be_the_node, "peer": be_the_peer}[arguments.be]()
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        started([sys.executable, __file__, "--be", "node"], stdout=subprocess.PIPE) as node,
    ):
        assert node.stdout is not None
        node.stdout.readline()
        measure(arguments.oomcast, arguments.seconds, node.pid, Path(folder))


if __name__ == "__main__":
    main()
