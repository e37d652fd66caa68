"""`oomcast top`, under tmux."""

import re
import signal

import pytest
from cluster import QUICK, Node, Served
from harness import job, python, wait_for
from servers import free_port
from tmux import Tmux


@pytest.fixture
def port(oomcast):
    """A free port, which the config names as the agent's."""
    number = free_port()
    oomcast.configure(f'{QUICK}listen = "{number}"\n')
    return number


@pytest.fixture
def three_jobs(oomcast, port):
    for rate, limit in (0, "1GiB"), (2, "300MiB"), (3, "8GiB"):
        oomcast.start("run", "--limit", limit, "--interval", "100ms", "--", *job("drip", rate))


def rates(lines):
    return [int(found[1]) for line in lines[2:] if (found := re.match(r".drip.py (\d)", line))]


def test_jobs_can_be_sorted_and_opened_at_80_by_24(oomcast, serve, three_jobs):
    tmux = serve(Tmux(oomcast))
    tmux.enter("oomcast top")
    tmux.wait_until("stable")
    lines = tmux.wait_until(lambda lines: "\n".join(lines).count("drip.py:1") == 2 and rates(lines) == [2, 3, 0])
    assert lines[0].endswith("3 jobs, 2 leaking, by time left")
    assert lines[1].split() == ["JOB", "HISTORY", "USE", "GROWTH", "LEFT", "CAUSE"]
    assert re.fullmatch(r">drip.py 2 +▁[▁-█]+█ host +[\d.]+M +\d+% \+[\d.]+M/s +\d+ (s|min) +drip.py:11", lines[2])
    assert "stable" in lines[4]
    assert lines[23].startswith("q quit")
    assert "\x1b[33m" in "".join(tmux.lines("-e")) or "\x1b[31m" in "".join(tmux.lines("-e"))
    tmux.wait_until(lambda now: now[2] != lines[2])

    for key, order in ("g", [3, 2, 0]), ("n", [0, 2, 3]), ("r", [3, 2, 0]), ("t", [2, 3, 0]):
        tmux.press(key)
        tmux.wait_until(lambda lines, order=order: rates(lines) == order)
    tmux.press("Down", "Enter")
    texts = "Job       drip.py 3", "Runs out  In about", "Why       Python retention", "To do", "│", "oomcast report 2"
    tmux.wait_until(lambda lines: all(text in "\n".join(lines) for text in ("Host memory is leaking", *texts)))
    tmux.press("Escape")
    tmux.wait_until(">drip.py 3")
    tmux.press("q")
    tmux.wait_until(lambda lines: "q quit" not in lines[-1])
    tmux.enter("echo status $?")
    tmux.wait_until("status 0")


def test_it_fits_any_size_without_colour_or_unicode(oomcast, serve, three_jobs):
    tmux = serve(Tmux(oomcast, NO_COLOR="1", LC_ALL="C"))
    tmux.enter("LINES=24 COLUMNS=80 TERM=from-the-future oomcast top")
    lines = tmux.wait_until(lambda lines: rates(lines) == [2, 3, 0] and "2 leaking" in lines[0])
    assert re.search(r" _[_.=-]+#+ host", lines[2])
    assert "".join(lines).isascii()
    assert not re.search(r"\x1b\[(\d+;)*[34][0-8]", "".join(tmux.lines("-e")))

    def resize(columns, rows):
        tmux("resize-window", "-x", columns, "-y", rows)
        return tmux.wait_until(lambda lines: len(lines) == rows and lines[-1].startswith("q q"))

    resize(160, 40)
    tmux.wait_until("drip.py:11 Python retention")
    resize(40, 4)
    tmux.press("End")
    tmux.wait_until(lambda lines: lines[2].startswith(">drip.py 0") and lines[1].endswith("LEFT"))
    tmux.press("Enter")
    resize(3, 1)
    resize(80, 24)
    tmux.wait_until("No leak")
    tmux.press("C-c")
    tmux.wait_until(lambda lines: "No leak" not in "".join(lines))
    tmux.enter("stty -a | grep -o ' [-]*echo '")
    tmux.wait_until(lambda lines: " echo" in lines)


def test_an_agents_jobs_are_shown_once_and_a_lost_connection_is_reported(oomcast, serve, port):
    node = Node(oomcast)
    served = node.agent(listen=port)
    node.start(job("drip", 1))
    node.start([oomcast.binary, "run", "--", *job("drip", 0)])
    wait_for(lambda: len(served.jobs()) == 2)
    wait_for(lambda: [each for each in oomcast.json("status")["runs"] if each["processes"]])
    tmux = serve(Tmux(oomcast))
    tmux.enter("oomcast top")
    tmux.wait_until(lambda lines: sorted(rates(lines)) == [0, 1])
    served.process.kill()
    lines = tmux.wait_until(f"Connection to 127.0.0.1:{port} lost; its figures are")
    assert sorted(rates(lines)) == [0, 1]


def test_a_run_whose_watcher_is_stopped_is_marked_as_old(oomcast, serve, port):
    watcher = oomcast.start("watch", oomcast.spawn(python("input()")).pid, "--interval", "100ms")
    tmux = serve(Tmux(oomcast))
    tmux.enter("oomcast top")
    tmux.wait_until("1 job,")
    watcher.send_signal(signal.SIGSTOP)
    try:
        tmux.wait_until("has recorded nothing for")
    finally:
        watcher.send_signal(signal.SIGCONT)
    tmux.wait_until(lambda lines: "JOB" in lines[1])


def test_a_pipe_gets_one_list_in_which_a_command_is_only_text(oomcast, port):
    assert "0 jobs" in oomcast("top").stdout
    command = [*python("input()"), "\x1b[2J\x1b]0;title\x07训练"]
    served = Served(oomcast.start("run", "--listen", 0, "--", *command))
    oomcast.env["LC_ALL"] = "C.UTF-8"
    for place in [], [served.address], [served.url]:
        listed = wait_for(lambda place=place: "input" in (text := oomcast("top", *place).stdout) and text)
        assert len(listed.splitlines()) == 3
        assert "\x1b" not in listed
    assert oomcast("top", "--ascii").stdout.isascii()


def test_a_server_that_is_not_there_or_not_oomcast_is_an_error(oomcast, port, web):
    absent = oomcast("top", port)
    assert (absent.returncode, f"cannot ask 127.0.0.1:{port}" in absent.stderr) == (1, True)
    other = oomcast("top", f"http://127.0.0.1:{web.port}")
    assert (other.returncode, "does not answer as oomcast does" in other.stderr) == (1, True)
    assert oomcast("top", "no such:address").returncode == 2
