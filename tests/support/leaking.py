"""Runs tests/jobs/leak_until_stopped.py for just as long as a test needs."""

import json

from harness import JOBS, job, read_until

# The job reaches this limit in about two seconds, so it soon gets a critical alert with its cause.
QUICK_ALERT = ["--limit", "48MiB", "--interval", "20ms"]

# The leaking statement, as a live cause names it. The last report may name another, if a sample meets the job's exit.
SOURCE = (JOBS / "leak_until_stopped.py").read_text()
LEAKING_LINE = f"leak_until_stopped.py:{len(SOURCE[: SOURCE.index('kept.append')].splitlines())} leak"


def leaking(variant="leak"):
    return job("leak_until_stopped", variant)


def stop_leaking(oomcast):
    (oomcast.folder / "stop").touch()


def report_after(oomcast, process, text):
    """Stops the job once oomcast has printed `text`. It must have been started with `--json report.json`."""
    read_until(process, text)
    stop_leaking(oomcast)
    done = oomcast.complete(process)
    assert done.returncode == 0, done.stderr
    return json.loads((oomcast.folder / "report.json").read_text())
