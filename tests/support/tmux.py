"""A shell in a tmux server of the test's own."""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import wait_for


class Tmux:
    def __init__(self, oomcast, columns=80, rows=24, **variables):
        # The path of a socket must be short.
        self._folder = tempfile.TemporaryDirectory()
        path = f"{Path(oomcast.binary).parent}:{os.environ['PATH']}"
        self._env = oomcast.env | {"PATH": path, "HISTFILE": "", "LC_ALL": "C.UTF-8"} | variables
        self("new-session", "-d", "-x", columns, "-y", rows, "bash --norc")

    def __call__(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket", *map(str, words)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=True).stdout

    def close(self):
        with contextlib.suppress(subprocess.CalledProcessError):
            self("kill-server")
        self._folder.cleanup()

    def press(self, *keys):
        self("send-keys", *keys)

    def enter(self, command):
        self.press(command, "Enter")

    def lines(self, *flags):
        return self("capture-pane", "-p", *flags).splitlines()

    def _is_still(self, lines):
        """A screen is painted in pieces, so one look may catch half of it."""
        time.sleep(0.05)
        return self.lines() == lines

    def wait_until(self, condition):
        """Returns the screen's lines once `condition` holds of them, or once they have that text."""
        holds = condition if callable(condition) else lambda lines: condition in "\n".join(lines)
        try:
            return wait_for(lambda: holds(lines := self.lines()) and self._is_still(lines) and lines)
        except AssertionError:
            raise AssertionError("\n".join(["the screen stayed:", *self.lines()])) from None
