"""`compare`, Markdown, CSV, and the chart in the terminal."""

import csv
import re
from collections import Counter

import pytest
from browser import HOSTILE
from fake_gpu import card, install
from harness import JOBS, MIB, job, python, resource
from markdown_it import MarkdownIt


@pytest.mark.parametrize(
    ("before", "after", "verdict", "summary"),
    [
        ("leaky", "fixed", "fixed", "Fixed."),
        ("leaky", "better", "improved", "Better, but it still leaks."),
        ("leaky", "leaky", "not-fixed", "Not fixed."),
        ("better", "leaky", "worse", "Worse."),
        ("fixed", "leaky", "new-leak", "A new leak."),
        ("fixed", "fixed", "no-leak", "No leak in either run."),
    ],
)
def test_compare_says_whether_the_fix_worked(trained, before, after, verdict, summary):
    ids = getattr(trained, before).id, getattr(trained, after).id
    assert trained.oomcast.json("compare", *ids)["verdict"] == verdict
    done = trained.oomcast("compare", *ids, "--fail-on-leak")
    assert done.stdout.splitlines()[-1].startswith(summary)
    assert done.returncode == (0 if after == "fixed" else 3)


def test_compare_puts_the_figures_side_by_side(trained):
    result = trained.oomcast.json("compare", trained.leaky.id, trained.better.id)
    (memory,) = result["resources"]
    assert memory["remaining"] == pytest.approx(1 / 3, abs=0.1)
    for side, run, per_step in ("before", trained.leaky, 0.75 * MIB), ("after", trained.better, 0.25 * MIB):
        assert memory[side]["growth_bytes_per_step"] == pytest.approx(per_step, rel=0.15)
        assert memory[side]["peak_bytes"] == resource(run.report, "job")["peak_bytes"]
        assert 80 * MIB < memory[side]["start_bytes"] < 140 * MIB
        assert result[side]["steps_per_s"] == pytest.approx(20, rel=0.15)
        assert result[side]["findings"] == run.report["findings"]
    text = trained.oomcast("compare", trained.leaky.id, trained.better.id).stdout
    assert re.search(r"growth per hour +\+[\d.]+ GiB +\+[\d.]+ GiB\n", text)
    assert re.search(r"Python retention +\+[\d.]+ MiB/s training.py:\d+ +-\n", text)
    assert re.search(r"native leak +\+[\d.]+ MiB/s training.py:\d+ +\+", text)
    assert max(map(len, text.splitlines()[:-1])) <= 80


def test_a_run_that_is_too_short_proves_nothing(oomcast, trained):
    assert "needs two recordings" in oomcast("compare").stderr
    oomcast("run", "--", "true")
    trained.leaky.copy_to(oomcast.home / "runs")
    result = oomcast.json("compare")
    assert (result["before"]["run"]["id"], result["verdict"]) == (trained.leaky.id, "inconclusive")
    assert oomcast("compare", trained.leaky.id).returncode == 2
    assert oomcast("compare", trained.leaky.id, "nothing").returncode == 2


def test_markdown_has_the_assessment_and_keeps_the_jobs_text_as_code(trained):
    text = trained.oomcast("report", trained.leaky.id, "--markdown").stdout
    assert text.startswith("## Host memory leaks\n")
    assert re.search(r"\*\*Why:\*\* Python retention\. `training.py:\d+ train_step`", text)
    assert re.search(r"> +\d+ +scores.append", text)
    assert HOSTILE in text
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert "<td>host memory</td>" in html
    assert not re.search("<img|</script|<!--", html)
    assert trained.oomcast("report", "--markdown", trained.leaky.id).stdout == text
    assert trained.oomcast("report", trained.fixed.id, "--markdown", "--language", "zh").stdout.startswith(
        "## 没有泄漏"
    )


def test_csv_has_every_sample_is_no_formula_and_can_be_analyzed(trained, tmp_path):
    done = trained.oomcast("report", trained.leaky.id, "--csv", tmp_path / "series.csv")
    assert "host memory: leak" in done.stdout
    rows = [row for row in csv.DictReader((tmp_path / "series.csv").open()) if row["resource"] == "job"]
    memory = resource(trained.leaky.report, "job")
    assert len(rows) == memory["points"]
    assert {row["phase"] for row in rows} == {"", "train", "'=validate"}
    replayed = resource(trained.oomcast.json("analyze", tmp_path / "series.csv"), "job")
    for field in "verdict", "points", "peak_bytes", "limit_bytes":
        assert replayed[field] == memory[field]


def test_a_csv_of_host_and_gpu_memory_is_analyzed_series_by_series(oomcast, build_dir):
    install(oomcast, build_dir, [card(0)])
    oomcast.env["PYTHONPATH"] = f"{JOBS.parent / 'stand_ins'}:{JOBS.parent / 'support'}"
    report, _ = oomcast.watched(job("frameworks", "pooled_leak", "jax", 18), "--interval", "10ms")
    assert oomcast("report", "--csv", "series.csv").returncode == 0
    replayed = oomcast.json("analyze", "series.csv")
    recorded, read = (
        {each["name"]: (each["kind"], each["part_of"]) for each in result["resources"]} for result in (report, replayed)
    )
    assert read == recorded
    assert {"job", "gpu0"} < read.keys()
    rows = Counter(row["resource"] for row in csv.DictReader((oomcast.folder / "series.csv").open()))
    assert {each["name"]: each["points"] for each in replayed["resources"]} == rows
    # Each step triggers an extra sample, which must not fall in the same millisecond as a periodic one.
    assert rows["job"] == resource(report, "job")["points"]
    assert replayed["notices"] == []


def test_a_mistyped_id_is_not_taken_for_a_file_to_write(trained):
    assert trained.oomcast("report", "--csv", "19990101-0799").returncode == 2
    assert not (trained.oomcast.folder / "19990101-0799").exists()


def test_a_phase_is_recorded_for_as_long_as_it_lasts(oomcast):
    code = """if True:
        import time, oomcast
        def let_samples_pass():
            for _ in range(12):  # Many short sleeps, so that a stalled machine cannot use up the phase at once.
                time.sleep(0.05)
        for name in "load", "train", "load":
            with oomcast.phase(name):
                let_samples_pass()
            let_samples_pass()"""
    oomcast.watched(python(code), "--interval", "100ms")
    rows = [row for row in csv.DictReader(oomcast("report", "--csv").stdout.splitlines()) if row["resource"] == "job"]
    initials = "".join((row["phase"] or "-")[0] for row in rows)
    assert re.fullmatch("-*l{3,}-{3,}t{3,}-{3,}l{3,}-{3,}", initials), initials


def test_no_output_overwrites_a_recording_or_another_output(oomcast, trained):
    path = trained.fixed.copy_to(oomcast.folder)
    for flags in ["--html", path], ["--csv", "--markdown"], ["--json", "-", "--html", "/dev/stdout"]:
        done = oomcast("report", trained.leaky.path, *flags)
        assert (done.returncode, done.stdout) == (2, "")
    assert oomcast.json("report", path)["run"]["id"] == trained.fixed.id


def test_the_summary_has_a_chart_in_what_the_locale_can_show(trained, oomcast):
    chart = re.search(r"\n( +\d+ MiB \|.*\n.*\n.*\n.*MiB \|.*)\n +0 +\d+ s\n", trained.leaky.said)[1]
    rows = chart.splitlines()
    # The last samples may fall into the job's exit, so the peak need not be the last column.
    peak = rows[0].rindex("#")
    assert [row[peak] for row in rows] == ["#"] * 4
    assert rows[0].count("#") < 10 < rows[-1].count("#")
    starts = [row.index("#") for row in rows]
    assert starts[0] > starts[1] > starts[2] > starts[3]
    assert trained.leaky.said.isascii()
    oomcast.env["LC_ALL"] = "en_US.utf8"
    assert "█" in oomcast("report", trained.leaky.path).stdout
