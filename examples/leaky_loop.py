"""A simulated training loop that keeps every batch's predictions. It needs nothing but Python.

oomcast run --limit 768MiB -- python3 examples/leaky_loop.py
"""

import argparse
import sys
import time

STEPS_PER_SECOND = 10
PREDICTION_BYTES = 1_500_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--fixed", action="store_true", help="keep only the latest predictions")
    args = parser.parse_args()

    weights = bytearray(b"w") * (100 << 20)
    predictions: list[bytes] = []
    steps = int(args.seconds * STEPS_PER_SECOND)
    start = time.monotonic()
    for step in range(1, steps + 1):
        predictions.append(bytes(weights[:PREDICTION_BYTES]))
        if args.fixed:
            del predictions[:-10]
        if sys.stderr.isatty():
            print(f"\rtraining [{'#' * (30 * step // steps):<30}] step {step}/{steps}", end="", file=sys.stderr)
        time.sleep(max(0.0, start + step / STEPS_PER_SECOND - time.monotonic()))
    if sys.stderr.isatty():
        print(file=sys.stderr)


if __name__ == "__main__":
    main()
