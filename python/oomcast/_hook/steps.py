"""Counts training steps, and picks those that are worth measuring."""

from __future__ import annotations

# Who counts. Each silences those before it.
BY_OPTIMIZER, BY_TRAINER, BY_THE_JOB = range(3)

# Measuring takes at most this share of the time, but for the first steps and for steps that gain much.
TIME_SHARE = 0.005
FIRST_STEPS = 16
NOTABLE_GAIN = 32 << 20
STRIKING_GAIN = 128 << 20


class Steps:
    def __init__(self) -> None:
        self.done: int | None = None
        self.total: int | None = None
        self._total_is_true = True
        self._counter = BY_OPTIMIZER
        self._seen = 0
        self._next_measure = 0.0
        self._levels = (0, 0)
        self._gains_in_a_row = 0

    def count(self, counter: int, done: int | None, total: int | None) -> bool:
        """False if this is not a new step."""
        if counter < self._counter:
            return False
        # What the lesser counter has counted was the same steps, and perhaps this one too.
        before = self.done if counter == self._counter else None
        self._counter = counter
        self.done = (before or 0) + 1 if done is None else done
        # A job that goes on from its "last" step, or starts again, is a loop around whatever gave the total.
        if before is not None and (self.done < before or (self.total is not None and self.done > before >= self.total)):
            self._total_is_true = False
        self.total = (self.total if total is None else total) if self._total_is_true else None
        self._seen += self.done != before
        return self.done != before

    def can_afford(self, now: float) -> bool:
        return now >= self._next_measure or self._seen <= FIRST_STEPS or self._gains_in_a_row > 0

    def pay(self, now: float, cost: float, longest_wait: float) -> None:
        self._next_measure = now + min(cost / TIME_SHARE, longest_wait)

    def deserves_sample(self, levels: tuple[int, int]) -> bool:
        """A fast leak would otherwise do many steps' harm between two of the watcher's samples."""
        gain = max(now - before for now, before in zip(levels, self._levels))
        self._levels = levels
        # One step without a gain is forgiven, since a prefetching pipeline moves gains from step to step.
        self._gains_in_a_row = min(max(self._gains_in_a_row + (1 if gain >= NOTABLE_GAIN else -1), 0), 3)
        return self._seen <= FIRST_STEPS or self._gains_in_a_row >= 2 or gain >= STRIKING_GAIN
