"""The page for a 7-day run with 64 processes and 8 GPUs: its size, its peaks, and how soon Chromium has drawn it.

The peer is Plotly, which memray's reports draw with. It gets the recorded samples of the host and the GPUs alone.
Each time is from the start of navigation to the first frame with every chart, and is the median of the rounds.
"""

import argparse
import csv
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from plotly import graph_objects

ROUNDS = 5
WHEN_DRAWN = """selector => new Promise(done => {
  const look = () => document.querySelector(selector)
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : requestAnimationFrame(look);
  look();
})"""
PLOTTED = """() => {
  const { graph } = document.querySelector('[data-chart="job"]');
  return Array.from({ length: graph.numRows() }, (_, row) => graph.getValue(row, 1)[2]);
}"""


def write_peer(samples: Path, page: Path) -> None:
    lines: dict[str, list[tuple[float, int]]] = {}
    with samples.open() as file:
        for row in csv.DictReader(file):
            if row["resource"].isalnum():
                lines.setdefault(row["resource"], []).append((float(row["t_s"]), int(row["peak_bytes"])))
    traces = [
        graph_objects.Scatter(name=name, x=[t for t, _ in points], y=[size for _, size in points])
        for name, points in lines.items()
    ]
    graph_objects.Figure(traces).write_html(page, include_plotlyjs=True)


def seconds_to_draw(browser: Browser, path: Path, selector: str) -> float:
    times = []
    for _ in range(ROUNDS):
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(path.as_uri(), wait_until="commit")
            times.append(float(page.evaluate(WHEN_DRAWN, selector)) / 1000)
    return statistics.median(times)


def measure(programs: Path, folder: Path) -> None:
    recording, ours, theirs = folder / "week.oomcast", folder / "oomcast.html", folder / "plotly.html"
    printed = subprocess.check_output([programs / "week_recording", recording], text=True)
    spikes = [int(line.split()[1]) for line in printed.splitlines()]
    start = time.monotonic()
    subprocess.run([programs / "oomcast", "report", recording, "--html", ours], check=True, stdout=subprocess.DEVNULL)
    print(f"oomcast report --html took {time.monotonic() - start:.1f} s")
    with (folder / "samples.csv").open("w") as file:
        subprocess.run([programs / "oomcast", "report", recording, "--csv"], check=True, stdout=file)
    write_peer(folder / "samples.csv", theirs)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        for path, selector in (ours, '[data-chart="gpu7 kinds"] canvas'), (theirs, ".scatterlayer path"):
            seconds = seconds_to_draw(browser, path, selector)
            print(f"{path.stem:<8}{path.stat().st_size / 1e6:>6.2f} MB, drawn in {seconds:.2f} s")
        page = browser.new_page()
        page.goto(ours.as_uri())
        print(
            f"{len(set(page.evaluate(PLOTTED)).intersection(spikes))} of {len(spikes)} spikes are plotted to the byte"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=Path("build"))
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the pages")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(args.build_dir.resolve() / "bin", (args.keep or Path(folder)).resolve())


if __name__ == "__main__":
    main()
