"""Stands for a node: starts each command that it reads, as a line of JSON, and prints the pid."""

import json
import signal
import subprocess
import sys

signal.signal(signal.SIGCHLD, lambda *_: [job.poll() for job in jobs])
jobs = []
for line in sys.stdin:
    jobs.append(subprocess.Popen(json.loads(line), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
    print(jobs[-1].pid, flush=True)
