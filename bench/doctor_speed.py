"""How long `oomcast doctor` takes, beside the commands that people run to the same end.

`pip check` compares declared requirements, and PyTorch's `collect_env` lists versions without judging them.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

OOMCAST = Path(__file__).resolve().parent.parent / "build" / "bin" / "oomcast"


def timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    # Status 1 with an answer is a problem that was found.
    if done.returncode > 1 or not done.stdout:
        raise SystemExit(f"{' '.join(command)} failed: {done.stderr}")
    return seconds, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="a Python that has torch and pip")
    parser.add_argument("--oomcast", default=str(OOMCAST))
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    commands = {
        "oomcast doctor": [args.oomcast, "doctor", "--python", args.python, "--json", "-"],
        "pip check": [args.python, "-m", "pip", "check"],
        "torch.utils.collect_env": [args.python, "-m", "torch.utils.collect_env"],
    }
    # The first round fills the page cache, and is left out.
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(args.rounds + 1)][1:]
    for name in commands:
        seconds = [each[name][0] for each in rounds]
        print(f"{name}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")
    # An early answer is worth less if it left something out.
    reports = [json.loads(each["oomcast doctor"][1])["checks"] for each in rounds]
    late = {check["detail"] for checks in reports for check in checks if "--timeout" in (check["advice"] or "")}
    print("Cut short by the timeout:", " | ".join(sorted(late)) or "nothing")


if __name__ == "__main__":
    main()
