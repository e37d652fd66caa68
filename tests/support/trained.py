"""Three recorded runs of one training loop, which many tests look at: it leaks, it leaks less, and it is fixed."""

import json
import shutil

from browser import HOSTILE
from harness import job

SECONDS = 12


class Recorded:
    def __init__(self, oomcast, name, python_kib, native_kib, library):
        self.html = oomcast.folder / f"{name}.html"
        self._json = oomcast.folder / f"{name}.json"
        self._oomcast = oomcast
        flags = ["--limit", "512MiB", "--interval", "100ms", "--html", self.html, "--json", self._json]
        self._process = oomcast.start(
            "run", *flags, "--", *job("training", SECONDS, python_kib, native_kib, library, HOSTILE)
        )

    def finish(self):
        done = self._oomcast.complete(self._process)
        assert done.returncode == 0, done.stderr
        self.said = done.stderr
        self.report = json.loads(self._json.read_text())
        self.id = self.report["run"]["id"]
        (self.path,) = (self._oomcast.home / "runs").glob(f"{self.id}.*")

    def copy_to(self, folder):
        return shutil.copy(self.path, folder)


class Trained:
    def __init__(self, oomcast, library):
        self.oomcast = oomcast
        oomcast.configure('loading_time = "2s"\n')
        oomcast.env["LC_ALL"] = "C"
        self.leaky = Recorded(oomcast, "leaky", 512, 256, library)
        self.better = Recorded(oomcast, "better", 0, 256, library)
        self.fixed = Recorded(oomcast, "fixed", 0, 0, library)
        for run in self.leaky, self.better, self.fixed:
            run.finish()
