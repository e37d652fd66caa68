"""Keeps the job's phase, and how much memory was gained in each."""

from __future__ import annotations

from oomcast._hook.steps import TIME_SHARE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oomcast._hook.wire import Line

# Names such as f"epoch {n}" must not make a leak of their own.
MOST_PHASES = 32
# Until there is a leak, measuring gets the same share of the time as it does for steps, and this much at once.
BURST_S = 0.005


class Phases:
    def __init__(self) -> None:
        self.open: list[str] = []
        self._gains: dict[str, tuple[int, int]] = {}
        self._levels: tuple[int, int] | None = None
        self._debt_until = 0.0

    def can_afford(self, now: float) -> bool:
        return now >= self._debt_until - BURST_S / TIME_SHARE

    def pay(self, start: float, end: float) -> None:
        self._debt_until = max(self._debt_until, start) + (end - start) / TIME_SHARE

    def switch(self, name: str, begins: bool) -> None:
        if begins:
            self.open.append(name)
        elif name in self.open:
            # Threads and generators need not leave their phases in order.
            del self.open[len(self.open) - 1 - self.open[::-1].index(name)]

    def settle(self, levels: tuple[int, int] | None) -> None:
        """Charges the present phase with the change since the last call. None if there was no time to measure."""
        before, self._levels = self._levels, levels
        if not (self.open and before and levels):
            return
        name = self.open[-1]
        if name in self._gains or len(self._gains) < MOST_PHASES:
            host, gpu = self._gains.get(name, (0, 0))
            self._gains[name] = (host + levels[0] - before[0], gpu + levels[1] - before[1])

    def lines(self) -> list[Line]:
        return [("phase", *self.open[-1:]), *(("gained", name, *gain) for name, gain in self._gains.items())]
