"""Reads all the frames in a manifest to compute their statistics; 1,020 frames of 3 MiB do not fit in 2 GiB."""

import time

import numpy as np


def read_frame(path):
    time.sleep(0.055)
    rng = np.random.default_rng(int(path[-9:-4]))
    return rng.random((512, 512, 3), dtype=np.float32)


def load_frames(paths):
    frames = []
    for i in range(len(paths)):
        frames += [read_frame(paths[i])]
    return frames


def main():
    frames = load_frames([f"frames/{i:05d}.exr" for i in range(1020)])
    print(f"mean brightness {np.mean([frame.mean() for frame in frames]):.4f}")


if __name__ == "__main__":
    main()
