"""What oomcast adds to the start of each child process of a job.

The same job runs alone, with an empty library preloaded, which is the least that any such tool can cost, and under
oomcast. The jobs take turns, so that the machine's changes of speed fall on all of them.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

OOMCAST = Path(__file__).resolve().parent.parent / "build" / "bin" / "oomcast"
ROUNDS = 40

WAYS = {
    "subprocess.run, true": "subprocess.run(['true'])",
    "os.system, true": "os.system('/bin/true')",
    "A shell that runs true 10 times, for each": "subprocess.run(['sh', '-c', '/bin/true;' * 10]) and 10",
    "subprocess.run, Python": "subprocess.run([sys.executable, '-c', ''])",
}

# For each line that it reads, the job prints the least time that this took in five tries, in ms for each child.
JOB = """
import os, subprocess, sys, time
for line in sys.stdin:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        result = eval(line)
        times.append((time.perf_counter() - start) / (10 if result == 10 else 1))
    print(min(times) * 1000, flush=True)
"""


def time_in(job: subprocess.Popen[str], code: str) -> float:
    assert job.stdin
    assert job.stdout
    print(code, file=job.stdin, flush=True)
    return float(job.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", metavar="OOMCAST", help="another build to time beside this one")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        empty = f"{folder}/empty.so"
        subprocess.run(["cc", "-shared", "-x", "c", os.devnull, "-o", empty], check=True)
        prefixes = {"alone": [], "an empty library": ["env", f"LD_PRELOAD={empty}"], "oomcast": [str(OOMCAST), "run"]}
        if args.earlier:
            prefixes["the earlier build"] = [args.earlier, "run"]
        environment = os.environ | {"OOMCAST_HOME": folder, "PYTHONDONTWRITEBYTECODE": ""}
        jobs = {
            name: stack.enter_context(
                subprocess.Popen(
                    [*prefix, sys.executable, "-c", JOB],
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
            )
            for name, prefix in prefixes.items()
        }
        for title, code in WAYS.items():
            rounds = [{name: time_in(job, code) for name, job in jobs.items()} for _ in range(ROUNDS)]
            added = {name: statistics.median(each[name] - each["alone"] for each in rounds) for name in list(jobs)[1:]}
            alone = statistics.median(each["alone"] for each in rounds)
            print(f"{title}: {alone:.2f} ms alone;", ", ".join(f"{name} +{ms:.2f}" for name, ms in added.items()))


if __name__ == "__main__":
    main()
