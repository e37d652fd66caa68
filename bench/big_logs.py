"""Time and memory of `oomcast analyze` and `oomcast explain` on logs of 1 GB.

The peers only read: Python's own parser for the format, keeping nothing, and for the job's log grep with ten phrases.
Each runs once, with the file in the page cache.
"""

import argparse
import collections
import csv
import itertools
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from pydoc_data.topics import topics

from analyze_speed import peak_mib

START = 1_767_225_600
NOISE = random.Random(1)
PHRASES = "out of memory|Killed|Traceback|NCCL WARN|Xid|loss:? nan|cannot open|mismatch|cuDNN error|Too many open"


def smi_query() -> Iterator[str]:
    yield "timestamp, index, name, temperature.gpu, utilization.gpu [%], memory.used [MiB], memory.total [MiB]\n"
    for second in itertools.count(START):
        stamp = time.strftime("%Y/%m/%d %T", time.gmtime(second))
        for gpu in range(8):
            used = 60_000 + NOISE.randrange(200)
            yield f"{stamp}.{gpu:03}, {gpu}, NVIDIA A100-SXM4-80GB, 61, 97 %, {used} MiB, 81920 MiB\n"


def smi_tables() -> Iterator[str]:
    rule = "+" + "-" * 77 + "+\n"
    for second in itertools.count(START):
        yield f"{time.asctime(time.gmtime(second))}\n{rule}| NVIDIA-SMI 550.54.14{'':56}|\n"
        yield "| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |\n"
        for gpu in range(8):
            yield f"|   {gpu}  NVIDIA A100-SXM...  On   | 00000000:0{gpu}:00.0 Off |                    0 |\n"
            used = 60_000 + NOISE.randrange(200)
            yield f"| N/A   61C    P0   270W / 400W |  {used}MiB / 81920MiB |     97%      Default |\n"
            yield rule


def wandb_events() -> Iterator[str]:
    for second in itertools.count(START, 15):
        record: dict[str, float] = {"system.proc.memory.rssMB": 9000 + NOISE.random(), "_timestamp": second}
        for gpu in range(8):
            figures = {"gpu": 97, "memory": 45, "memoryAllocated": 75, "temp": 61, "powerWatts": 270.5}
            figures["memoryAllocatedBytes"] = (60_000 + NOISE.randrange(200)) << 20
            record |= {f"system.gpu.{gpu}.{name}": value for name, value in figures.items()}
        yield json.dumps(record) + "\n"


def plain_series() -> Iterator[str]:
    yield "t_s,used_bytes\n"
    for tick in itertools.count():
        yield f"{tick / 10},{(8 << 30) + NOISE.getrandbits(16)}\n"


def job_log() -> Iterator[str]:
    for step in itertools.count():
        yield f"[rank{step % 8}]: 2026-01-01 10:00:00 INFO step {step} loss {NOISE.random():.4f} lr 3e-4\n"
        yield f"\r\x1b[32mtrain\x1b[0m: {step % 100:3}%|█████     | {step}/9000 [08:21<13:10, 2.40it/s]"
        if step % 1000 == 0:
            yield "WARNING: CUDA out of memory. Tried to allocate 2.00 GiB; skipping this batch\n"


def job_prose() -> Iterator[str]:
    """A language model's samples, in which no line is like another."""
    words = " ".join(topics.values()).split()
    for step in itertools.count():
        yield f"step {step} completion: {' '.join(NOISE.choices(words, k=30))}\n"


LOGS: dict[str, Callable[[], Iterator[str]]] = {
    each.__name__: each for each in (smi_query, smi_tables, wandb_events, plain_series, job_log, job_prose)
}


def write_log(path: Path, pieces: Iterator[str], size: int) -> None:
    with path.open("w") as file:
        while file.tell() < size:
            file.write("".join(itertools.islice(pieces, 10_000)))


def be_the_peer(path: Path) -> None:
    with path.open() as file:
        rows: Iterator[object] = map(json.loads, file) if path.name == "wandb_events" else csv.reader(file)
        collections.deque(rows, maxlen=0)


def measured(command: list[str]) -> str:
    start = time.perf_counter()
    peak = peak_mib(command)
    return f"{time.perf_counter() - start:>8.1f} s{peak:>6.1f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=list(LOGS), help=", ".join(LOGS))
    parser.add_argument("--oomcast", default="build/bin/oomcast")
    parser.add_argument("--bytes", type=float, default=1e9)
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        be_the_peer(args.peer)
        return

    print(f"{'log':<14}{'oomcast':>20}{'peer':>20}")
    for name in args.logs:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            write_log(path, LOGS[name](), int(args.bytes))
            if name.startswith("job_"):
                ours = [args.oomcast, "explain", str(path)]
                # With its output discarded, grep would stop at the first match.
                peer = ["sh", "-c", 'exec grep -ciE "$0" "$1" >"$1.count"', PHRASES, str(path)]
            else:
                ours = [args.oomcast, "analyze", str(path), *(["--limit", "64GiB"] if name == "plain_series" else [])]
                peer = [sys.executable, __file__, "--peer", str(path)]
            print(f"{name:<14}{measured(ours)}{measured(peer)}", flush=True)


if __name__ == "__main__":
    main()
