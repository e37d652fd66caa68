"""What the Python hook costs a job: at each step, and in the pauses of a census.

The peers are what people use for the same ends: psutil for the memory at each step, and a walk of gc.get_objects(), as
objgraph and Pympler make, for what holds it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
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
# The probe passes the census its readers, which it does once there is a leak to explain.
take_census, take_survey, readers, leaked = sys._oomcast_census, sys._oomcast_survey, [], []
sys._oomcast_census = sys._oomcast_survey = lambda *given: readers.extend(given)
while not readers:
    leaked.append(b"x" * 500_000)
    time.sleep(0.05)
rows = [{{"id": i, "scores": [i, 0.5]}} for i in range(3_000_000)]
def pause(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000
longest = max(pause(lambda: take_census(*readers[:3])) for _ in range(20))
survey = max(pause(lambda: take_survey(*readers[:3])) for _ in range(20))
walk = pause(lambda: max(len(each) for each in gc.get_objects() if type(each) in (list, dict)))
print(f"Longest of 20 censuses, 6 M containers{label}: {{longest:.0f}} ms;",
      f"of 20 surveys: {{survey:.0f}} ms; gc.get_objects(): {{walk:.0f}} ms")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="a Python that has torch")
    args = parser.parse_args()
    jobs = [[sys.executable, "-c", STEPS]]
    jobs.append([sys.executable, "-c", CENSUS.format(imports="", label="")])
    if args.python:
        jobs.append([args.python, "-c", CENSUS.format(imports="import torch", label=" and PyTorch")])
    with tempfile.TemporaryDirectory() as home:
        for job in jobs:
            environment = os.environ | {"OOMCAST_HOME": home}
            subprocess.run([OOMCAST, "run", "--", *job], env=environment, stderr=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()
