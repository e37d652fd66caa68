"""Accumulates a day-of-year climatology with xarray, then scores anomalies; healthy as a year has 365 days."""

import time

import numpy as np
import pandas as pd
import xarray as xr

COORDS = {"lat": np.linspace(-90, 90, 361), "lon": np.arange(0, 360, 0.5)}


def read_field(date):
    time.sleep(0.035)  # object store
    noise = np.random.default_rng(date.toordinal()).random((361, 720), dtype=np.float32)
    return xr.DataArray(noise * 6 + 280, coords=COORDS, dims=("lat", "lon"), name="t2m")


def climatology(dates):
    sums, counts = {}, {}
    for date in dates:
        day = date.dayofyear
        sums[day] = sums.get(day, 0) + read_field(date)
        counts[day] = counts.get(day, 0) + 1
    for day in sums:
        sums[day] /= counts[day]
    return sums


def main():
    normal = climatology(pd.date_range("2021-01-01", "2022-12-31"))
    weights = np.cos(np.deg2rad(normal[1].lat))
    hot = [
        float((read_field(date) - normal[date.dayofyear] > 3).mean("lon").weighted(weights).mean())
        for date in pd.date_range("2023-01-01", "2023-12-31")
    ]
    print(f"mean hot area {np.mean(hot):.3f}")


if __name__ == "__main__":
    main()
