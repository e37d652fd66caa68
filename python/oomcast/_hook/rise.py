"""Tells from the polls of a GPU whether its memory may be rising. This decides only whether to count batches."""

from __future__ import annotations

# A poll falls anywhere in a batch, so the level is the lowest of this many readings.
READINGS_IN_LEVEL = 3
# Memory has been freed if this many readings are all below as many before them, which seldom happens by chance.
READINGS_IN_FALL = 8
# A rise is a level that is this much above the highest so far. In a steady job, such levels soon stop coming.
LEAST_RISE = 1 << 20
FEWEST_RISES = 2
# Memory has stopped rising after twice the time between the last two rises, within these bounds.
SHORTEST_WAIT_S = 5
LONGEST_WAIT_S = 60


class Rise:
    def __init__(self) -> None:
        self._readings: list[int] = []
        self._highest: list[int] = []
        self._rises = 0
        self._rose_at: float | None = None
        self._ends_at = 0.0

    def update(self, now: float, allocated: int, peak: int, at_batch: int) -> bool:
        """Returns whether memory is rising.

        `peak` and `at_batch` do not depend on when the poll falls. But an earlier peak may hide a rise, and `at_batch`
        changes only while batches are counted.
        """
        self._readings = [*self._readings, allocated][-2 * READINGS_IN_FALL :]
        earlier, latest = self._readings[:-READINGS_IN_FALL], self._readings[-READINGS_IN_FALL:]
        levels = [min(latest[-READINGS_IN_LEVEL:]), peak, at_batch]
        if not self._highest or (len(earlier) == READINGS_IN_FALL and max(latest) < min(earlier)):
            self._highest = [max(latest), peak, at_batch]
        if self._rises >= FEWEST_RISES and now >= self._ends_at:
            self._rises = 0
        pairs = list(zip(levels, self._highest))
        if any(level >= highest + LEAST_RISE for level, highest in pairs):
            self._highest = [max(pair) for pair in pairs]
            gap = 0 if self._rose_at is None else now - self._rose_at
            self._rises += 1
            self._rose_at, self._ends_at = now, now + min(max(2 * gap, SHORTEST_WAIT_S), LONGEST_WAIT_S)
        return self._rises >= FEWEST_RISES
