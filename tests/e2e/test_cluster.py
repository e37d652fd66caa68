"""Agents and runs with real Prometheus, Alertmanager and VictoriaMetrics."""

import json
import os
import shutil
import signal

import dashboard
import pytest
from cluster import Node, Prometheus, Served, VictoriaMetrics
from harness import JOBS, MIB, job, read_until, wait_for
from servers import Alertmanager, free_port

SIGNATURE = "oomcast_leak_signature_bytes_per_second"
QUICK = 'loading_time = "0s"\nengine = "rules"\n[agent]\ninterval = "20ms"\nmin_size = "24MiB"\n'
# A leak of a few MiB a second soon earns a warning under the first limit. Under the second it would need minutes, so a
# warning can only come from a match with another job's signature.
NEAR_LIMIT, FAR_LIMIT = ("--limit", "100MiB"), ("--limit", "4GiB")


def pushing_config(prometheus):
    urls = f'url = "{prometheus.url}"\nremote_write = "{prometheus.write_url}"'
    return f'{QUICK}[prometheus]\n{urls}\npush_interval = "300ms"'


def test_agents_work_without_prometheus_and_share_a_leak_once_it_is_up(oomcast, serve, web, tmp_path):
    oomcast.configure(QUICK)
    port = free_port()
    flags = ["--prometheus", f"http://127.0.0.1:{port}"]
    nodes = [Node(oomcast, "node-a"), Node(oomcast, "node-b")]
    first, second = nodes[0].agent(*flags, *NEAR_LIMIT), nodes[1].agent(*flags, *FAR_LIMIT)
    for node in nodes:
        node.start(job("drip", 5))
    alertmanager = serve(Alertmanager(tmp_path, web.url("webhook")))
    wait_for(lambda: second.value("oomcast_errors_total", part="query") > 0)
    assert first.first_warning()["seen_in_jobs"] == 0
    assert second.value("oomcast_alert_level") < 2

    prometheus = serve(Prometheus(tmp_path, port, [first.address, second.address], alertmanager))

    def warned_nodes():
        labels = [alert["labels"] for alert in alertmanager.firing()]
        return {each["node"] for each in labels if each["alertname"] == "OomcastMemoryWarning"}

    assert second.first_warning()["seen_in_jobs"] == 1
    assert "seen in 1 other job" in read_until(second.process, "WARNING")
    assert second.value("oomcast_leak_seen_in_jobs") == 1
    wait_for(lambda: warned_nodes() == {"node-a", "node-b"})
    queries = dashboard.queries()
    wait_for(lambda: sum(bool(prometheus.query(query)) for query in queries) > len(queries) * 0.7)


def test_a_rank_that_grows_unlike_those_on_other_nodes_is_singled_out(oomcast, serve, tmp_path):
    oomcast.configure(pushing_config(serve(Prometheus(tmp_path))))
    agents = []
    for rank, rate in enumerate([0, 0, 8]):
        node = Node(oomcast, f"node-{rank}")
        agents.append(node.agent(*NEAR_LIMIT))
        node.start(["env", "WORLD_SIZE=3", "MASTER_ADDR=node-0", f"RANK={rank}", *job("drip", rate)])

    assert read_until(agents[2].process, "grows while 2 peers do not")
    assert wait_for(lambda: agents[2].value("oomcast_leak_unlike_peers") == 2)


def test_a_rerun_under_the_same_group_name_learns_from_the_last_run(oomcast, serve, tmp_path):
    prometheus = serve(Prometheus(tmp_path))
    oomcast.configure(pushing_config(prometheus))
    rank = ["env", "WORLD_SIZE=2", "MASTER_ADDR=head", *job("drip", 8)]
    first, second = Node(oomcast, "node-a"), Node(oomcast, "node-b")
    agent = first.agent(*NEAR_LIMIT)
    pid = first.start(rank)
    wait_for(lambda: prometheus.query(SIGNATURE))
    os.kill(pid, signal.SIGKILL)
    agent.process.terminate()
    oomcast.complete(agent.process)

    agent = second.agent(*FAR_LIMIT)
    second.start(rank)

    assert agent.first_warning()["seen_in_jobs"] == 1


@pytest.mark.parametrize("server_type", [Prometheus, VictoriaMetrics])
def test_runs_push_a_signature_that_another_host_recognises(oomcast, serve, tmp_path, programs, server_type):
    server = serve(server_type(tmp_path))
    oomcast.configure('loading_time = "0s"\nengine = "rules"\n[prometheus]\npush_interval = "300ms"')
    flags = ["--remote-write", server.write_url, "--prometheus", server.url, "--interval", "20ms"]

    def start(node, script, *more):
        folder = tmp_path / node
        folder.mkdir()
        shutil.copy(JOBS / "native_drip.py", folder / script)
        library = shutil.copy(programs / "libleaky.so", folder)
        return oomcast.start("run", *flags, "--node", node, *more, "--", job("")[0], folder / script, library)

    first = start("here", "train.py", "--limit", "60MiB")
    published = wait_for(lambda: server.query(f'{SIGNATURE}{{cause="native-leak"}} > 0'))[0]
    # The first rate comes from one second of samples, so a small jump can still move it.
    rate = pytest.approx(10 * MIB, rel=0.15)
    assert wait_for(lambda: rate in [float(each["value"][1]) for each in server.query(SIGNATURE)])
    first.terminate()
    assert "failed" not in oomcast.complete(first).stderr

    labels = published["metric"]
    assert (labels["library"], labels["shape"], labels["job"]) == ("libleaky.so", "steady", "oomcast")
    assert (len(labels["build_id"]), len(labels["stack"])) == (40, 12)
    assert wait_for(lambda: not server.query("oomcast_memory_used_bytes"))
    assert server.query("max_over_time(oomcast_alert_level[5m]) >= 2")

    second = Served(start("there", "finetune.py", "--listen", 0, *FAR_LIMIT))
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
