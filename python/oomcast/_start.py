"""Watching a process that `oomcast run` did not start, such as a notebook's kernel."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import time
from pathlib import Path

from oomcast._hook import install
from oomcast._hook.reporter import reporter

START_TIMEOUT_S = 10

_watchers: list[subprocess.Popen[bytes]] = []  # Kept to avoid a ResourceWarning about a running child.


def start(*, limit: int | str | None = None, interval: float = 1.0, on_critical: str | None = None) -> None:
    """Watches this process and its children until it ends. Does nothing if it is watched already.

    The arguments are the flags of `oomcast watch`, with `interval` in seconds. Alerts go to standard error.
    Raises ValueError if an argument is refused, and RuntimeError if the watcher cannot be started.
    """
    if reporter.status(fresh=False) is not None:
        return
    name = f"oomcast-{os.getpid()}-{secrets.token_hex(4)}-python"
    flags = {"--hook-socket": name, "--interval": f"{interval:f}", "--limit": limit, "--on-critical": on_critical}
    arguments = [f"{flag}={value}" for flag, value in flags.items() if value is not None]
    # In a session of its own, the watcher does not get the interrupts that stop a notebook's cell.
    watcher = subprocess.Popen(
        [find_command(), "watch", *arguments, str(os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    _watchers.append(watcher)
    deadline = time.monotonic() + START_TIMEOUT_S
    while not reporter.connect(name, interval):
        if watcher.poll() == 2:
            raise ValueError(f"oomcast refused {' '.join(arguments[1:])} or its config; standard error says why")
        if watcher.returncode is not None or time.monotonic() > deadline:
            watcher.kill()
            raise RuntimeError("oomcast's watcher did not start; standard error may say why")
        time.sleep(0.02)
    install()


def find_command() -> str:
    """Prefers the command that was installed with this package, which may not be on a notebook's PATH."""
    beside = os.pathsep.join(str(folder / "bin") for folder in list(Path(__file__).resolve().parents)[1:5])
    command = shutil.which("oomcast", path=beside) or shutil.which("oomcast")
    if command is None:
        raise RuntimeError("the oomcast command is missing; install the package again, or put the command on PATH")
    return command
