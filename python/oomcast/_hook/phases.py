"""Keeps the job's phase, and how much memory was gained in each."""

from __future__ import annotations

import time

from oomcast._hook.steps import TIME_SHARE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oomcast._hook.wire import Line

# Bounds the tables, so that names such as f"epoch {n}" cannot make the hook itself leak.
MOST_PHASES = 32
# Until there is a leak, measuring phases gets the same share of the time as steps, and may spend this much in advance.
BURST_S = 0.005
# A brief phase is still reported for this long after its end, since a step usually ends just after the phase.
BRIEF_PHASE_VISIBLE_S = 0.05
EVALUATION = "evaluation"


class Phases:
    def __init__(self) -> None:
        # Whether batches are being counted. A phase that the job has opened itself comes first.
        self.is_evaluating = False
        self._open: list[tuple[str, float]] = []
        # Whether each phase lasted long the last time. None stands for all names beyond MOST_PHASES.
        self._was_long: dict[str | None, bool] = {}
        self._last_brief = ("", float("-inf"))
        self._gains: dict[str, tuple[int, int]] = {}
        self._levels: tuple[int, int] | None = None
        self._debt_until = 0.0

    def can_afford(self, now: float) -> bool:
        return now >= self._debt_until - BURST_S / TIME_SHARE

    def pay(self, start: float, end: float) -> None:
        self._debt_until = max(self._debt_until, start) + (end - start) / TIME_SHARE

    def switch(self, name: str, begins: bool, long: float) -> bool:
        """Returns whether to report at once. It does so if the phase is likely to last `long`, and so be sampled."""
        now = time.monotonic()
        key = name if name in self._was_long or len(self._was_long) < MOST_PHASES else None
        if begins:
            self._open.append((name, now))
            return self._was_long.get(key, True)
        # Threads and generators need not leave their phases in order.
        entry = next((each for each in reversed(self._open) if each[0] == name), None)
        if entry is None:
            return False
        self._open.remove(entry)
        was_reported = self._was_long.get(key, True)
        # Without this hysteresis, a phase that lasts about `long` would be reported only every other time, and all
        # samples might miss it.
        is_long = now - entry[1] >= (long / 2 if was_reported else long)
        self._was_long[key] = is_long
        self._last_brief = (name, float("-inf") if is_long or was_reported else now)
        return is_long or was_reported

    def _current(self) -> list[str]:
        return [name for name, _ in self._open[-1:]] or [EVALUATION] * self.is_evaluating

    def record_gain(self, levels: tuple[int, int] | None) -> None:
        """Adds the change since the last call to the current phase. `levels` is None if it was not measured."""
        before, self._levels = self._levels, levels
        current = self._current()
        if not (current and before and levels):
            return
        name = current[0]
        if name in self._gains or len(self._gains) < MOST_PHASES:
            host, gpu = self._gains.get(name, (0, 0))
            self._gains[name] = (host + levels[0] - before[0], gpu + levels[1] - before[1])

    def lines(self) -> list[Line]:
        current = self._current()
        if not current and time.monotonic() - self._last_brief[1] < BRIEF_PHASE_VISIBLE_S:
            current = [self._last_brief[0]]
        return [("phase", *current), *(("gained", name, *gain) for name, gain in self._gains.items())]
