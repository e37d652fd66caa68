"""`oomcast agent` on real processes."""

import getpass
import os
import signal
import socket
import time

import fake_gpu
import psutil
import pytest
from cluster import QUICK, Node, Served, get, promtool_complaints
from harness import GIB, HANG_TIMEOUT, MIB, job, python, read_until, wait_for
from servers import free_port


@pytest.fixture
def node(oomcast, serve):
    # With no time allowed for loading, a leak gets its warning sooner.
    oomcast.configure(QUICK.replace('loading_time = "3s"', 'loading_time = "0s"'))
    return Node(oomcast)


def leak(*arguments):
    """A job that leaks 20 MiB a second for as long as any test waits."""
    return job("host", "heap", HANG_TIMEOUT, *arguments)


def stop(oomcast, agent):
    agent.process.terminate()
    done = oomcast.complete(agent.process)
    assert done.returncode == 0
    return done.stderr


def test_finds_labels_and_forecasts_the_large_jobs(oomcast, node, web):
    agent = node.agent("--notify", web.url("webhook"), "--cpu", min(os.sched_getaffinity(0)))
    leaking = node.start(leak("--token", "hunter22"))
    node.start(job("drip", 0))
    node.start(["sleep", "600"])

    agent.first_warning()

    def growths():
        return [memory["growth_bytes_per_s"] for each in agent.jobs() for memory in each["resources"]]

    assert wait_for(lambda: pytest.approx(20 * MIB, rel=0.2) in growths())
    assert wait_for(lambda: agent.value("oomcast_alert_level") >= 2)
    ((labels, _),) = wait_for(lambda: agent.series("oomcast_memory_time_left_seconds"))
    assert labels["job_id"].startswith(f"pid-{leaking}-")
    assert (labels["user"], labels["node"], labels["resource"]) == (getpass.getuser(), "node-a", "job")
    assert wait_for(lambda: 0 <= agent.value("oomcast_memory_time_left_seconds") < 280 / 20)
    assert wait_for(lambda: [value for _, value in agent.series("oomcast_memory_limit_bytes")] == [280 * MIB] * 2)
    assert promtool_complaints(agent.text()) == (0, "")
    assert ".py" not in agent.text()
    assert "hunter22" not in str(agent.jobs())
    assert len(os.sched_getaffinity(agent.process.pid)) == 1
    assert f"pid-{leaking}-" in str(wait_for(web.posts)[0])
    assert wait_for(lambda: agent.value("oomcast_leak_signature_bytes_per_second") > 0)

    os.kill(leaking, signal.SIGKILL)

    assert wait_for(lambda: agent.value("oomcast_agent_jobs") == 1)
    assert agent.value("oomcast_leak_signature_bytes_per_second") > 0
    assert wait_for(lambda: web.stages()[-1] == ("ended", "resolved"))
    assert "host memory runs out in about" in stop(oomcast, agent)


def test_a_small_process_on_a_gpu_is_a_job(oomcast, node, build_dir):
    scenario = fake_gpu.install(oomcast, build_dir, [fake_gpu.card(0), fake_gpu.card(1)])
    agent = node.agent("--interval", "50ms")
    pid = node.start(["sleep", "600"])
    scenario.hold(pid, 3 * GIB, "1")

    ((labels, used),) = wait_for(lambda: agent.series("oomcast_memory_used_bytes", kind="gpu"))

    assert (labels["gpu"], labels["uuid"], used) == ("1", "GPU-00000001-fake", 3 * GIB)
    assert agent.value("oomcast_memory_limit_bytes", kind="gpu") == 16 * GIB - GIB // 4


def test_finds_a_driver_that_is_installed_later(oomcast, node, build_dir):
    scenario = fake_gpu.install(oomcast, build_dir, [fake_gpu.card(0)], init_status=9)
    oomcast.configure('[gpu]\ninterval = "50ms"\ntimeout = "2s"\n')
    agent = node.agent("--interval", "50ms")
    read_until(agent.process, "no NVIDIA driver, so watching the host only")

    with scenario.edit() as content:
        del content["init_status"]
    scenario.hold(node.start(["sleep", "600"]), 3 * GIB)

    assert wait_for(lambda: agent.value("oomcast_memory_used_bytes", kind="gpu") == 3 * GIB)
    assert agent.value("oomcast_errors_total", part="gpu") == 0
    assert "watching 1 GPU" in stop(oomcast, agent)


def test_leaves_alerting_to_run_until_that_is_killed(oomcast, node):
    agent = node.agent()
    supervisor = node.start([oomcast.binary, "run", "--no-probe", "--", *leak()])

    agent.first_warning()

    assert agent.value("oomcast_job_info", alerted_by="run") == 1
    assert agent.series("oomcast_alert_level") == agent.series("oomcast_leak_signature_bytes_per_second") == []
    (watcher,) = [each for each in psutil.Process(supervisor).children() if each.name() == "oomcast-watch"]
    watcher.kill()
    assert wait_for(lambda: agent.value("oomcast_alert_level") >= 2)
    assert "has grown for" not in stop(oomcast, agent)


def test_resumes_its_history_after_a_restart(oomcast, node):
    first = node.agent()
    node.start(leak())
    warning = first.first_warning()
    (before,) = first.jobs()[0]["resources"]
    stop(oomcast, first)

    second = node.agent()

    (memory,) = wait_for(second.jobs)[0]["resources"]
    assert memory["points"] >= before["points"]
    assert memory["alerts"][0]["t_s"] >= warning["t_s"]
    assert memory["alerts"][0]["level"] in ("warning", "critical")
    assert second.value("oomcast_agent_state_bytes") > 0


def test_reloads_on_sighup_and_keeps_the_last_good_config(oomcast, node):
    agent = node.agent()
    node.start(job("drip", 0))
    wait_for(agent.jobs)

    oomcast.configure(QUICK.replace("280MiB", "1GiB") + '[server]\nhosts = ["agent.example"]\n')
    agent.process.send_signal(signal.SIGHUP)
    assert wait_for(lambda: agent.value("oomcast_memory_limit_bytes") == GIB)
    assert get(f"{agent.url}/metrics", Host="agent.example:9763")[0] == 200

    oomcast.configure("[agent]\nintervall = 1")
    agent.process.send_signal(signal.SIGHUP)
    assert "agent.interval" in read_until(agent.process, "keeping the last config")
    assert wait_for(lambda: agent.value("oomcast_agent_config_ok") == 0)
    assert agent.value("oomcast_memory_limit_bytes") == GIB


def test_server_only_reads_and_keeps_commands_to_the_trusted(oomcast, node):
    oomcast.configure(QUICK + '[server]\ntoken = "open sesame"\n')
    agent = node.agent()
    node.start(job("drip", 0))
    wait_for(agent.jobs)
    jobs = f"{agent.url}/api/jobs"

    assert agent.address.startswith("127.0.0.1:")
    assert get(f"{agent.url}/healthz") == (200, "ok\n")
    assert get(f"{agent.url}/metrics", "HEAD") == (200, "")
    assert get(f"{agent.url}/metrics", "POST")[0] == get(jobs, "DELETE")[0] == 405
    assert get(f"{agent.url}/other")[0] == 404
    assert get(f"{agent.url}/metrics", Host="rebound.example")[0] == 403
    assert get(f"{agent.url}/metrics", Padding="x" * 20000)[0] == 431
    assert "drip.py" in get(jobs, Authorization=f"Bearer {agent.token}")[1]
    assert "drip.py" not in get(jobs)[1]
    assert "drip.py" not in get(jobs, Authorization="Bearer open")[1]
    assert "drip.py" in get(jobs, Authorization="Bearer open sesame")[1]


def test_idle_and_slow_clients_are_cut_off_and_keep_nobody_out(node):
    agent = node.agent()
    address = ("127.0.0.1", int(agent.address.split(":")[1]))
    idle = [socket.create_connection(address) for _ in range(300)]

    assert get(f"{agent.url}/healthz")[0] == 200

    def trickle():
        with socket.create_connection(address) as slow:
            slow.sendall(b"GET /metrics HTTP/1.1\r\nPadding: ")
            for _ in range(300):
                slow.sendall(b"x")
                time.sleep(0.1)

    with pytest.raises(ConnectionError):
        trickle()
    for connection in idle:
        with connection:
            assert connection.recv(1) == b""


@pytest.mark.parametrize("command", ["run", "watch"])
def test_run_and_watch_listen_too(oomcast, serve, command):
    target = ["--", *job("drip", 0)] if command == "run" else [oomcast.spawn(job("drip", 0)).pid]

    served = Served(oomcast.start(command, "--listen", 0, "--interval", "50ms", *target))

    assert wait_for(lambda: served.value("oomcast_memory_used_bytes", watcher="run") > 32 * MIB)
    assert promtool_complaints(served.text()) == (0, "")
    assert get(f"{served.url}/healthz")[0] == 200


def test_a_port_that_is_taken_is_refused_before_the_job_starts(oomcast):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = oomcast("run", "--listen", taken.getsockname()[1], "--", *python("print('started')"))

    assert (done.returncode, done.stdout) == (2, "")
    assert "Address already in use" in done.stderr


def test_job_gets_no_copy_of_the_socket(oomcast):
    done = oomcast("run", "--listen", 0, "--", "ls", "-l", "/proc/self/fd")

    assert (done.returncode, "socket" in done.stdout) == (0, False)


def test_a_dead_server_costs_the_job_nothing(oomcast, serve):
    url = f"http://bot:hunter22@127.0.0.1:{free_port()}"

    done = oomcast("run", "--remote-write", url, "--prometheus", url, "--", *python("exit(7)"))

    assert done.returncode == 7
    assert "the last metrics were not delivered" in done.stderr
    assert "hunter22" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("agent --listen nowhere", "is not an address"),
        ("agent --cpu 1023", "not a CPU that this process may use"),
        ("agent --under 4194304", "no process"),
        ("agent --shard 0/2", "needs --from-prometheus"),
        ("agent --from-prometheus http://127.0.0.1:1 --shard 2/2", "the parts of 3 are"),
        ("agent --from-prometheus localhost:9090", "not an http or https URL"),
        ("analyze", "give a FILE"),
        ("analyze --prometheus http://127.0.0.1:1", "needs --query"),
        ("analyze log.csv --query up", "not for a file"),
    ],
)
def test_bad_usage(oomcast, arguments, complaint):
    done = oomcast(*arguments.split())

    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root is held to this")
def test_root_refuses_a_home_that_others_can_change(oomcast):
    oomcast.home.mkdir()
    oomcast.home.chmod(0o777)

    done = oomcast("agent", "--listen", 0)

    assert (done.returncode, list(oomcast.home.iterdir())) == (2, [])
    assert "others can change" in done.stderr
