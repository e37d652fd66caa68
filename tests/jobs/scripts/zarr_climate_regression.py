"""Reads Zarr fields into a rolling window and refits a trend map; healthy because old months leave the window."""

import tempfile
import time

import numpy as np
import zarr

DAYS, LAT, LON, MONTHS, WINDOW = 30, 240, 480, 84, 30


def create_archive(folder):
    archive = zarr.create_array(
        f"{folder}/t2m.zarr",
        shape=(12 * DAYS, LAT, LON),
        chunks=(DAYS, LAT // 2, LON // 2),
        dtype="float32",
        compressors=None,
    )
    rng = np.random.default_rng(0)
    for month in range(12):
        season = np.float32(280 + 10 * np.sin(month / 12 * 2 * np.pi))
        archive[month * DAYS : (month + 1) * DAYS] = season + rng.random((DAYS, LAT, LON), dtype=np.float32)
        time.sleep(0.1)
    return archive


def read_month(archive, month):
    time.sleep(0.48)  # object store
    start = month % 12 * DAYS
    return archive[start : start + DAYS] + np.float32(0.002 * month)


def fit_trend(window):
    means = np.stack([month.mean(axis=0) for month in window.values()])
    t = np.array(list(window), dtype=np.float32)
    t -= t.mean()
    return np.tensordot(t, means, axes=1) / (t @ t)


def main():
    with tempfile.TemporaryDirectory() as folder:
        archive = create_archive(folder)
        trends = zarr.create_array(f"{folder}/trend.zarr", shape=(MONTHS, LAT, LON), chunks=(1, LAT, LON), dtype="f4")
        window = {}
        for month in range(MONTHS):
            window[month] = read_month(archive, month)
            window.pop(month - WINDOW, None)
            if len(window) >= 3:
                trends[month] = fit_trend(window)
            if month % 12 == 11:
                print(f"year {month // 12} mean trend {trends[month].mean():+.4f} K/month", flush=True)


if __name__ == "__main__":
    main()
