"""What the Python hook costs a job: at its start, at each step, and in the pauses of a census.

The peers are what people use for the same ends: psutil for the memory at each step, and a walk of gc.get_objects(), as
objgraph and Pympler make, for what holds it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OOMCAST = Path(__file__).resolve().parent.parent / "build" / "bin" / "oomcast"

STEPS = """
import time, oomcast, psutil
process = psutil.Process()
def cost(call):
    spent = 0
    for _ in range(500):
        time.sleep(0.01)
        start = time.perf_counter()
        call()
        spent += time.perf_counter() - start
    return spent / 500 * 1e6
oomcast.should_checkpoint(), oomcast.step()
print(f"In each 10 ms step: oomcast.step() {cost(oomcast.step):.0f} us,",
      f"should_checkpoint() {cost(oomcast.should_checkpoint):.0f} us,",
      f"psutil's memory_info() {cost(process.memory_info):.0f} us")
"""

CENSUS = """
import gc, sys, time
{imports}
rows = [{{"id": i, "scores": [i, 0.5]}} for i in range(3_000_000)]
def pause(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000
longest = max(pause(sys._oomcast_census) for _ in range(20))
walk = pause(lambda: max(len(each) for each in gc.get_objects() if type(each) in (list, dict)))
print(f"Longest of 20 censuses, 6 M containers{label}: {{longest:.0f}} ms; gc.get_objects(): {{walk:.0f}} ms")
"""


def start_time(environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], env=environment, check=True)
    return (time.perf_counter() - start) * 1000


def measure_start() -> None:
    """Runs under oomcast, and starts Python with and without the variables that it has set."""
    watched = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    hooked = {name: value for name, value in watched.items() if name != "LD_PRELOAD"}
    bare = {name: value for name, value in hooked.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        # The standard library's bytecode is written there too, and then only the hook's is taken away.
        cached = {"PYTHONPYCACHEPREFIX": folder}
        start_time(hooked | cached)
        for path in Path(folder).rglob("*.pyc"):
            if "oomcast" in path.parts:
                path.unlink()
        ways = {"the hook": hooked, "hook and probe": watched}
        ways["both, with no bytecode"] = watched | cached | {"PYTHONDONTWRITEBYTECODE": "1"}
        added = {name: [start_time(way) - start_time(bare) for _ in range(60)] for name, way in ways.items()}
    print("Added to Python's start:", ", ".join(f"{name} {statistics.median(ms):.1f} ms" for name, ms in added.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="a Python that has torch")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        measure_start()
        return
    jobs = [[sys.executable, __file__, "--inside"], [sys.executable, "-c", STEPS]]
    jobs.append([sys.executable, "-c", CENSUS.format(imports="", label="")])
    if args.python:
        jobs.append([args.python, "-c", CENSUS.format(imports="import torch", label=" and PyTorch")])
    with tempfile.TemporaryDirectory() as home:
        for job in jobs:
            environment = os.environ | {"OOMCAST_HOME": home}
            subprocess.run([OOMCAST, "run", "--", *job], env=environment, stderr=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()
