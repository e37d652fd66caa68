"""Forecasts from the series of dcgm-exporter, cAdvisor and kube-state-metrics in a real Prometheus."""

import contextlib
import re
import time
from pathlib import Path

import pytest
from cluster import Prometheus, Served, VictoriaMetrics, promtool_complaints
from harness import GIB, MIB, read_until, resource, wait_for, warnings
from servers import free_port

HOURS = 4


def exported(now):
    """Each function gives a value from the hours until now, or None."""

    def series(name, labels, value_at):
        text = ",".join(f'{key}="{value}"' for key, value in labels.items())
        for second in range(-HOURS * 3600, 900, 30):
            if (value := value_at(second / 3600)) is not None:
                yield f"{name}{{{text}}} {value:.0f} {now + second}"

    def gpu(labels, used_at):
        yield from series("DCGM_FI_DEV_FB_USED", labels, used_at)
        yield from series("DCGM_FI_DEV_FB_FREE", labels, lambda hours: used_at(hours) and 80000 - used_at(hours))

    def container(pod, used_at, run="1", limit=16 * GIB):
        labels = {"namespace": "ml", "pod": pod, "container": "main", "id": f"/{pod}/{run}", "image": "trainer:1"}
        labels["node"] = f"node-{run}"
        yield from series("container_memory_rss", labels, used_at)
        if limit is not None:
            yield from series("container_spec_memory_limit_bytes", labels, lambda hours: used_at(hours) and limit)

    scrape = {"pod": "nvidia-dcgm-exporter-x7k2p", "namespace": "gpu-operator", "container": "exporter"}
    for rank in range(3):
        owner = {"exported_pod": f"bert-worker-{rank}", "exported_namespace": "ml", "exported_container": "main"}
        labels = scrape | owner | {"gpu": rank, "UUID": f"GPU-{rank}", "Hostname": "gpu-01"}
        yield from gpu(labels, lambda hours, rank=rank: 76000 + 12000 * hours if rank == 1 else 78000)
    yield from gpu(scrape | {"gpu": 7, "UUID": "GPU-7", "hostname": "gpu-02"}, lambda _: 1)
    taken_back = {"pod": "loader", "namespace": "ml", "container": "main", "gpu": 0, "UUID": "GPU-9"}
    yield from gpu(taken_back, lambda hours: 84000 + 12000 * hours if hours < -0.5 else None)
    yield from container("loader", lambda hours: (15 + 3 * hours) * GIB, limit=None)
    declared = {"namespace": "ml", "pod": "loader", "container": "main", "resource": "memory"}
    yield from series("kube_pod_container_resource_limits", declared, lambda _: 16 * GIB)
    yield from series("container_memory_rss", {"namespace": "ml", "pod": "loader"}, lambda _: 99 * GIB)
    yield from container("unlimited", lambda _: GIB, limit=0)
    yield from container("dead", lambda hours: (19 + 3 * hours) * GIB if hours < -1 else None)
    yield from container("restarted", lambda hours: (18 + 4 * hours) * GIB if hours < -0.5 else None)
    yield from container("restarted", lambda hours: 2 * GIB if hours >= -0.5 else None, "2", 32 * GIB)
    alone = {"namespace": "monitoring", "pod": "cadvisor-x7k2p", "container": "cadvisor"}
    yield from series("container_memory_rss", alone | {"id": "/"}, lambda _: 99 * GIB)
    for name in ("POD", "main"):
        owner = {"pod_name": "web", "pod_namespace": "shop", "container_name": name}
        labels = alone | {f"container_label_io_kubernetes_{key}": value for key, value in owner.items()}
        yield from series("container_memory_rss", labels | {"id": f"/web/{name}"}, lambda _: GIB)


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    # So few samples for a query that the chunks must shrink.
    options = {"past": exported(int(time.time())), "flags": ["--query.max-samples=2000"]}
    with contextlib.closing(Prometheus(tmp_path_factory.mktemp("prometheus"), **options)) as server:
        yield server


def start_agent(oomcast, prometheus, *flags):
    agent = Served(oomcast.start("agent", "--listen", 0, "--from-prometheus", prometheus.url, *flags))
    wait_for(lambda: agent.series("oomcast_agent_last_round_timestamp_seconds"))
    return agent


def by_job(agent, metric):
    return {labels["job_id"]: value for labels, value in agent.series(metric)}


def test_backfills_and_forecasts_every_gpu_and_container(oomcast, serve, prometheus):
    agent = start_agent(oomcast, prometheus, "--backfill", "3h")

    assert by_job(agent, "oomcast_memory_limit_bytes") == {
        **{f"ml/bert-worker-{rank}/main": 80000 * MIB for rank in range(3)},
        "gpu-02/gpu7": 80000 * MIB,
        "ml/loader/main": 16 * GIB,
        "ml/restarted/main": 32 * GIB,
    }
    assert agent.series("oomcast_job_info", pod="restarted")[0][0]["node"] == "node-2"
    assert not agent.series("oomcast_alert_level", pod="loader", kind="gpu")
    assert by_job(agent, "oomcast_memory_used_bytes")["shop/web/main"] == GIB
    assert by_job(agent, "oomcast_memory_used_bytes")["ml/unlimited/main"] == GIB
    in_danger = {job for job, level in by_job(agent, "oomcast_alert_level").items() if level}
    assert in_danger == {"ml/bert-worker-1/main", "ml/loader/main"}
    assert by_job(agent, "oomcast_memory_time_left_seconds") == pytest.approx(dict.fromkeys(in_danger, 1200), rel=0.25)
    assert promtool_complaints(agent.text()) == (0, "")
    agent.process.terminate()
    said = oomcast.complete(agent.process).stderr
    assert (said.count("runs out"), "ml/dead" in said, "ml/restarted" in said) == (2, False, False)


def test_shards_divide_the_jobs_and_keep_ranks_together(oomcast, serve, prometheus):
    agents = [start_agent(oomcast, prometheus, "--shard", f"{index}/3", "--backfill", "5min") for index in range(3)]

    parts = [list(by_job(agent, "oomcast_job_info")) for agent in agents]

    assert len({job for part in parts for job in part}) == sum(map(len, parts)) == 8
    assert sorted(sum("bert" in job for job in part) for part in parts) == [0, 0, 3]
    assert max(map(len, parts)) < 8


def test_selector(oomcast, serve, prometheus):
    agent = start_agent(oomcast, prometheus, "--selector", '{pod="loader"}', "--backfill", 0)
    assert list(by_job(agent, "oomcast_job_info")) == ["ml/loader/main"]

    renamed = 'gpu!="a\\",pod=x", namespace="ml",pod=~"bert.*[01]"'
    agent = start_agent(oomcast, prometheus, "--selector", renamed, "--backfill", 0)
    assert list(by_job(agent, "oomcast_memory_limit_bytes")) == ["ml/bert-worker-0/main", "ml/bert-worker-1/main"]

    done = oomcast("agent", "--listen", 0, "--from-prometheus", prometheus.url, "--selector", "pod=loader")
    assert (done.returncode, "check --selector" in done.stderr) == (2, True)


def test_waits_for_a_prometheus_that_is_down(oomcast, serve, tmp_path):
    port = free_port()
    flags = ["--from-prometheus", f"http://127.0.0.1:{port}", "--interval", "200ms", "--backfill", "2s"]
    agent = Served(oomcast.start("agent", "--listen", 0, *flags))
    read_until(agent.process, "cannot query Prometheus")

    serve(Prometheus(tmp_path, port, past=[f'container_memory_rss{{name="web",instance="box"}} 5 {time.time() - 60}']))

    assert wait_for(lambda: by_job(agent, "oomcast_memory_used_bytes")) == {"box/web": 5}


def test_follows_a_victoriametrics_that_hides_its_latest_samples(oomcast, serve, tmp_path):
    server = serve(VictoriaMetrics(tmp_path, hides_latest=True))
    now = int(time.time())
    server.add(
        f'container_memory_rss{{name="web",instance="box"}} {at - now + 99} {at}000' for at in range(now - 99, now)
    )
    agent = start_agent(oomcast, server, "--interval", "1s", "--backfill", 0)

    first = wait_for(lambda: by_job(agent, "oomcast_memory_used_bytes"))["box/web"]

    wait_for(lambda: by_job(agent, "oomcast_memory_used_bytes")["box/web"] > first + 1)


def test_analyze_finds_the_limit_and_goes_past_the_servers_bound_on_points(oomcast, serve, prometheus):
    query = ["--query", 'DCGM_FI_DEV_FB_USED{gpu="1"}', "--since", "3.5h", "--interval", "1s"]

    report = oomcast.json("analyze", "--prometheus", prometheus.url, *query)

    memory = resource(report, "gpu1@bert-worker-1")
    assert (memory["points"], memory["limit_bytes"], memory["verdict"]) == (12600, 80000 * MIB, "leak")
    assert warnings(report)


@pytest.mark.parametrize(("node", "gpus"), [("gpu-01", 3), ("gpu-02", 1)], ids=["Hostname", "hostname"])
def test_the_documented_query_finds_a_node_under_either_label(oomcast, serve, prometheus, node, gpus):
    query = re.search("--query '(.*)'", (Path(__file__).parents[2] / "docs" / "cluster.md").read_text())[1]

    report = oomcast.json("analyze", "--prometheus", prometheus.url, "--query", query.replace("gpu-01", node))

    assert [memory["limit_bytes"] for memory in report["resources"]] == [80000 * MIB] * gpus


def test_analyze_takes_arithmetic_once_it_has_a_unit(oomcast, serve, prometheus):
    command = ["analyze", "--prometheus", prometheus.url, "--query", 'sum(container_memory_rss{id="/loader/1"}) / 1024']
    assert "--unit" in oomcast(*command).stderr

    (memory,) = oomcast.json(*command, "--unit", "KiB", "--limit", "16GiB")["resources"]

    assert memory["growth_bytes_per_s"] == pytest.approx(3 * GIB / 3600, rel=0.05)


@pytest.mark.parametrize(
    ("path", "query", "status", "complaint"),
    [
        ("", "sum(", 2, "parse error"),
        ("", "missing", 2, "no samples"),
        ("", "DCGM_FI_DEV_FB_FREE", 2, "not known as memory usage"),
        ("/graph", "up", 1, "HTTP 4"),
    ],
)
def test_analyze_says_what_is_wrong(oomcast, serve, prometheus, path, query, status, complaint):
    done = oomcast("analyze", "--prometheus", prometheus.url + path, "--query", query)

    assert done.returncode == status
    assert complaint in done.stderr
