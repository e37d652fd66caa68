"""The messages that the channels get about a live job."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from alerting import QUICK, channel, start_leak
from fake_gpu import XID, card, install
from harness import JOBS, MIB, LiveRun, alerts, figure, job, read_until, source_line, wait_for
from servers import PASSWORD, USER, Alertmanager, MailServer
from web_services import PATHS, SECRET, TOKEN

STEPPED = ["run", "--limit", "4GiB", "--", *job("leak_until_critical", "in-steps")]


def test_a_leak_gives_warning_critical_and_the_end_in_order_on_every_channel(oomcast, web, serve, authority):
    mail = serve(MailServer(authority, "starttls"))
    login = {"username": USER, "secret": PASSWORD, "ca_file": str(authority.file)}
    email = channel(f"smtp://127.0.0.1:{mail.port}", to="a@example.com", **login)
    oomcast.configure(QUICK + email + "".join(channel(web.url(service)) for service in PATHS))
    process = oomcast.start(*STEPPED)
    wait_for(lambda: len(web.accepted) == 2 * len(PATHS) and len(mail.mails) == 2)
    done = oomcast.complete(process, "exit 0\n")
    assert "undelivered" not in done.stderr

    for texts in [*map(web.texts, PATHS), [each["Subject"] for each in mail.mails]]:
        assert [text.split()[1] for text in texts] == ["WARNING", "CRITICAL", "ENDED"]
    assert web.refused == []
    assert [each["In-Reply-To"] for each in mail.mails] == [None, *[mail.mails[0]["Message-ID"]] * 2]

    opened, critical, ended = web.posts()
    assert [post["stage"] for post in web.posts()] == ["opened", "escalated", "ended"]
    assert {post["reason"] for post in web.posts()} == {"growth"}
    assert opened["id"] == critical["incident"] == ended["incident"] != critical["id"]
    assert 0 < critical["eta_low_s"] <= critical["eta_s"] <= critical["eta_high_s"] < 900
    assert critical["used_bytes"] < critical["limit_bytes"] == 4 << 30
    assert "kept.append" in source_line(critical["findings"][0])
    for part in (
        "leak_until_critical.py in-steps",
        "per step since step",
        "1. Save a checkpoint now.",
        "2. Objects from",
    ):
        assert part in critical["text"]
    assert "the job exited with status 0" in ended["title"]
    assert oomcast("report", critical["text"].split("oomcast report ")[1].split()[0]).returncode == 0


def test_a_neighbour_on_the_card_is_named_everywhere_and_the_job_is_rescued(oomcast, web, build_dir):
    scenario = install(oomcast, build_dir, [card()])
    oomcast.configure(QUICK + '[gpu]\ninterval = "50ms"\n' + channel(web.url("webhook")))
    rescue = oomcast.folder / "rescue"
    rescue.write_text('#!/bin/sh\necho "rescued from a $OOMCAST_REASON"\n')
    rescue.chmod(0o700)
    neighbour = oomcast.spawn(["cat"])
    run = LiveRun(oomcast, job("gpu"), "--limit", "1GiB", "--on-critical", f"exec:{rescue}")

    # The neighbour grows by the same amount for each poll of the driver.
    polls = 0
    while "CRITICAL" not in run.stderr:
        report = run.until(lambda report, seen=polls: (figure(report, "gpu0", "points") or 0) > seen)
        polls = figure(report, "gpu0", "points")
        assert polls < 800, "the card is nearly full, and there was no critical alert"
        scenario.hold(neighbour.pid, polls * 16 * MIB, "0", "compute")
    run.until_printed("rescued from a neighbour")
    wait_for(web.posts)
    report = run.finish()

    named = f"cat (pid {neighbour.pid}) outside the job"
    assert named in run.stderr
    assert named in oomcast("report").stdout
    post = web.posts()[0]
    assert (post["reason"], post["neighbour"], post["findings"]) == (
        "neighbour",
        {"pid": neighbour.pid, "name": "cat"},
        [],
    )
    assert {each["reason"] for each in alerts(report)} == {"neighbour"}
    assert (
        alerts(report)
        == alerts(oomcast.json("report"))
        == alerts(oomcast.json("analyze", oomcast.recording_of(report)))
    )


def test_each_channel_has_its_level_and_its_language(oomcast, web):
    oomcast.configure(QUICK + 'language = "zh"\n' + channel(web.url(), min_level="critical", language="en"))
    assert oomcast(STEPPED[0], "--notify", web.url("wecom"), *STEPPED[1:]).returncode == 0
    assert web.stages() == [("opened", "critical"), ("ended", "resolved")]
    assert [text.split()[1] for text in web.texts("wecom")] == ["警告", "严重", "已结束"]
    assert "2. 这一行产生的对象被保留了" in web.texts("wecom")[1]


def test_a_healthy_job_sends_and_stores_nothing(oomcast, web):
    oomcast.configure(QUICK)
    report, _ = oomcast.watched(job("host", "nothing", 0.3), "--notify", web.url())
    assert web.attempts == []
    assert list(oomcast.home.glob("outbox/*.json")) == []
    assert [process["name"] for process in report["processes"] if "oomcast" in process["name"]] == []


def test_an_oom_kill_is_one_last_message_with_the_cause(oomcast, web):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("no user namespaces here")
    oomcast.configure(QUICK + channel(web.url()))
    # Only the kernel's count of kills is faked, in a private mount namespace.
    vmstat = oomcast.folder / "vmstat"
    vmstat.write_text("oom_kill 0\n")
    script = f'mount --bind {vmstat} /proc/vmstat; mount -t tmpfs none /sys/fs/cgroup; exec "$@"'
    command = [oomcast.binary, "run", "--limit", "100MiB", "--", *job("leak_until_critical", "slowly")]
    process = oomcast.spawn(["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "-", *command])
    assert oomcast.complete(process, f"oom {vmstat}\n").returncode == 128 + signal.SIGKILL
    last = web.posts()[-1]
    assert (last["stage"], last["incident"]) == ("died", web.posts()[0]["id"])
    assert "the job was OOM-killed" in last["title"]
    assert f"at leak_until_critical.py:{last['findings'][0]['line']}" in last["text"]


def test_a_gpu_error_that_ends_the_job_is_a_death(oomcast, web, build_dir):
    install(oomcast, build_dir, [card()])
    oomcast.configure(QUICK + channel(web.url()))
    oomcast.env["PYTHONPATH"] += f":{JOBS.parent / 'stand_ins'}"
    assert oomcast("run", "--", *job("frameworks", "pooled_leak", "jax")).returncode == 1
    last = web.posts()[-1]
    assert (last["stage"], last["kind"], last["event"]) == ("died", "gpu", "gpu-oom")
    assert "Cause: GPU tensors kept" in last["text"]
    assert len({post["incident"] for post in web.posts()}) == 1


def test_a_storm_of_events_is_held_back_by_a_rate_limit_and_the_user_is_told(oomcast, web, build_dir):
    scenario = install(oomcast, build_dir, [card()])
    services = ("webhook", "dingtalk", "wecom")
    process = oomcast.start("run", *(f"--notify={web.url(service)}" for service in services), "--", *job("gpu"))
    wait_for(lambda: "GPU 0" in oomcast("report").stdout)
    with scenario.edit() as content:
        content["gpus"][0]["events"] = [{"type": XID, "data": 200 + number // 2} for number in range(44)]
    wait_for(lambda: [len(web.texts(service)) for service in services] == [22, 20, 20])
    said = oomcast.complete(process).stderr
    assert (web.refused, len(web.accepted)) == ([], 62)
    assert "2 alerts to dingtalk undelivered (held back by the service's rate limit)" in said


def test_ranks_that_each_have_an_oomcast_give_one_incident(oomcast, web):
    oomcast.configure(QUICK + channel(web.url(), min_level="critical"))
    ranks = [start_leak(oomcast, "--no-probe", arguments=[f"--local_rank={rank}"]) for rank in range(3)]
    for rank in ranks:
        read_until(rank, "CRITICAL")
    for rank in ranks:
        assert oomcast.complete(rank, "exit 1\n").returncode == 1
    assert web.stages() == [("opened", "critical"), ("died", "critical")]


def test_two_jobs_give_two_incidents(oomcast, web):
    oomcast.configure(QUICK + channel(web.url(), min_level="critical"))
    for process in [start_leak(oomcast, "--name", name) for name in ("one", "two")]:
        oomcast.complete(process)
    assert sorted(post["job"] for post in web.posts() if post["stage"] == "opened") == ["one", "two"]


def test_alertmanager_is_reminded_until_the_leak_is_over(oomcast, web, serve, tmp_path):
    manager = serve(Alertmanager(tmp_path, web.url()))
    oomcast.configure(QUICK + channel(manager.url, type="alertmanager", resend_interval="1s", settle_time="0s"))
    process = oomcast.start(*STEPPED)

    def critical():
        return [alert for alert in manager.firing() if alert["labels"]["severity"] == "critical"]

    (first,) = wait_for(critical)
    (later,) = wait_for(lambda: [alert for alert in critical() if alert["endsAt"] > first["endsAt"]])
    assert (later["fingerprint"], later["startsAt"]) == (first["fingerprint"], first["startsAt"])
    assert len(manager.firing()) == 1
    assert "leak_until_critical.py:" in later["annotations"]["description"]

    oomcast.complete(process, "exit 0\n")
    wait_for(lambda: manager.firing() == [])
    wait_for(lambda: ("resolved", "critical") in [(p["status"], p["commonLabels"]["severity"]) for p in web.posts()])


def test_a_leak_that_stops_is_resolved_while_the_job_goes_on(oomcast, web):
    oomcast.configure(QUICK + channel(web.url(), min_level="critical", settle_time="0s"))
    process = start_leak(oomcast)
    wait_for(lambda: len(web.posts()) == 2)
    oomcast.complete(process)
    assert web.stages() == [("opened", "critical"), ("resolved", "resolved")]
    assert "has stopped growing" in web.posts()[1]["title"]


def test_watch_alerts_too_and_says_when_it_stops(oomcast, web):
    oomcast.configure(QUICK + channel(web.url(), min_level="critical"))
    watcher = oomcast.start("watch", "--limit", "100MiB", oomcast.spawn(job("drip", 40)).pid)
    wait_for(web.posts)
    watcher.send_signal(signal.SIGINT)
    assert oomcast.complete(watcher).returncode == 0
    assert web.stages() == [("opened", "critical"), ("lost", "critical")]


def test_names_stay_text_and_secrets_stay_secret(oomcast, web, serve, authority):
    web.secret = SECRET
    mail = serve(MailServer(authority, "none"))
    oomcast.configure(
        QUICK
        + channel(f"smtp://127.0.0.1:{mail.port}", to="a@example.com", starttls=False)
        + channel(web.url("wecom") + "-stale")
        + "".join(channel(web.url(service)) for service in ("wecom", "slack"))
        + "".join(channel(web.url(service), secret=SECRET) for service in ("dingtalk", "feishu", "webhook"))
    )
    nasty = '@all <!channel> <at user_id="all"> [x](y) **b** &amp;\r\nBcc: b@example.com\r\n.\r\n' + "长" * 2000
    oomcast.env["JOB"] = " ".join(job("leak_until_critical", "quickly"))
    command = ["sh", "-c", "exec $JOB", web.url("slack"), SECRET, nasty]
    done = oomcast("run", "--limit", "100MiB", "--json", "report.json", "--", *command)
    assert {message.service for message in web.accepted} == set(PATHS)
    for message in web.accepted:
        assert "＠all ‹!channel›" in message.text
        assert not any(sign in message.text for sign in ("@", "<", "](", "**", "\r", "\nBcc"))
    assert "&amp;amp;" in web.texts("slack")[0]
    assert all(each["Bcc"] is None and "@all <!channel>" in each.get_content() for each in mail.mails)
    assert mail.recipients == [["a@example.com"]] * len(mail.mails) != []

    assert "error 93000" in done.stderr
    stored = [
        path.read_bytes() for path in [*oomcast.home.rglob("*"), oomcast.folder / "report.json"] if path.is_file()
    ]
    for content in [*stored, done.stderr.encode(), *(message.text.encode() for message in web.accepted)]:
        assert TOKEN.encode() not in content
        assert SECRET.encode() not in content


def test_a_script_deep_in_folders_is_still_named(oomcast, web):
    oomcast.configure(QUICK + channel(web.url("webhook")))
    script = oomcast.folder / ("deep" * 60) / "train.py"
    script.parent.mkdir()
    script.write_text((JOBS / "leak_until_critical.py").read_text())
    process = oomcast.start("run", "--limit", "100MiB", "--", sys.executable, script, "quickly")
    wait_for(web.posts)
    oomcast.complete(process)
    name = f"{Path(sys.executable).name} train.py quickly"
    assert {post["job"] for post in web.posts()} == {name}
    assert name in oomcast("runs").stdout
