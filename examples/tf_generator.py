"""A tf.data pipeline whose generator keeps each batch: 200 MB in every step.

oomcast run --limit 8GiB -- python examples/tf_generator.py
"""

import argparse
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

BATCH_SHAPE = (50, 1000, 1000)


class Loader:
    def __init__(self, steps: int, keeps: bool) -> None:
        self.steps = steps
        self.keeps = keeps
        self.decoded: list[Any] = []

    def batches(self) -> Iterator[tuple[Any, Any]]:
        for step in range(self.steps):
            frames = np.full(BATCH_SHAPE, step, np.float32)
            if self.keeps:
                self.decoded.append(frames)
            yield frames[:, 0, :32].copy(), np.zeros(len(frames), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--fixed", action="store_true", help="do not keep the batches")
    args = parser.parse_args()

    loader = Loader(args.steps, keeps=not args.fixed)
    signature = (tf.TensorSpec((None, 32)), tf.TensorSpec((None,)))
    dataset = tf.data.Dataset.from_generator(loader.batches, output_signature=signature)
    model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(dataset, shuffle=False, verbose=0)


if __name__ == "__main__":
    main()
