"""Runs oomcast as a user would, with a home and a config of its own, and ends whatever a test leaves running."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import psutil

MIB = 1 << 20
GIB = 1 << 30
JOBS = Path(__file__).resolve().parent.parent / "jobs"
EXAMPLES = JOBS.parent.parent / "examples"
HANG_TIMEOUT = 60
# oomcast judges no series that has fewer samples.
LEAST_SAMPLES = 8
# A stall in a job's last moments can change the final verdict, so `run_until` runs a job up to this many times.
RUN_ATTEMPTS = 3


def job(name, *arguments):
    return [sys.executable, str(JOBS / f"{name}.py"), *map(str, arguments)]


def python(code):
    return [sys.executable, "-c", code]


def own_loader():
    return next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/ld-" in line)


def wait_for(condition):
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < HANG_TIMEOUT, f"the condition was not met within {HANG_TIMEOUT} s"
        # A long wait asks less often, since asking may take CPU time from what it waits for.
        time.sleep(min(0.02 + waited / 50, 0.25))
    return result


def read_until(process, text):
    """Returns the next line of standard error that has `text`. If none comes, the job is killed and the test fails."""
    timer = threading.Timer(HANG_TIMEOUT, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    try:
        while text not in (line := process.stderr.readline()):
            assert line, f"never said {text}"
    finally:
        timer.cancel()
    return line


def resource(report, name):
    (found,) = [each for each in report["resources"] if each["name"] == name]
    return found


def figure(report, name, key):
    """One field of a resource, or None while the report lacks that resource."""
    return next((each[key] for each in report["resources"] if each["name"] == name), None)


def alerts(report):
    return [alert for each in report["resources"] for alert in each["alerts"]]


def warnings(report):
    return [alert for alert in alerts(report) if alert["level"] in ("warning", "critical")]


def leaks(report):
    return report["verdict"] == "leak"


def shows_no_leak(series):
    """Whether a brief run is `stable` or too short to judge depends on the machine's speed, so both count."""
    return series["points"] >= LEAST_SAMPLES and series["verdict"] != "leak"


def top_finding(report):
    """It is empty while there is none."""
    return next(iter(report["findings"]), {})


def source_line(place):
    return Path(place["file"]).read_text().splitlines()[place["line"] - 1]


def descendant(process, name):
    """The process below `process` that has this name, once there is one."""
    return wait_for(
        lambda: [child for child in psutil.Process(process.pid).children(recursive=True) if child.name() == name]
    )[0]


def assert_no_sanitizer_report(stderr):
    # A sanitizer that stops the watcher leaves the job and its exit status alone, as any other failure does.
    assert not re.search("Sanitizer|runtime error:", str(stderr)), stderr


class LiveRun:
    """A watched job whose report the test reads while it runs. The job ends when the test says so.

    With `attach`, the job is started alone and `oomcast watch` follows it. Jobs wait with tests/jobs/pacing.py.
    """

    def __init__(self, oomcast, command, *flags, attach=False, **options):
        self.done = self.report = None  # `finish` sets these.
        self._oomcast = oomcast
        self._log = oomcast.folder / "stderr.log"
        self._json = oomcast.folder / "report.json"
        for pattern in ("go", "stop", "waiting-for-*", self._json.name):
            for path in oomcast.folder.glob(pattern):
                path.unlink()

        self._job = oomcast.spawn(command) if attach else None
        mode, target = ("watch", [self._job.pid]) if attach else ("run", ["--", *command])
        with self._log.open("w") as log:
            flags = ["--listen", 0, "--json", self._json, *flags]
            self.process = oomcast.start(mode, *flags, *target, stderr=log, **options)
        address, token = self.until_printed(r"(http://\S+)/\?token=(\w+)\s").groups()
        self._url = f"{address}/api/jobs?token={token}"

    @property
    def stderr(self):
        return self._log.read_text(errors="replace")

    def _wait_for(self, condition):
        def check():
            assert self.process.poll() is None, f"the run has ended early:\n{self.stderr}"
            return condition()

        return wait_for(check)

    def until_printed(self, pattern):
        """Returns the match of a regular expression in standard error."""
        return self._wait_for(lambda: re.search(pattern, self.stderr))

    def until(self, condition):
        """Returns the first report that meets `condition`."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def matching_reports():
            with direct.open(self._url, timeout=HANG_TIMEOUT) as response:
                return list(filter(condition, json.load(response)["jobs"]))

        return self._wait_for(matching_reports)[0]

    def after_samples(self, count):
        """Returns the report once the job has been sampled so many more times."""
        before = figure(self.until(lambda report: figure(report, "job", "points")), "job", "points")
        return self.until(lambda report: figure(report, "job", "points") >= before + count)

    def until_job_waits_for(self, name, processes=1):
        self._wait_for(lambda: len(list(self._oomcast.folder.glob(f"waiting-for-{name}-*"))) == processes)

    def tell(self, name):
        (self._oomcast.folder / name).touch()

    def finish(self, status=0):
        """Stops the job, by the file `stop` and by the end of its input. Returns the final report."""
        self.tell("stop")
        if self._job:
            self._oomcast.complete(self._job)
        self.done = self._oomcast.complete(self.process)
        assert_no_sanitizer_report(self.stderr)
        assert status in (None, self.done.returncode), self.stderr
        self.report = json.loads(self._json.read_text())
        return self.report


class Oomcast:
    def __init__(self, binary, folder):
        self.binary = str(binary)
        self.folder = folder
        self.home = folder / "home"
        personal = ("SLURM_", "CUDA_", "NO_COLOR", "OOMCAST_NOTIFY")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(personal)}
        self.env = inherited | {
            "OOMCAST_HOME": str(self.home),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "TERM": "xterm",
        }
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            if process.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    for child in psutil.Process(process.pid).children(recursive=True):
                        with contextlib.suppress(psutil.NoSuchProcess):
                            child.kill()
                process.kill()
            process.wait()

    def configure(self, text):
        path = self.folder / "config" / "oomcast" / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def compile(self, name, source, *flags, compiler="cc"):
        """Builds a C program in the test's folder."""
        subprocess.run(
            [compiler, *flags, "-x", "c", "-", "-o", self.folder / name], input=source, text=True, check=True
        )
        return self.folder / name

    def spawn(self, command, **options):
        """Starts any command in a session of its own, so that signals to its group stay within the test."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, env=self.env, cwd=self.folder, start_new_session=True, **pipes | options)
        self._started.append(process)
        return process

    def start(self, *arguments, **options):
        return self.spawn([self.binary, *map(str, arguments)], **options)

    def complete(self, process, feed=None):
        stdout, stderr = process.communicate(feed, timeout=HANG_TIMEOUT)
        assert_no_sanitizer_report(stderr)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def __call__(self, *arguments, feed=None, **options):
        return self.complete(self.start(*arguments, **options), feed)

    def shell(self, script):
        """Runs a bash script in which `oomcast` is a command."""
        return self.complete(self.spawn(["bash", "-c", f'PATH="{Path(self.binary).parent}:$PATH"\n{script}']))

    def json(self, *arguments):
        done = self(*arguments, "--json", "-")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def watched(self, command, *flags):
        """Runs a job that must succeed. Returns its report and what was said on standard error."""
        path = self.folder / "report.json"
        done = self("run", "--json", path, *flags, "--", *command)
        assert done.returncode == 0, done.stderr
        return json.loads(path.read_text()), done.stderr

    def run_until(self, condition, command, *flags, status=0, **options):
        """Stops a job once its report meets `condition`. Returns a finished `LiveRun` whose final report does too."""
        for _ in range(RUN_ATTEMPTS):
            run = LiveRun(self, command, *flags, **options)
            run.until(condition)
            if condition(run.finish(status=None)):
                assert run.done.returncode == status, run.stderr
                return run
        raise AssertionError(f"the final report of {RUN_ATTEMPTS} runs no longer met the condition:\n{run.stderr}")

    def recording_of(self, report):
        return self.home / "runs" / f"{report['run']['id']}.oomcast"
