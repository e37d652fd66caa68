"""What the callbacks for the three trainers share."""

from __future__ import annotations

import os
import sys
import time
from typing import Any

from oomcast._api import is_distributed, should_checkpoint, status, step
from oomcast._hook.reporter import reporter

LOG_PERIOD_S = 5


class Watch:
    def __init__(self, stop: bool, tensorboard: str | os.PathLike[str] | None, every: int) -> None:
        if every < 1:
            raise ValueError(f"every is a number of steps, so it cannot be {every}")
        self._stop = stop
        self._folder = None if tensorboard is None else os.fspath(tensorboard)
        self._every = every
        self._calls = 0
        self._next_log = 0.0
        self._writer: Any = None
        self._phases: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        """Trainers get copied, and the writer's open file cannot be copied."""
        return vars(self) | {"_writer": None}

    def begin(self, is_first_rank: bool) -> None:
        """Opens the log now, so that a missing TensorBoard is an error at the start and not hours later."""
        if self._folder is not None and is_first_rank and self._writer is None:
            self._writer = open_writer(self._folder)

    def end_step(self, done: int, total: int | None = None) -> bool:
        """Returns whether to save now. Ranks synchronise only once in `every` steps, since that stalls the GPU."""
        step(done, total=total)
        self._calls += 1
        saves = (not is_distributed() or self._calls % self._every == 0) and should_checkpoint(all_ranks=True)
        if self._writer is not None and (saves or time.monotonic() >= self._next_log):
            self._log(done)
        return saves

    def stop_now(self) -> bool:
        """Returns whether to end the training after a save. If so, the watcher prints a message about it."""
        if self._stop:
            reporter.send_report(lambda: [("stopped",)], timeout=1)
        return self._stop

    def _log(self, done: int) -> None:
        self._next_log = time.monotonic() + LOG_PERIOD_S
        now = status()
        figures = {
            "used_gib": (now.used_bytes, 1 << 30),
            "limit_gib": (now.limit_bytes, 1 << 30),
            "growth_mib_per_step": (now.growth_bytes_per_step, 1 << 20),
            "minutes_left": (now.eta_s, 60),
        }
        for name, (value, unit) in figures.items():
            if value is not None:
                self._writer.add_scalar(f"oomcast/{now.resource}/{name}", value / unit, done)
        self._writer.flush()

    def enter(self, name: str) -> None:
        if name not in self._phases:
            self._phases.add(name)
            reporter.switch_phase(name, begins=True)

    def leave(self, name: str) -> None:
        if name in self._phases:
            self._phases.remove(name)
            reporter.switch_phase(name, begins=False)

    def end(self) -> None:
        for name in list(self._phases):
            self.leave(name)
        if self._writer is not None:
            self._writer.close()
            self._writer = None


class TensorFlowWriter:
    """The part of PyTorch's SummaryWriter that is needed here."""

    def __init__(self, folder: str) -> None:
        self._summary = sys.modules["tensorflow"].summary
        self._writer = self._summary.create_file_writer(folder)
        self.flush, self.close = self._writer.flush, self._writer.close

    def add_scalar(self, tag: str, value: float, done: int) -> None:
        with self._writer.as_default():
            self._summary.scalar(tag, value, step=done)


def open_writer(folder: str) -> Any:
    if "tensorflow" in sys.modules:
        return TensorFlowWriter(folder)
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(folder)
