"""Refits autoregressions on a sliding window of vibration readings; healthy as old readings leave the window."""

import time

import numpy as np
from statsmodels.tsa.ar_model import AutoReg

SENSORS, WINDOW = 64, 240


def poll(rng):
    time.sleep(0.08)
    return rng.random((SENSORS, 3072))


class DriftMonitor:
    def __init__(self):
        self.frames = []

    def update(self, frame):
        self.frames.append(frame)
        if len(self.frames) > WINDOW:
            self.frames.pop(0)

    def forecast(self, sensor):
        rms = np.array([np.sqrt(np.mean(frame[sensor] ** 2)) for frame in self.frames])
        return AutoReg(rms, lags=4).fit().forecast(5)


def main():
    rng = np.random.default_rng(0)
    monitor = DriftMonitor()
    forecasts = []
    for tick in range(620):
        monitor.update(poll(rng))
        if tick >= 30 and tick % 5 == 0:
            forecasts.append(monitor.forecast(tick % SENSORS).mean())
    print(f"{len(forecasts)} forecasts, mean RMS {np.mean(forecasts):.4f}")


if __name__ == "__main__":
    main()
