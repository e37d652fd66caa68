"""Runs jobs on a GPU, simulated or real, and compares what oomcast says with what others do."""

import json
import re
from dataclasses import dataclass

import pytest
from harness import GIB, JOBS, MIB, resource

TIMEOUT = 150
UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": GIB}


@dataclass
class Run:
    report: dict
    status: int
    stdout: str
    stderr: str

    @property
    def gpu(self):
        """The series of the one GPU that the job has used."""
        (whole,) = [each for each in self.report["resources"] if re.fullmatch(r"gpu\d+(\.mig\d+)?", each["name"])]
        return whole

    def side_series(self, suffix):
        return resource(self.report, self.gpu["name"] + suffix)

    def gauges(self, which="peak"):
        return {gauge["name"]: gauge[which] for gauge in self.report["gauges"]}

    def gpu_warnings(self):
        series = [each for each in self.report["resources"] if each["kind"] == "gpu"]
        return [alert for each in series for alert in each["alerts"] if alert["level"] in ("warning", "critical")]

    def printed(self):
        """The JSON on the last line of the job's output."""
        return json.loads(self.stdout.splitlines()[-1])


def figures_in(text):
    """Those of the last of PyTorch's out-of-memory messages, under the names that an event has."""
    message = re.findall(r"CUDA out of memory\. Tried to allocate.*", text)[-1]

    def size(pattern):
        number, unit = re.search(pattern.format(r"([\d.]+) (\w+)"), message).groups()
        return float(number) * UNITS[unit]

    allocated = size("{} is allocated by PyTorch")
    return {
        "requested_bytes": size("Tried to allocate {}"),
        "allocated_bytes": allocated,
        "reserved_bytes": allocated + size("{} is reserved by PyTorch but unallocated"),
        "free_bytes": size("of which {} is free"),
    }


class Gpu:
    def __init__(self, oomcast, python, scenario, record):
        """`scenario` is None on an installed GPU. `record` takes a name and a value for the kit's summary."""
        self.oomcast, self.python, self.scenario, self._record = oomcast, python, scenario, record
        oomcast.env["OOMCAST_DEBUG_HOOK"] = "1"
        oomcast.env["CUDA_VISIBLE_DEVICES"], total = self.smi("uuid", "memory.total")
        # Jobs take memory in units of about an 80th of the card, so they behave alike on any.
        self.unit = int(total) // 160 * 2 * MIB
        oomcast.env["GPU_UNIT_BYTES"] = str(self.unit)

    def smi(self, *fields):
        """The first GPU, as nvidia-smi sees it."""
        command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
        return self.oomcast.complete(self.oomcast.spawn(command)).stdout.splitlines()[0].split(", ")

    def needs(self, module):
        code = f"import importlib.util, sys; sys.exit(importlib.util.find_spec({module!r}) is None)"
        if self.oomcast.complete(self.oomcast.spawn([self.python, "-c", code])).returncode != 0:
            pytest.skip(f"{module} is not installed")

    def needs_real_card(self, reason):
        # The kit may run on a simulated card that it takes for an installed one.
        if "FAKE_NVML_SCENARIO" in self.oomcast.env:
            pytest.skip(reason)

    def job(self, name, *arguments):
        """A function of tests/jobs/gpu_training.py."""
        return [self.python, str(JOBS / "gpu_training.py"), name, *map(str, arguments)]

    def start(self, command, *flags):
        return self.oomcast.start("run", "--json", "report.json", *flags, "--", *command)

    def finish(self, process, notices=0):
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        (self.oomcast.folder / "output.txt").write_text(stdout + stderr)
        report = json.loads((self.oomcast.folder / "report.json").read_text())
        assert "oomcast/_hook" not in stderr
        assert len(report["notices"]) <= notices, report["notices"]
        return Run(report, process.returncode, stdout, stderr)

    def watch(self, name, *arguments, flags=(), notices=0):
        return self.finish(self.start(self.job(name, *arguments), *flags), notices)

    def compare(self, what, ours, theirs, source, **tolerance):
        """Notes both figures for the kit's summary, and fails if they differ by more than `pytest.approx` allows."""
        self._record(what, f"oomcast {ours:.6g}, {source} {theirs:.6g}")
        assert ours == pytest.approx(theirs, **tolerance), what

    def expect_pytorchs_figures(self, event, text):
        # The message has two decimals, and its reserved bytes are the sum of two such figures.
        for name, theirs in figures_in(text).items():
            what = f"{name.removesuffix('_bytes')} MiB at the failure"
            self.compare(what, event[name] / MIB, theirs / MIB, "PyTorch's message", rel=0.011, abs=0.01)

    def expect_death(self, run, cause, kind):
        """The event, the summary at exit and `explain` agree with each other and with PyTorch's message."""
        event = run.report["events"][-1]
        assert (run.status, event["kind"], event["caught"], event["cause"]) == (1, "gpu-oom", False, cause)
        self.expect_pytorchs_figures(event, run.stderr)
        assert run.report["problems"][0]["kind"] == kind
        assert f"[{kind}]" in run.stderr
        assert self.oomcast.json("explain", "output.txt")["problems"][0]["kind"] == kind
        ours = [event["advice"], run.report["problems"][0]["advice"], *(f["advice"] for f in run.report["findings"])]
        assert ("expandable_segments" in " ".join(ours)) == (cause == "fragmentation")
