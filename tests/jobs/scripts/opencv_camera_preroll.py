"""Detects motion on cameras that connect one by one; healthy as each keeps a fixed number of pre-roll frames."""

import time
from collections import deque

import cv2
import numpy as np

cv2.setNumThreads(1)
rng = np.random.default_rng(0)


class Camera:
    def __init__(self, name):
        self.name = name
        self.scene = cv2.resize(rng.integers(0, 255, (9, 16, 3), dtype="uint8"), (960, 540))
        self.background = cv2.createBackgroundSubtractorMOG2(history=100)
        self.preroll = deque(maxlen=50)

    def read(self, tick):
        frame = self.scene.copy()
        if tick % 90 > 75:
            cv2.circle(frame, (tick % 90 * 50 - 3700, 270), 80, (255, 255, 255), -1)
        return frame

    def step(self, tick):
        frame = self.read(tick)
        self.preroll.append(frame)
        mask = self.background.apply(cv2.resize(frame, (240, 135)))
        if cv2.countNonZero(mask) > 600 and tick % 90 == 80:
            sheet = cv2.hconcat([cv2.resize(f, (160, 90)) for f in list(self.preroll)[::5]])
            cv2.imwrite(f"{self.name}.jpg", sheet)
            print(f"tick {tick}: motion on {self.name}", flush=True)


waiting, cameras = [f"gate{i}" for i in range(6)], []
for tick in range(330):
    if waiting and tick % 20 == 0:
        cameras.append(Camera(waiting.pop(0)))
    for camera in cameras:
        camera.step(tick)
    time.sleep(0.16)  # the next frames
