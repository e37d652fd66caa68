"""Time and memory of `oomcast analyze` on 1 and 10 days of samples a second apart.

The peer is a streaming Python script that reads the same file and applies one predict_linear rule. A leak is the
costly case, since then every window has a trend to fit. Each figure is the best of several runs.
"""

import argparse
import collections
import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GIB = 1 << 30
DAY_S = 86_400
LIMIT = 64 * GIB


def write_series(path: Path, days: int, leaks: bool) -> None:
    noise = random.Random(1)
    rate = 50 * GIB / (days * DAY_S) if leaks else 0
    with path.open("w") as file:
        file.write("t_s,used_bytes\n")
        for second in range(days * DAY_S):
            file.write(f"{second},{8 * GIB + int(rate * second) + noise.randrange(1 << 16)}\n")


def be_the_peer(path: Path) -> None:
    """predict_linear(used[30m], 3600) > limit, with running sums."""
    window: collections.deque[tuple[float, float]] = collections.deque()
    sum_t = sum_u = sum_tt = sum_tu = 0.0
    firing = 0
    with path.open() as file:
        for row in csv.DictReader(file):
            t, u = float(row["t_s"]), float(row["used_bytes"])
            window.append((t, u))
            sum_t, sum_u, sum_tt, sum_tu = sum_t + t, sum_u + u, sum_tt + t * t, sum_tu + t * u
            while window[0][0] < t - 1800:
                a, b = window.popleft()
                sum_t, sum_u, sum_tt, sum_tu = sum_t - a, sum_u - b, sum_tt - a * a, sum_tu - a * b
            if spread := len(window) * sum_tt - sum_t * sum_t:
                firing += u + 3600 * (len(window) * sum_tu - sum_t * sum_u) / spread > LIMIT
    print(firing)


def peak_mib(command: list[str]) -> float:
    """The process's own high-water mark. A child's `ru_maxrss` would start from this script's."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = next((int(line.split()[1]) for line in lines if line.startswith("VmHWM:")), peak)
            time.sleep(0.002)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1024


def best_seconds(command: list[str], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oomcast", type=Path, default=Path("build/bin/oomcast"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        be_the_peer(args.peer)
        return

    print(f"{'input':<18}{'oomcast':>20}{'Python, one rule':>22}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "series.csv")
        ours = [str(args.oomcast), "analyze", str(path), "--limit", str(LIMIT), "--json", "-"]
        peer = [sys.executable, __file__, "--peer", str(path)]
        for leaks in (False, True):
            for days in (1, 10):
                write_series(path, days, leaks)
                cells = [f"{best_seconds(each, args.runs):>9.2f} s{peak_mib(each):>6.1f} MiB" for each in (ours, peer)]
                name = f"{24 * days} h, {'leaking' if leaks else 'healthy'}"
                print(f"{name:<17}{' '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
