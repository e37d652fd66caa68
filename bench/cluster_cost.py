"""What `oomcast agent --from-prometheus` costs on one core, for 10,000 series in a real Prometheus.

8,000 are GPUs and 2,000 containers. All are noisy, and one in twenty leaks. The agent reads two hours of the past, and
then follows the present while it is scraped. The peer is Prometheus's `predict_linear` over an hour of the same series.
"""

import argparse
import contextlib
import random
import socket
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import psutil
from process_cpu import cpu_seconds
from services import fetch, started

MIB = 1 << 20
PODS, GPUS_IN_POD, STEP_S, PAST_S, FUTURE_S = 2000, 4, 30, 7200, 1500
PEER = 'predict_linear({__name__=~"DCGM_FI_DEV_FB_USED|container_memory_rss"}[1h], 3600)'


def lines(now: int) -> Iterator[str]:
    draw = random.Random(1)
    times = range(now - PAST_S, now + FUTURE_S, STEP_S)

    def usage() -> list[int]:
        leak = draw.uniform(1, 3) if draw.random() < 0.05 else 0
        return [round(50_000 + leak * (second - times[0]) + draw.uniform(0, 200)) for second in times]

    for number in range(PODS):
        owner = f'namespace="team-{number % 20}",pod="job-{number // 8}-worker-{number % 8}",container="pytorch"'
        host = f'{owner},id="/kubepods/{draw.getrandbits(256):064x}",image="trainer:1",node="gpu-{number // 2}"'
        all_series = {
            f"container_memory_rss{{{host}}}": [value * MIB for value in usage()],
            f"container_spec_memory_limit_bytes{{{host}}}": [80_000 * MIB] * len(times),
        }
        for gpu in range(GPUS_IN_POD):
            card = f'{owner},gpu="{gpu}",UUID="GPU-{draw.getrandbits(128):032x}",Hostname="gpu-{number // 2}"'
            used = all_series[f"DCGM_FI_DEV_FB_USED{{{card}}}"] = usage()
            all_series[f"DCGM_FI_DEV_FB_FREE{{{card}}}"] = [80_000 - value for value in used]
        for name, values in all_series.items():
            yield "".join(f"{name} {value} {second}\n" for value, second in zip(values, times, strict=True))
    yield "# EOF\n"


def fetch_if_ready(url: str) -> str:
    with contextlib.suppress(OSError):
        return fetch(url)
    return ""


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return f"127.0.0.1:{holder.getsockname()[1]}"


@contextlib.contextmanager
def serving(command: list[str], folder: Path) -> Iterator[psutil.Process]:
    environment = {"OOMCAST_HOME": str(folder), "PATH": "/usr/bin:/usr/local/bin"}
    with started(command, env=environment, stderr=subprocess.DEVNULL) as process:
        yield psutil.Process(process.pid)


def measure(oomcast: str, rounds: int, url: str, server: psutil.Process, folder: Path) -> None:
    address, start = free_address(), time.monotonic()
    with serving([oomcast, "agent", "--cpu", "0", "--listen", address, "--from-prometheus", url], folder) as agent:
        while "last_round" not in fetch_if_ready(f"http://{address}/metrics"):
            time.sleep(0.5)
        print(f"Backfill: {time.monotonic() - start:.0f} s, of which the agent's CPU {cpu_seconds([agent]):.0f} s")
        before, text = [cpu_seconds([each]) for each in (agent, server)], ""
        for _ in range(rounds):
            time.sleep(STEP_S)
            text = fetch(f"http://{address}/metrics")
        ours, theirs = ((cpu_seconds([each]) - was) / rounds for each, was in zip((agent, server), before, strict=True))
        print(f"Each {STEP_S} s: the agent {ours:.2f} s of CPU, Prometheus {theirs:.2f} s")
        print(f"Resident: {agent.memory_info().rss / MIB:.0f} MiB")
        print(
            f"Forecasts: {text.count('oomcast_forecast_engine_info{')}; {text.count('{')} series, {len(text):,} bytes"
        )
    was = cpu_seconds([server])
    for _ in range(rounds):
        assert "success" in fetch(f"{url}/api/v1/query?{urllib.parse.urlencode({'query': PEER})}")
    print(f"predict_linear: {(cpu_seconds([server]) - was) / rounds:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oomcast", default="build/bin/oomcast")
    parser.add_argument("--rounds", type=int, default=6)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, address = Path(name), free_address()
        with (folder / "past.txt").open("w") as file:
            file.writelines(lines(int(time.time())))
        load = ["promtool", "tsdb", "create-blocks-from", "openmetrics", f"{folder}/past.txt", f"{folder}/tsdb"]
        subprocess.run(load, check=True, capture_output=True)
        flags = ["--config.file=/dev/null", f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"]
        with serving(["prometheus", *flags], folder) as server:
            while not fetch_if_ready(f"http://{address}/-/ready"):
                time.sleep(0.1)
            measure(arguments.oomcast, arguments.rounds, f"http://{address}", server, folder)


if __name__ == "__main__":
    main()
