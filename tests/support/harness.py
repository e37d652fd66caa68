"""Runs oomcast as a user would, with a home and a config of its own, and ends whatever a test leaves running."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

MIB = 1 << 20
GIB = 1 << 30
JOBS = Path(__file__).resolve().parent.parent / "jobs"
EXAMPLES = JOBS.parent.parent / "examples"
PATIENCE = 60


def job(name, *arguments):
    return [sys.executable, str(JOBS / f"{name}.py"), *map(str, arguments)]


def python(code):
    return [sys.executable, "-c", code]


def own_loader():
    return next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/ld-" in line)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def read_until(process, text):
    while text not in (line := process.stderr.readline()):
        assert line, f"never said {text}"
    return line


def resource(report, name):
    (found,) = [each for each in report["resources"] if each["name"] == name]
    return found


def warnings(report):
    return [
        alert for each in report["resources"] for alert in each["alerts"] if alert["level"] in ("warning", "critical")
    ]


def source_line(place):
    return Path(place["file"]).read_text().splitlines()[place["line"] - 1]


def descendant(process, name):
    """The process below `process` that has this name, once there is one."""
    return wait_for(
        lambda: [child for child in psutil.Process(process.pid).children(recursive=True) if child.name() == name]
    )[0]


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
        stdout, stderr = process.communicate(feed, timeout=PATIENCE)
        # A sanitizer that stops the watcher leaves the job and its exit status alone, as any other failure does.
        assert not re.search("Sanitizer|runtime error:", str(stderr)), stderr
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
