"""Counts training steps, or batches without training, and picks those that are worth measuring."""

from __future__ import annotations

import time

# The sources of step counts. Once a source has counted, the ones before it in this list are ignored.
BY_OPTIMIZER, BY_TRAINER, BY_THE_JOB = range(3)

# Measuring takes at most this share of the time, except for the first steps and for steps with large gains.
TIME_SHARE = 0.005
FIRST_STEPS = 16
# The watcher takes an extra sample after two notable gains in a row, or after one large gain.
NOTABLE_GAIN = 32 << 20
LARGE_GAIN = 128 << 20
# Steps have paused when there has been none for this many times the usual step, and for at least SHORTEST_PAUSE_S.
STEPS_IN_PAUSE = 3
SHORTEST_PAUSE_S = 1


class Steps:
    def __init__(self) -> None:
        self.done: int | None = None
        self.total: int | None = None
        self._trusts_total = True
        self._has_planned = False
        self._counter = BY_OPTIMIZER
        self._seen = 0
        # The time before the first step stands in for its length, which is not known.
        self._counted_at = time.monotonic()
        self._last_length = float("inf")
        self._pauses_at = float("-inf")
        self._next_measure = 0.0
        self._levels = (0, 0)
        self._gains_in_a_row = 0

    def count(self, counter: int, done: int | None, total: int | None) -> bool:
        """False if this is not a new step."""
        if counter < self._counter:
            return False
        # The source with lower priority counted the same steps, and perhaps this one too.
        before = self.done if counter == self._counter else None
        if counter != self._counter:
            # The total of the other source may be in other units.
            self._counter, self.total, self._trusts_total = counter, None, True
        self.done = (before or 0) + 1 if done is None else done
        # If a job goes past its last step or starts again, the total was only that of an inner loop.
        if before is not None and (self.done < before or (self.total is not None and self.done > before >= self.total)):
            self._trusts_total = False
        self.total = (self.total if total is None else total) if self._trusts_total else None
        if self.done == before:
            return False
        self._seen += 1
        now = time.monotonic()
        length = now - self._counted_at
        # Of two steps in a row, the longer one may have had a whole evaluation in it.
        self._pauses_at = now + max(STEPS_IN_PAUSE * min(length, self._last_length), SHORTEST_PAUSE_S)
        self._counted_at, self._last_length = now, length
        return True

    def begin_fit(self, optimizer_steps: int | None) -> None:
        """A trainer starts a run. A second run shows that the job has a loop of its own, whose end is not known."""
        if self._has_planned and self._counter != BY_THE_JOB:
            self.total, self._trusts_total = None, False
        elif optimizer_steps is not None and self._counter == BY_OPTIMIZER:
            self.total = (self.done or 0) + optimizer_steps
        self._has_planned = True

    def have_paused(self, now: float) -> bool:
        """This is also true before the first step."""
        return now >= self._pauses_at

    def can_afford(self, now: float) -> bool:
        return now >= self._next_measure or self._seen <= FIRST_STEPS or self._gains_in_a_row > 0

    def pay(self, now: float, cost: float, longest_wait: float) -> None:
        self._next_measure = now + min(cost / TIME_SHARE, longest_wait)

    def needs_sample(self, levels: tuple[int, int]) -> bool:
        """Whether the watcher should sample now. A fast leak could otherwise run for many steps between two samples."""
        gain = max(now - before for now, before in zip(levels, self._levels))
        self._levels = levels
        # One step without a gain is tolerated, since a prefetching pipeline moves gains from step to step.
        self._gains_in_a_row = min(max(self._gains_in_a_row + (1 if gain >= NOTABLE_GAIN else -1), 0), 3)
        return self._seen <= FIRST_STEPS or self._gains_in_a_row >= 2 or gain >= LARGE_GAIN
