"""No message is lost and the job is not delayed, whatever happens to the server or to oomcast."""

import json
import shutil
import time

import psutil
import pytest
from alerting import QUICK, channel, start_leak, waiting_messages
from harness import descendant, read_until, wait_for
from servers import MailServer
from web_services import HANG, Answer, WebServices

CRITICAL_THEN_ENDED = [("opened", "critical"), ("ended", "resolved")]
# How long the sender goes on after the job has ended.
DELIVERY_TIMEOUT_S = 4


@pytest.fixture
def down(oomcast, serve):
    server = serve(WebServices())
    oomcast.configure(QUICK + channel(server.url(), min_level="critical"))
    return server


def kill_all(process):
    """Suspends every process before it kills any, so that the sender cannot send a last message."""
    processes = psutil.Process(process.pid).children(recursive=True)
    for each in processes:
        each.suspend()
    for each in processes:
        each.kill()
    process.kill()
    wait_for(lambda: all(not each.is_running() or is_zombie(each) for each in processes))


def is_zombie(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def leave_two_messages(oomcast, web):
    """Runs a job whose two messages the server refuses. Returns the outbox's file and oomcast's standard error."""
    web.secret = "right"
    oomcast.configure(QUICK + channel(web.url(), secret="wrong", min_level="critical"))
    said = oomcast.complete(start_leak(oomcast)).stderr
    oomcast.configure(QUICK + channel(web.url(), secret="right", min_level="critical"))
    (path,) = oomcast.home.glob("outbox/*.json")
    return path, said


def test_a_server_that_comes_back_gets_what_it_missed(oomcast, down):
    process = start_leak(oomcast)
    assert "will keep trying" in read_until(process, "cannot alert webhook")
    down.up()
    read_until(process, "alerts reach webhook again")
    oomcast.complete(process)
    assert down.stages() == CRITICAL_THEN_ENDED


@pytest.mark.parametrize(
    ("service", "fault"),
    [("webhook", HANG), ("dingtalk", Answer(body={"errcode": -1, "errmsg": "system busy"}))],
    ids=["timeout", "error"],
)
def test_a_failed_message_is_sent_again_under_the_same_id(oomcast, web, service, fault):
    web.faults = [fault]
    oomcast.configure(QUICK + channel(web.url(service), min_level="critical", timeout="1s"))
    process = start_leak(oomcast)
    read_until(process, "cannot alert")
    oomcast.complete(process)
    first, last = web.texts(service)
    assert (first.split()[1], last.split()[1]) == ("CRITICAL", "ENDED")
    assert f'Id: {first.split("Id: ")[1]}"' in json.dumps(web.attempts[0].body)


@pytest.mark.parametrize(
    ("service", "fault", "reason"),
    [
        ("webhook", Answer(429, headers=(("Retry-After", 600),)), "HTTP 429"),
        ("dingtalk", Answer(body={"errcode": 410100, "errmsg": "send too fast"}), "error 410100"),
    ],
    ids=["Retry-After", "DingTalk"],
)
def test_a_pause_that_the_service_demands_outlasts_the_run(oomcast, web, service, fault, reason):
    web.faults = [fault]
    oomcast.configure(QUICK + channel(web.url(service), min_level="critical"))
    assert f"2 alerts to {service} undelivered ({reason}" in oomcast.complete(start_leak(oomcast)).stderr
    assert oomcast("alert", "flush").returncode == 1
    assert len(web.attempts) == 1


def test_greylisted_mail_is_sent_again(oomcast, serve, authority):
    server = serve(MailServer(authority, "none"))
    server.greylisted = {"a@example.com"}
    url = f"smtp://127.0.0.1:{server.port}"
    oomcast.configure(QUICK + channel(url, to="a@example.com", starttls=False, min_level="critical"))
    process = start_leak(oomcast)
    read_until(process, "SMTP 451")
    server.greylisted = set()
    wait_for(lambda: server.mails)
    oomcast.complete(process)
    assert len(server.mails) == 2


def test_a_greylisted_recipient_gets_the_mail_later_and_the_others_once(oomcast, serve, authority):
    server = serve(MailServer(authority, "none"))
    server.greylisted = {"b@example.com"}
    url = f"smtp://127.0.0.1:{server.port}?to=a@example.com,b@example.com"
    oomcast.configure(QUICK + channel(url, starttls=False, min_level="critical"))
    assert "2 alerts to email undelivered (b@example.com: SMTP 451" in oomcast.complete(start_leak(oomcast)).stderr
    server.greylisted = set()
    assert oomcast("alert", "flush").returncode == 0
    assert server.recipients == [["a@example.com"]] * 2 + [["b@example.com"]] * 2


def test_a_job_with_a_stale_secret_or_a_frozen_sender_costs_another_job_nothing(oomcast, web):
    web.secret, web.faults = "right", [HANG]
    oomcast.configure(QUICK + channel(web.url(), secret="stale", min_level="critical", timeout="5min"))
    frozen = start_leak(oomcast, "--name", "frozen")
    wait_for(lambda: web.attempts)
    descendant(frozen, "oomcast-sender").suspend()
    read_until(start_leak(oomcast, "--name", "stale"), "cannot alert webhook")
    oomcast.configure(QUICK + channel(web.url(), secret="right", min_level="critical"))
    assert "undelivered" not in oomcast.complete(start_leak(oomcast)).stderr
    assert web.stages() == CRITICAL_THEN_ENDED


def test_a_hanging_server_holds_up_nothing_even_if_the_machine_pauses_at_the_exit(oomcast, web, serve):
    hanging = serve(WebServices()).up()
    hanging.faults = [HANG]
    stuck = channel(hanging.url(), name="stuck", min_level="critical", timeout="5min")
    oomcast.configure(QUICK + stuck + channel(web.url(), min_level="critical"))
    process = start_leak(oomcast)
    wait_for(lambda: hanging.attempts)
    read_until(process, "has stopped growing")

    sender = descendant(process, "oomcast-sender")
    both, threads = (psutil.Process(sender.ppid()), sender), sender.num_threads()
    process.stdin.write("exit 0\n")
    process.stdin.flush()
    # The working channel's thread ends only after the sender has been given its deadline.
    wait_for(lambda: sender.num_threads() < threads)
    try:
        for each in both:
            each.suspend()
        time.sleep(DELIVERY_TIMEOUT_S + 0.5)
    finally:
        for each in both:
            each.resume()
    assert "2 alerts to stuck undelivered (no answer in time); kept" in process.stderr.read()
    assert process.wait() == 0
    assert web.stages() == CRITICAL_THEN_ENDED

    assert oomcast("alert", "flush").stdout == "stuck: 2 delivered, none left\nwebhook: 0 delivered, none left\n"
    assert hanging.stages() == CRITICAL_THEN_ENDED
    assert hanging.attempts[0].headers["Idempotency-Key"] == hanging.posts()[0]["id"]


def test_what_was_queued_survives_kill_9_and_goes_with_the_next_run(oomcast, down):
    process = start_leak(oomcast)
    (queued,) = wait_for(lambda: waiting_messages(oomcast))
    kill_all(process)
    assert oomcast("alert", "flush").stdout.startswith("webhook: 0 delivered, 2 left: ")
    down.up()
    assert oomcast("run", "--", "true").returncode == 0
    assert down.stages() == [("opened", "critical"), ("lost", "critical")]
    assert down.posts()[0]["id"] == queued["id"]
    assert waiting_messages(oomcast) == []


def test_a_sender_that_is_killed_is_replaced(oomcast, down):
    process = start_leak(oomcast)
    wait_for(lambda: waiting_messages(oomcast))
    descendant(process, "oomcast-sender").kill()
    down.up()
    wait_for(down.posts)
    assert oomcast.complete(process).returncode == 0
    assert down.stages() == CRITICAL_THEN_ENDED


def test_a_sender_that_is_suspended_does_not_hold_up_the_exit(oomcast, down):
    process = oomcast.start("run", "--", "cat")
    descendant(process, "oomcast-sender").suspend()
    done = oomcast.complete(process)
    assert done.returncode == 0
    assert "the sender process did not answer" in done.stderr


def test_a_watcher_that_is_killed_is_reported_while_the_job_runs(oomcast, down):
    down.up()
    process = start_leak(oomcast)
    wait_for(down.posts)
    descendant(process, "oomcast-watch").kill()
    wait_for(lambda: down.stages() == [("opened", "critical"), ("lost", "critical")])
    assert oomcast.complete(process).returncode == 0


def test_what_is_refused_is_kept_until_the_secret_is_fixed(oomcast, web):
    _, said = leave_two_messages(oomcast, web)
    assert "2 alerts to webhook undelivered (HTTP 401" in said
    assert oomcast("alert", "flush").returncode == 0
    assert web.stages() == CRITICAL_THEN_ENDED


def test_alerts_go_out_without_a_disk(oomcast, down):
    down.up()
    oomcast.home.write_text("not a folder")
    assert "alerts are still sent" in oomcast.complete(start_leak(oomcast)).stderr
    assert down.stages() == CRITICAL_THEN_ENDED


def test_a_damaged_outbox_is_left_alone_and_reported(oomcast, web):
    path, _ = leave_two_messages(oomcast, web)
    path.write_text(damaged := path.read_text()[:100])
    flushed = oomcast("alert", "flush")
    assert (flushed.returncode, "is damaged" in flushed.stderr) == (1, True)
    assert "is damaged" in oomcast.complete(start_leak(oomcast)).stderr
    assert web.stages() == CRITICAL_THEN_ENDED
    assert path.read_text() == damaged


def test_messages_that_another_host_left_are_delivered(oomcast, web):
    path, _ = leave_two_messages(oomcast, web)
    shutil.move(path, path.with_stem(path.stem[:-12] + "0" * 12))
    assert oomcast("alert", "flush", "--json", "-").returncode == 0
    assert web.stages() == CRITICAL_THEN_ENDED
    assert list(oomcast.home.glob("outbox/*.json")) == [path]
