"""The progress of libraries' loops that have no iterator with a length. They count in their own variables."""

from __future__ import annotations

from oomcast._hook import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    Variables = dict[str, Any]
    # The object that identifies the loop, the items done and the total. The two numbers may be missing.
    Count = tuple[object, object, object]

MOST_REMEMBERED = 64

# The most futures that each call of an executor's `map` has been seen to have, by the id of their list.
_futures_seen: dict[int, int] = {}


def attributes_of(value: object) -> Variables:
    return dict(objects.attributes(value))


def in_tqdm(variables: Variables) -> Count:
    """While tqdm wraps an iterable, its count is in a variable, and the bar's own count lags behind."""
    return variables["self"], variables["n"], attributes_of(variables["self"])["total"]


def in_executor_map(variables: Variables) -> Count:
    """The futures are dropped as they finish, so the count begins when the loop is first seen."""
    futures = variables["fs"]
    if len(_futures_seen) > MOST_REMEMBERED:
        _futures_seen.clear()
    total = _futures_seen[id(futures)] = max(_futures_seen.get(id(futures), 0), len(futures))
    return futures, total - len(futures), total


def in_as_completed(variables: Variables) -> Count:
    return variables["pending"], variables["total_futures"] - len(variables["pending"]), variables["total_futures"]


def in_pool_map(variables: Variables) -> Count:
    result = attributes_of(variables["self"])
    left = result["_number_left"] * result["_chunksize"]
    total = list.__len__(result["_value"])
    return variables["self"], max(total - left, 0), total


# By the module and the name of a function that is running.
COUNTERS: dict[tuple[str, str], Callable[[Variables], Count]] = {
    ("concurrent.futures._base", "as_completed"): in_as_completed,
    ("concurrent.futures._base", "result_iterator"): in_executor_map,
    ("multiprocessing.pool", "get"): in_pool_map,
    ("tqdm.std", "__iter__"): in_tqdm,
}


def count_in(frame: FrameType) -> Count | None:
    counter = COUNTERS.get((objects.namespace_name(frame.f_globals), frame.f_code.co_name))
    try:
        return counter(dict(objects.local_variables(frame))) if counter else None
    except (KeyError, TypeError):
        return None  # The function has not got that far, or this version of it has other variables.
