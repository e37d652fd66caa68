"""Agents and runs with real Prometheus, Alertmanager and VictoriaMetrics."""

import json
import os
import shutil
import signal

import dashboard
import pytest
from cluster import QUICK, Node, Prometheus, Served, VictoriaMetrics
from harness import JOBS, MIB, job, read_until, wait_for
from servers import Alertmanager, free_port

SIGNATURE = "oomcast_leak_signature_bytes_per_second"


def test_a_leak_alerts_and_is_known_sooner_elsewhere_through_a_restart(oomcast, serve, web, tmp_path):
    oomcast.configure(QUICK)
    port = free_port()
    nodes = [Node(oomcast, f"node-{name}") for name in "abc"]
    first, second, third = agents = [node.agent("--prometheus", f"http://127.0.0.1:{port}") for node in nodes]
    alertmanager = serve(Alertmanager(tmp_path, web.url("webhook")))
    prometheus = serve(Prometheus(tmp_path, port, [agent.address for agent in agents], alertmanager))

    def is_firing(node):
        labels = [alert["labels"] for alert in alertmanager.firing()]
        return any((each["alertname"], each["node"]) == ("OomcastMemoryWarning", node) for each in labels)

    pid = nodes[0].start(job("drip", 4))
    unknown = first.first_warning()
    assert unknown["seen_in_jobs"] == 0
    wait_for(lambda: is_firing("node-a") and prometheus.query(SIGNATURE))
    assert sum(bool(prometheus.query(query)) for query in dashboard.queries()) > len(dashboard.queries()) * 0.7
    os.kill(pid, signal.SIGKILL)

    nodes[1].start(job("drip", 4))
    known = second.first_warning()
    assert known["seen_in_jobs"] == 1
    assert known["t_s"] < 0.7 * unknown["t_s"]
    assert "seen in 1 other job" in read_until(second.process, "WARNING")

    prometheus.close()
    nodes[2].start(job("drip", 8))
    assert third.first_warning()["seen_in_jobs"] == 0
    assert third.value("oomcast_errors_total", part="query") > 0

    prometheus.start()
    assert wait_for(lambda: third.value("oomcast_leak_seen_in_jobs") > 0)
    assert wait_for(lambda: is_firing("node-c"))


def test_a_rank_that_grows_unlike_those_on_other_nodes_is_singled_out(oomcast, serve, tmp_path):
    prometheus = serve(Prometheus(tmp_path))
    urls = f'url = "{prometheus.url}"\nremote_write = "{prometheus.write_url}"'
    oomcast.configure(f'{QUICK}[prometheus]\n{urls}\npush_interval = "300ms"')
    agents = []
    for rank, rate in enumerate([0, 0, 4]):
        node = Node(oomcast, f"node-{rank}")
        agents.append(node.agent())
        node.start(["env", "WORLD_SIZE=3", "MASTER_ADDR=node-0", f"RANK={rank}", *job("drip", rate)])

    assert read_until(agents[2].process, "grows unlike 2 peers")
    assert wait_for(lambda: agents[2].value("oomcast_leak_unlike_peers") == 2)


def test_a_rerun_under_the_same_group_name_learns_from_the_last_run(oomcast, serve, tmp_path):
    prometheus = serve(Prometheus(tmp_path))
    urls = f'url = "{prometheus.url}"\nremote_write = "{prometheus.write_url}"'
    oomcast.configure(f'{QUICK}[prometheus]\n{urls}\npush_interval = "300ms"')
    rank = ["env", "WORLD_SIZE=2", "MASTER_ADDR=head", *job("drip", 4)]
    first, second = Node(oomcast, "node-a"), Node(oomcast, "node-b")
    agent = first.agent()
    pid = first.start(rank)
    wait_for(lambda: prometheus.query(SIGNATURE))
    os.kill(pid, signal.SIGKILL)
    agent.process.terminate()
    oomcast.complete(agent.process)

    agent = second.agent()
    second.start(rank)

    assert agent.first_warning()["seen_in_jobs"] == 1


@pytest.mark.parametrize("server_type", [Prometheus, VictoriaMetrics])
def test_runs_push_a_signature_that_another_host_recognises(oomcast, serve, tmp_path, programs, server_type):
    server = serve(server_type(tmp_path))
    oomcast.configure('loading_time = "3s"\n[prometheus]\npush_interval = "500ms"')
    flags = ["--remote-write", server.write_url, "--prometheus", server.url, "--interval", "50ms", "--limit", "400MiB"]

    def start(node, script, *more):
        folder = tmp_path / node
        folder.mkdir()
        shutil.copy(JOBS / "native_drip.py", folder / script)
        library = shutil.copy(programs / "libleaky.so", folder)
        return oomcast.start("run", *flags, "--node", node, *more, "--", job("")[0], folder / script, library)

    first = start("here", "train.py")
    published = wait_for(lambda: server.query(f'{SIGNATURE}{{cause="native-leak"}} > 0'))[0]
    first.terminate()
    assert "failed" not in oomcast.complete(first).stderr

    labels = published["metric"]
    assert (labels["library"], labels["shape"], labels["job"]) == ("libleaky.so", "steady", "oomcast")
    assert (len(labels["build_id"]), len(labels["stack"])) == (40, 12)
    assert float(published["value"][1]) == pytest.approx(10 * MIB, rel=0.3)
    assert wait_for(lambda: not server.query("oomcast_memory_used_bytes"))
    assert server.query("max_over_time(oomcast_alert_level[5m]) >= 2")

    second = Served(start("there", "finetune.py", "--listen", 0))
    assert wait_for(lambda: second.value("oomcast_leak_seen_in_jobs") == 1)
    read_until(second.process, "seen in 1 other job")
    second.process.terminate()
    oomcast.complete(second.process)
    assert oomcast.json("report")["resources"][0]["alerts"][-1]["seen_in_jobs"] == 1
    assert "seen in 1 other job" in oomcast("report").stdout


def test_what_waits_is_pushed_when_the_server_comes_up(oomcast, serve, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/api/v1/write"
    process = oomcast.start("run", "--remote-write", url, "--json", tmp_path / "out.json", "--", "cat")
    read_until(process, "remote write failed")
    prometheus = serve(Prometheus(tmp_path, port))

    assert "not delivered" not in oomcast.complete(process, "").stderr

    (series,) = prometheus.query("count_over_time(oomcast_job_info[5m])")
    assert series["metric"]["job_id"] == json.loads((tmp_path / "out.json").read_text())["run"]["id"]
    assert int(series["value"][1]) >= 2
