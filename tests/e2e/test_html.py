"""The HTML report, in Chromium."""

import csv
import json
import re
import sqlite3

import pytest
from browser import HOSTILE, expect
from fake_gpu import card, install
from harness import GIB, JOBS, MIB, job, python, resource


def test_the_first_screen_answers_the_four_questions(tab, trained):
    page = tab.open(trained.leaky.html)
    top = trained.leaky.report["findings"][0]
    expect(page.locator("h1")).to_have_text("Host memory leaks")
    expect(page.locator("#when")).to_contain_text(
        f"It had about {resource(trained.leaky.report, 'job')['eta_s']:.0f} s"
    )
    expect(page.locator("#why")).to_contain_text(f"Python retentiontraining.py:{top['line']} train_step")
    expect(page.locator("#actions")).to_contain_text(top["advice"])
    expect(page.locator("#assessment")).to_be_in_viewport(ratio=1)


def test_a_healthy_run_says_so_and_no_more(tab, trained):
    page = tab.open(trained.fixed.html)
    expect(page.locator("h1")).to_have_text("No leak")
    for part in "#when", "#why", "#actions", "#findings", "#flame", "#alerts":
        expect(page.locator(part)).to_be_hidden()
    expect(tab.chart("job")).to_be_visible()


def test_what_is_plotted_is_what_the_json_and_the_csv_say(tab, trained):
    tab.open(trained.leaky.html)
    memory = resource(trained.leaky.report, "job")
    plotted = [(time, sizes[2]) for time, sizes in tab.plotted("job")]
    rows = csv.DictReader(trained.oomcast("report", trained.leaky.id, "--csv").stdout.splitlines())
    samples = [row for row in rows if row["resource"] == "job"]
    assert len(plotted) == memory["points"]
    assert max(size for _, size in plotted) == memory["peak_bytes"]
    assert [size for _, size in plotted] == [int(row["peak_bytes"]) for row in samples]
    assert [time for time, _ in plotted] == pytest.approx([float(row["t_s"]) for row in samples], abs=0.002)

    peaks = [max(size or 0 for size in line) for line in list(zip(*tab.plotted("processes"), strict=True))[1:]]
    assert sorted(peaks) == sorted(each["peak_bytes"] for each in trained.leaky.report["processes"])
    assert max(sum(row[1:]) for row in tab.plotted("kinds")) == pytest.approx(memory["peak_bytes"], abs=3)


def test_the_curve_the_limit_and_the_forecast_are_painted_where_they_belong(tab, trained):
    page = tab.open(trained.leaky.html)
    memory = resource(trained.leaky.report, "job")
    rows = tab.plotted("job")
    time, (_, size, _) = rows[len(rows) // 3]
    limit, used, now = memory["limit_bytes"], memory["used_bytes"], trained.leaky.report["run"]["duration_s"]
    assert tab.is_painted("job", time, size)
    assert tab.is_painted("job", time, limit)
    assert not tab.is_painted("job", now, (used + limit) / 2)
    ahead = now + memory["eta_s"] / 4
    assert tab.is_painted("job", ahead, used + (limit - used) / 4)
    assert not tab.is_painted("job", ahead, used / 2)
    expect(page.locator("#alerts li")).to_have_count(len(memory["alerts"]))


def test_dragging_zooms_every_chart_and_a_double_click_undoes_it(tab, trained):
    page = tab.open(trained.leaky.html)
    whole = tab.shown_time("job")
    box = tab.chart("job").bounding_box()
    start, end = (tab.chart("job").evaluate("({ graph }, t) => graph.toDomXCoord(t)", t) for t in (3, 6))
    page.mouse.move(box["x"] + start, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + end, box["y"] + 50, steps=3)
    page.mouse.up()
    assert tab.shown_time("job") == tab.shown_time("processes") == pytest.approx([3, 6], abs=0.1)
    page.get_by_label("Zoom in").click()
    assert tab.shown_time("job") == pytest.approx([3.75, 5.25], abs=0.1)
    tab.chart("job").dblclick()
    assert tab.shown_time("job") == whole


def test_keys_read_values_steps_and_phases_and_zoom(tab, trained):
    page = tab.open(trained.leaky.html)
    tab.chart("job").focus()
    readouts = []
    for _ in range(25):
        page.keyboard.press("ArrowRight")
        readouts.append(tab.chart("job").locator(".readout").text_content())
    assert any(re.search(r"Use \d+ MiBLimit 512 MiBStep \d+Phase train", text) for text in readouts), readouts
    whole = tab.shown_time("job")
    page.keyboard.press("+")
    start, end = tab.shown_time("job")
    assert end - start == pytest.approx((whole[1] - whole[0]) / 2)
    page.keyboard.press("0")
    assert tab.shown_time("job") == whole
    expect(page.locator("#timeline .legend").first).to_contain_text("train=validate")


def test_the_flame_graph_has_growth_for_width_and_can_be_searched(tab, trained):
    page = tab.open(trained.leaky.html)
    (native,) = [each for each in trained.leaky.report["findings"] if each["library"] == "libleaky.so"]
    box = page.locator(".flame .native", has_text="fill_buffer")
    full = page.locator(".flame").bounding_box()["width"]
    assert box.bounding_box()["width"] / full == pytest.approx(native["share"], abs=0.03)
    expect(page.locator(".flame .python", has_text="load_batch")).to_be_visible()

    page.get_by_label("Search functions and files").fill("LIBLEAKY")
    expect(page.locator(".flame .match")).to_have_text(["decode libleaky.so", "fill_buffer libleaky.so"])
    share = int(re.match(r"(\d+)% of the growth matches", page.locator("#flame-found").text_content())[1])
    assert share / 100 == pytest.approx(native["share"], abs=0.03)
    page.get_by_label("Search functions and files").fill("(no such")
    expect(page.locator("#flame-found")).to_have_text("0% of the growth matches")

    for key in "Tab", "ArrowDown", "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Native leak")
    assert box.bounding_box()["width"] / full > 0.9
    page.keyboard.press("Escape")
    assert box.bounding_box()["width"] / full < 0.5


def test_commands_and_source_stay_text(tab, trained):
    page = tab.open(trained.leaky.html)
    expect(page.locator("#job code")).to_contain_text(HOSTILE)
    line = (JOBS / "training.py").read_text().splitlines()[trained.leaky.report["findings"][0]["line"] - 1]
    assert "</script>" in line
    expect(page.locator(".source mark").first).to_contain_text(line)
    expect(page.locator("#environment")).to_contain_text(trained.leaky.report["environment"]["kernel"])


def test_the_policy_blocks_markup_that_gets_into_the_page(tab, trained, tmp_path):
    injected = "<script>document.body.id = 'ran'</script><p style='color: red' onclick='alert(1)'>x</p><noscript>"
    (tmp_path / "changed.html").write_text(trained.fixed.html.read_text().replace("<noscript>", injected))
    page = tab.open(tmp_path / "changed.html")
    page.get_by_text("x", exact=True).click()
    assert page.evaluate("document.body.id") == ""
    assert len(tab.complaints) == 3
    assert all("Content Security Policy" in text for text in tab.complaints)
    tab.complaints.clear()


def test_language_and_theme_follow_the_reader(tab, trained, tmp_path):
    assert (
        trained.oomcast("report", trained.leaky.id, "--html", tmp_path / "zh.html", "--language", "zh").returncode == 0
    )
    tab.page.emulate_media(color_scheme="dark")
    page = tab.open(tmp_path / "zh.html")
    expect(page.locator("h1")).to_have_text("主机内存存在泄漏")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 25)")
    page.get_by_label("放大", exact=True).click()
    zoomed = tab.shown_time("job")
    page.get_by_role("button", name="English").click()
    page.get_by_role("button", name="Light").click()
    expect(page.locator("h1")).to_have_text("Host memory leaks")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    assert tab.shown_time("job") == zoomed
    page.get_by_role("button", name="中文").click()
    tab.assert_well_behaved()
    tab.requests.clear()
    expect(tab.open(trained.fixed.html).locator("h1")).to_have_text("No leak")


def test_nothing_sticks_out_on_a_phone(tab, trained):
    page = tab.open(trained.leaky.html)
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth === 360")
    assert 280 < tab.chart("job").locator("canvas").first.bounding_box()["width"] < 360


def test_a_killed_run_says_how_early_it_was_warned_about(tab, trained, tmp_path):
    path = trained.leaky.copy_to(tmp_path)
    with sqlite3.connect(path) as database:
        database.execute("UPDATE run SET oom_killed = 1, signal = 9, exit_code = NULL")
    assert trained.oomcast("report", path, "--html", tmp_path / "killed.html").returncode == 0
    page = tab.open(tmp_path / "killed.html")
    expect(page.locator("h1")).to_have_text("Killed for lack of memory")
    expect(page.locator("#when")).to_contain_text(re.compile(r"After \d+ sThe first warning came \d+ s earlier"))


def test_a_job_that_runs_out_of_gpu_memory(tab, oomcast, build_dir):
    install(oomcast, build_dir, [card(0), card(1)])
    oomcast.env["PYTHONPATH"] = f"{JOBS.parent / 'stand_ins'}:{JOBS.parent / 'support'}"
    oomcast("run", "--html", "gpu.html", "--json", "gpu.json", "--", *job("frameworks", "pooled_leak", "jax"))
    page = tab.open(oomcast.folder / "gpu.html")
    expect(page.locator("h1")).to_have_text("Ran out of GPU memory")
    expect(page.locator("#timeline h3").first).to_have_text("GPU 0 memory")
    peak = resource(json.loads((oomcast.folder / "gpu.json").read_text()), "gpu0")["peak_bytes"]
    assert max(sizes[2] for _, sizes in tab.plotted("gpu0")) == peak
    expect(page.locator("#breakdown")).to_contain_text("in tensors")
    expect(page.locator("#environment")).to_contain_text("2 x Fake A1")


def test_a_week_long_log_keeps_each_spike(tab, oomcast):
    spikes = {time: 30 * GIB + time for time in range(5000, 604_800, 20_020)}
    rows = (f"{time},{spikes.get(time, 8 * GIB + time % 997 * MIB)}\n" for time in range(0, 604_800, 10))
    (oomcast.folder / "week.csv").write_text("t_s,used_bytes\n" + "".join(rows))
    assert oomcast("analyze", "week.csv", "--engine", "rules", "--html", "week.html").returncode == 0
    page = tab.open(oomcast.folder / "week.html")
    assert {time: sizes[2] for time, sizes in tab.plotted("job") if sizes[2] > 10 * GIB} == spikes
    expect(page.locator("#job")).to_have_text("week.csv")


def test_a_log_in_unix_time_is_drawn_from_its_start(tab, oomcast):
    rows = (f"{1_700_000_017 + time},{GIB}\n" for time in range(3600))
    (oomcast.folder / "unix.csv").write_text("t_s,used_bytes\n" + "".join(rows))
    assert oomcast("analyze", "unix.csv", "--html", "unix.html").returncode == 0
    tab.open(oomcast.folder / "unix.html")
    expect(tab.chart("job").locator(".dygraph-axis-label-x").nth(1)).to_have_text("5 min")


def test_watch_writes_a_page_and_so_does_a_job_that_is_over_at_once(tab, oomcast):
    sleeper = oomcast.spawn(python("import time; time.sleep(1)"))
    assert oomcast("watch", sleeper.pid, "--html", "watched.html").returncode == 0
    assert oomcast("run", "--html", "brief.html", "--", "true").returncode == 0
    tab.open(oomcast.folder / "watched.html")
    expect(tab.page.locator("h1")).to_have_text("Too short to judge")
    tab.assert_well_behaved()
    tab.requests.clear()
    tab.open(oomcast.folder / "brief.html")
    expect(tab.page.locator("h1")).to_have_text(re.compile("Too short to judge|No sample was taken"))


def test_a_comparison_overlays_the_two_runs(tab, trained, tmp_path):
    runs = trained.leaky, trained.fixed
    assert trained.oomcast("compare", *(run.id for run in runs), "--html", tmp_path / "fix.html").returncode == 0
    page = tab.open(tmp_path / "fix.html")
    expect(page.locator("h1")).to_have_text("Fixed")
    _, after, before = (max(size or 0 for size in line) for line in zip(*tab.plotted("job"), strict=True))
    assert [before, after] == [resource(run.report, "job")["peak_bytes"] for run in runs]
    expect(page.get_by_role("row", name="Command")).to_contain_text(HOSTILE)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--html", "-"], "--html cannot go to the job's own output"),
        (["--html", "no/such/folder.html"], "--html: cannot write"),
        (["--html", "same", "--json", "./same"], "--json and --html go to the same place"),
    ],
)
def test_a_bad_place_for_the_page_is_refused_before_the_job_starts(oomcast, flags, message):
    done = oomcast("run", *flags, "--", "touch", "started")
    assert (done.returncode, message in done.stderr, (oomcast.folder / "started").exists()) == (2, True, False)
