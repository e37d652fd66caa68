"""Sessionizes a click stream with Polars; healthy as a session's events are dropped once it has gone idle."""

import time

import numpy as np
import polars as pl

rng = np.random.default_rng(0)
IDLE_MINUTES = 30


def poll(minute, n=40_000):
    time.sleep(0.35)  # the broker
    started = minute - np.minimum(rng.exponential(6, n), 25).astype(int)
    return pl.DataFrame(
        {
            "session": started * 4000 + rng.integers(0, 4000, n),
            "minute": np.full(n, minute),
            "page": rng.integers(0, 90_000, n),
            "dwell": rng.gamma(2, 9, n),
        }
    ).with_columns(url=pl.format("https://shop.example/catalogue/item/{}?ref=newsletter", "page"))


pending, sessions, dwell = [], 0, 0.0
for minute in range(150):
    pending.append(poll(minute))
    if minute % 5 == 4:
        events = pl.concat(pending)
        idle = events.select(pl.col("minute").max().over("session") < minute - IDLE_MINUTES).to_series()
        closed = events.filter(idle).group_by("session").agg(pl.col("dwell").sum(), pl.col("url").last())
        pending = [events.filter(~idle)]
        del events
        sessions += closed.height
        dwell += closed["dwell"].sum()
        print(f"minute {minute}: {sessions} sessions closed, {pending[0].height} events open", flush=True)
print(f"mean session length {dwell / sessions:.1f} s")
