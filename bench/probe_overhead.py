"""The CPU time of jobs under `oomcast run`, memray, heaptrack and jemalloc's profiler, over that of the jobs alone.

A shared machine changes speed from one second to the next, so the two sides of a pair do the same round of work at the
same time, taking turns on one core. Each side's time is that of all its processes. The watcher works by the clock, so
its share of a core is added to the ratio. It may work harder in its first minute, and while the job's memory still
rises, so those pass first. The interval is for 95%, over separate starts of the pair.

With --instructions, it counts the job's instructions under Valgrind instead, which no noise can move.
"""

import argparse
import contextlib
import os
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from overhead_jobs import JOBS
from process_cpu import cpu_seconds

FIRST_MINUTE_S = 75
TIMEOUT_S = 60
STARTS = 8
STUDENT_T = 2.365  # For STARTS - 1 degrees of freedom.
JEMALLOC = ["env", "LD_PRELOAD=libjemalloc.so.2"]

# By the luck of its layout, one start of PyTorch trims and regrows its heap four times as often as another, which
# moves its time by 15%. These turn that off on both sides. The job gets faster, so they can only raise the ratio.
STEADYING = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 25), "PYTHONHASHSEED": "0"}


class Side:
    """One running job, with whatever is wrapped around it."""

    def __init__(self, command: list[str], folder: Path) -> None:
        env = os.environ | STEADYING | {"OOMCAST_HOME": str(folder)}
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        self.process = psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=null, bufsize=0, env=env, cwd=folder)

    def tree(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def begin_round(self) -> None:
        self.process.stdin.write(b"\n")

    def await_round(self) -> None:
        while select.select([self.process.stdout], [], [], TIMEOUT_S)[0]:
            if (line := self.process.stdout.readline()) == b"done\n":
                return
            if not line:
                raise ChildProcessError("fails")
        raise ChildProcessError("hangs")

    def stop(self) -> None:
        for process in self.tree():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


@contextlib.contextmanager
def pair_of(commands: tuple[list[str], list[str]]) -> Iterator[list[Side]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sides = [Side(command, Path(folder)) for command in commands]
        try:
            one_round(sides)
            yield sides
        finally:
            for side in sides:
                side.stop()


def one_round(sides: list[Side]) -> None:
    for side in sides:
        side.begin_round()
    for side in sides:
        side.await_round()


def ratio_of(sides: list[Side], rounds: int) -> float:
    trees = [side.tree() for side in sides]
    for process in trees[0] + trees[1]:
        for thread in process.threads():
            os.sched_setaffinity(thread.id, {min(os.sched_getaffinity(0))})
    watcher = [process for process in trees[0] if Path(process.exe()).name == "oomcast"]
    groups = [[process for process in trees[0] if process not in watcher], trees[1], watcher]
    before, started = [cpu_seconds(group) for group in groups], time.monotonic()
    for _ in range(rounds):
        one_round(sides)
    wrapped, bare, watching = (cpu_seconds(group) - start for group, start in zip(groups, before, strict=True))
    return wrapped / bare + watching / (time.monotonic() - started)


def timed(commands: tuple[list[str], list[str]], rounds: int, warm_up_s: float) -> str:
    try:
        with contextlib.ExitStack() as stack:
            pairs = [(stack.enter_context(pair_of(commands)), time.monotonic()) for _ in range(STARTS)]
            for sides, _ in pairs:
                for _ in range(rounds if warm_up_s else 0):
                    one_round(sides)
            ratios = []
            for sides, started in pairs:
                time.sleep(max(0.0, started + warm_up_s - time.monotonic()))
                ratios.append(ratio_of(sides, rounds))
    except ChildProcessError as error:
        return str(error)
    return f"{statistics.mean(ratios):.3f}x ± {STUDENT_T * statistics.stdev(ratios) / STARTS**0.5:.3f}"


def instructions(prefix: list[str], job: list[str], rounds: int) -> int:
    """Those of `rounds` rounds after the first, in all of the job's processes."""
    counts = []
    for count in (1, 1 + rounds):
        with tempfile.TemporaryDirectory() as folder:
            valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
            env = os.environ | STEADYING | {"OOMCAST_HOME": folder}
            # Valgrind takes minutes over an epoch of convolutions.
            command = [*prefix, *valgrind, *job, "--short"]
            said = subprocess.run(command, input="\n" * count, env=env, capture_output=True, text=True, check=True)
            counts.append(sum(int(each.replace(",", "")) for each in re.findall(r"I +refs: +([\d,]+)", said.stderr)))
    return counts[1] - counts[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--python", default=sys.executable, help="a Python that has torch and memray")
    parser.add_argument("--rounds", type=int, default=15, help="for each start; the peers do a fifth as many")
    parser.add_argument("--instructions", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--job", action="append", choices=list(JOBS), help="only this one")
    args = parser.parse_args()

    build = args.build.resolve()
    oomcast = [str(build / "bin" / "oomcast"), "run", "--"]
    for name in args.job or JOBS:
        script = [str(Path(__file__).resolve().with_name("overhead_jobs.py")), name, str(build)]
        job = [args.python, *script]
        if args.instructions:
            print(f"{name:<14}{instructions(oomcast, job, 2) / instructions([], job, 2):.3f}x", flush=True)
            continue
        print(f"{name:<14}{'oomcast':<11}{timed((oomcast + job, job), args.rounds, FIRST_MINUTE_S)}", flush=True)
        if args.no_peers or name == "python-burst":
            continue
        memray = [args.python, "-m", "memray", "run", "--native", "--follow-fork", "--quiet", "-o", "memray.bin"]
        peers = {
            "memray": (memray + script, job),
            "heaptrack": (["heaptrack", *job], job),
            # Against jemalloc with its profiler off, since the allocator changes the speed by itself.
            "jemalloc": ([*JEMALLOC, "MALLOC_CONF=prof:true", *job], JEMALLOC + job),
        }
        for peer, commands in peers.items():
            print(f"{name:<14}{peer:<11}{timed(commands, max(1, args.rounds // 5), 0)}", flush=True)


if __name__ == "__main__":
    main()
