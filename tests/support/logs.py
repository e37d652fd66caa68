"""Plain series with a sample every 30 s, for a limit of 64 GiB."""

import random

from harness import GIB


def write_log(path, minutes, gib_at):
    noise = random.Random(path.name)
    rows = (f"{t},{int(GIB * (gib_at(t / 60) + 0.1 * noise.random()))}\n" for t in range(0, 60 * minutes, 30))
    path.parent.mkdir(exist_ok=True)
    path.write_text("t_s,used_bytes\n" + "".join(rows))
    return path


def write_leak(path):
    return write_log(path, 178, lambda minute: 20 + 44 * max(0, minute - 60) / 120)


def write_healthy_logs(folder, count):
    for number in range(count):
        write_log(folder / f"run{number}.csv", 240, lambda minute: 20 + minute % 10 / 5)
    return folder
