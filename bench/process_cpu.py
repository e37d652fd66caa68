from pathlib import Path

import psutil


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """The scheduler's count over all their threads, which is exact to the nanosecond."""
    tasks = [task for process in processes for task in Path(f"/proc/{process.pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
