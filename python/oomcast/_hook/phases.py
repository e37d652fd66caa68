"""Keeps the job's phase, and how much memory was gained in each."""

from __future__ import annotations

import time

from oomcast._hook.steps import TIME_SHARE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oomcast._hook.wire import Line

# Names such as f"epoch {n}" must not make a leak of their own.
MOST_PHASES = 32
# Until there is a leak, measuring gets the same share of the time as it does for steps, and this much at once.
BURST_S = 0.005
# A brief phase is still reported for this long, since a step mostly ends just outside it.
LINGER_S = 0.05


class Phases:
    def __init__(self) -> None:
        self._open: list[tuple[str, float]] = []
        # Whether each lasted long the last time. None stands for all names beyond the most.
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
        """Whether to tell the watcher at once: if the phase lasts `long`, as far as is known, a sample will meet it."""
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
        was_told = self._was_long.get(key, True)
        # One that lasts about `long` would else be told of only every other time, which all samples may miss.
        is_long = now - entry[1] >= (long / 2 if was_told else long)
        self._was_long[key] = is_long
        self._last_brief = (name, float("-inf") if is_long or was_told else now)
        return is_long or was_told

    def settle(self, levels: tuple[int, int] | None) -> None:
        """Charges the present phase with the change since the last call. None if there was no time to measure."""
        before, self._levels = self._levels, levels
        if not (self._open and before and levels):
            return
        name = self._open[-1][0]
        if name in self._gains or len(self._gains) < MOST_PHASES:
            host, gpu = self._gains.get(name, (0, 0))
            self._gains[name] = (host + levels[0] - before[0], gpu + levels[1] - before[1])

    def lines(self) -> list[Line]:
        current = [name for name, _ in self._open[-1:]]
        if not current and time.monotonic() - self._last_brief[1] < LINGER_S:
            current = [self._last_brief[0]]
        return [("phase", *current), *(("gained", name, *gain) for name, gain in self._gains.items())]
