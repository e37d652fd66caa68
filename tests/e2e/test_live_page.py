"""The dashboard that --listen serves, in Chromium."""

import json
import re
import signal
import urllib.parse

from browser import HOSTILE, expect
from cluster import QUICK, Node, Served, get
from harness import job, wait_for


def ignore_failed_requests(tab):
    tab.complaints = [text for text in tab.complaints if not text.startswith("Failed to load resource")]


def test_a_run_is_listed_opens_and_updates_until_the_connection_is_lost(tab, oomcast):
    flags = ["--listen", 0, "--limit", "1GiB", "--interval", "100ms"]
    served = Served(oomcast.start("run", *flags, "--", *job("training", 55, 256, 0, HOSTILE)))
    page = tab.open(served.dashboard)
    expect(page.locator("#live")).to_have_text("Live")
    expect(page.locator("#jobs .name")).to_contain_text(HOSTILE)
    assert served.token not in page.url
    page.reload()
    expect(page.locator("#jobs .name")).to_contain_text(HOSTILE)
    page.locator("#jobs a").press("Enter")
    expect(page.locator("h1")).to_have_text("Host memory is leaking")
    expect(page.locator("#why")).to_contain_text("train_step")

    page.get_by_label("Zoom in").click()
    page.get_by_label("Search functions and files").fill("train_step")
    zoomed, before = tab.shown_time("job"), tab.plotted("job")
    after = wait_for(lambda: (rows := tab.plotted("job")) != before and rows)
    assert after[: len(before)] == before
    assert after[-1][1][2] > before[-1][1][2]
    assert tab.shown_time("job") == zoomed
    expect(page.get_by_label("Search functions and files")).to_be_focused()
    expect(page.locator(".flame .match")).to_have_count(1)
    page.locator("h1").dblclick()
    expect(page.locator("#assessment")).not_to_have_text(page.locator("#assessment").text_content())
    tab.assert_well_behaved()

    served.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"Connection lost.*What you see is \d+ s old"))
    expect(page.locator("#live")).to_have_text("Not live")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_role("alert")).to_contain_text("连接已断开")
    assert len(tab.plotted("job")) >= len(after)
    ignore_failed_requests(tab)


def test_an_agents_jobs_are_in_order_of_time_left_and_it_may_hang_and_recover(tab, oomcast):
    oomcast.configure(QUICK)
    node = Node(oomcast)
    served = node.agent()
    page = tab.open(served.dashboard)
    expect(page.locator("h1")).to_have_text("No job is being watched")
    for rate in 0, 4, 2:
        node.start(job("drip", rate))
    expect(page.locator("h1")).to_have_text("3 jobs, 2 leaking")
    expect(page.locator("#jobs .name b")).to_have_text([re.compile(f"drip.py {rate}$") for rate in (4, 2, 0)])
    page.locator("#jobs a").last.click()
    expect(page.locator("h1")).to_have_text("No leak")
    page.get_by_role("link", name="All jobs").click()
    expect(page.locator("#jobs li")).to_have_count(3)
    tab.assert_well_behaved()

    served.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    served.process.send_signal(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.evaluate("location.hash = '#job=node-a/none'")
    expect(page.get_by_role("alert")).to_contain_text("This job has ended")
    ignore_failed_requests(tab)


def test_a_visitor_sees_no_code_without_the_token(tab, oomcast):
    oomcast.configure('[server]\ntoken = "open-sesame-0123456789"\n')
    flags = ["--listen", 0, "--limit", "1GiB", "--interval", "100ms"]
    served = Served(oomcast.start("run", *flags, "--", *job("training", 55, 256, 0)))
    wait_for(lambda: [each for each in served.jobs() if each["findings"]])
    overview = get(f"{served.url}/api/overview")[1]
    view = f"{served.url}/api/view/{urllib.parse.quote(json.loads(overview)['jobs'][0]['key'], safe='')}"
    private = ["training.py", "train_step", "scores", "=validate", "python3", "kernel"]
    wait_for(lambda: all(word in get(f"{view}?token={served.token}")[1] for word in private))
    assert [word for word in private if word in overview + get(view)[1]] == []
    assert get(f"{served.url}/", Host="elsewhere.example")[0] == 403

    page = tab.open(f"{served.url}/")
    page.locator("#jobs a").click()
    expect(page.locator("#why")).to_contain_text("Hidden")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("form")).to_contain_text("That is not the server's token")
    page.get_by_label("Token").fill("open-sesame-0123456789")
    page.keyboard.press("Enter")
    expect(page.locator("#why")).to_contain_text("train_step")
    expect(page.locator("form")).to_be_hidden()
