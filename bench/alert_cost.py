"""What a channel costs: one message beside Apprise's, and a leaking job's sampling and exit as its server fails."""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
from process_cpu import cpu_seconds

MIB = 1 << 20
INTERVAL_S = 0.1
LEAK = """
import sys, time
kept = []
for _ in range(int(sys.argv[1]) * 10):
    kept.append(b"x" * (1 << 20)); time.sleep(0.1)
print(flush=True); input(); print(time.monotonic())
"""


class Accept(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def median_ms(command: list[str]) -> float:
    times = []
    for _ in range(15):
        start = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.monotonic() - start)
    return 1000 * statistics.median(times)


def watch_a_leak(oomcast: str, port: int | None, seconds: int) -> str:
    with tempfile.TemporaryDirectory() as home:
        config, report = Path(home, "config.toml"), Path(home, "report.json")
        config.write_text(f'interval = {INTERVAL_S}\nloading_time = "1s"\nlimit = "{15 * seconds}MiB"\n')
        notify = ["--notify", f"http://127.0.0.1:{port}/"] if port else []
        flags = ["--config", str(config), "--json", str(report), *notify]
        with subprocess.Popen(
            [oomcast, "run", *flags, "--", sys.executable, "-c", LEAK, str(seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OOMCAST_HOME": home},
        ) as run:
            assert run.stdout is not None
            run.stdout.readline()
            family = psutil.Process(run.pid).children(recursive=True)
            senders = [process for process in family if process.name() == "oomcast-sender"]
            pss, cpu = sum(each.memory_full_info().pss for each in senders), cpu_seconds(senders)
            job_ended = float(run.communicate(b"\n")[0])
        delay = time.monotonic() - job_ended
        result = json.loads(report.read_text())
    job = next(each for each in result["resources"] if each["name"] == "job")
    assert any(alert["level"] == "critical" for alert in job["alerts"])
    samples = job["points"] * INTERVAL_S / result["run"]["duration_s"]
    return f"{samples:>9.1%}{delay:>10.2f} s{pss / MIB:>10.1f} MiB{1000 * cpu:>10.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oomcast", default="build/bin/oomcast")
    parser.add_argument("--apprise", default="apprise")
    parser.add_argument("--seconds", type=int, default=30, help="for how long each job leaks")
    args = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    with HTTPServer(("127.0.0.1", 0), Accept) as server, socket.create_server(("127.0.0.1", 0)) as silent:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/"
        ours = median_ms([args.oomcast, "alert", "test", "--config", os.devnull, "--notify", f"http://{place}"])
        theirs = median_ms([args.apprise, "--body", "test", f"json://{place}"])
        print(f"One message, start to exit: oomcast {ours:.0f} ms, Apprise {theirs:.0f} ms")

        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            ports = {
                "answers": server.server_port,
                "is down": closed.getsockname()[1],
                "hangs": silent.getsockname()[1],
            }
            print(f"{'server':<10}{'samples':>9}{'exit delay':>12}{'sender PSS':>14}{'sender CPU':>13}")
            for name, port in ({"none": None} | ports).items():
                print(f"{name:<10}{watch_a_leak(args.oomcast, port, args.seconds)}", flush=True)


if __name__ == "__main__":
    main()
