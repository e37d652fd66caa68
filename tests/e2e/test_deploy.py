"""The files in deploy/, checked with their own tools, and against the documented metrics and the built program."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
import urllib.request
from pathlib import Path

import dashboard
import kubernetes_validate
import psutil
import pytest
import yaml
from harness import HANG_TIMEOUT, wait_for
from servers import DIRECT

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
PROMETHEUS = DEPLOY / "prometheus"
UNIT = DEPLOY / "systemd" / "oomcast-agent.service"
SBATCH = DEPLOY / "slurm" / "train.sbatch"
# The first version that labels a StatefulSet's pods with their index.
OLDEST_KUBERNETES = "1.28"


def succeed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=HANG_TIMEOUT, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def load(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def manifests():
    return [each for path in sorted(DEPLOY.glob("kubernetes/*.yaml")) for each in yaml.safe_load_all(path.read_text())]


def manifest(kind):
    (found,) = [each for each in manifests() if each["kind"] == kind]
    return found


def pod(kind):
    return manifest(kind)["spec"]["template"]


def container(kind):
    (only,) = pod(kind)["spec"]["containers"]
    return only


def rules():
    return [rule for group in load("prometheus/rules.yml")["groups"] for rule in group["rules"]]


def test_prometheus_accepts_its_config_and_the_rules():
    assert f"{len(rules())} rules found" in succeed("promtool", "check", "config", PROMETHEUS / "prometheus.yml").stdout


def test_every_alert_fires_in_the_rules_own_tests():
    succeed("promtool", "test", "rules", PROMETHEUS / "rules_test.yml")
    checks = [check for test in load("prometheus/rules_test.yml")["tests"] for check in test["alert_rule_test"]]
    fired = {check["alertname"] for check in checks if check["exp_alerts"]}
    assert fired == {rule["alert"] for rule in rules() if "alert" in rule}


def test_a_critical_alert_inhibits_only_the_warning_about_the_same_memory(oomcast, tmp_path):
    config = PROMETHEUS / "alertmanager.yml"
    succeed("amtool", "check-config", config)
    flags = [f"--storage.path={tmp_path}", "--web.listen-address=127.0.0.1:0", "--cluster.listen-address="]
    server = psutil.Process(oomcast.spawn(["prometheus-alertmanager", f"--config.file={config}", *flags]).pid)
    (listening,) = wait_for(server.net_connections)
    url = f"http://127.0.0.1:{listening.laddr.port}/api/v2/alerts"

    names = {rule["expr"][-1]: rule["alert"] for rule in rules() if rule["expr"].startswith("oomcast_alert_level")}
    warning = {"alertname": names["2"], "node": "n1", "job_id": "a", "resource": "job"}
    others = [{"alertname": names["3"]}, {"node": "n2"}, {"job_id": "b"}, {"resource": "gpu0"}]
    body = json.dumps([{"labels": warning | change} for change in [{}, *others]]).encode()
    DIRECT.open(urllib.request.Request(url, body, {"Content-Type": "application/json"}), timeout=HANG_TIMEOUT).close()

    def inhibited():
        with DIRECT.open(url, timeout=HANG_TIMEOUT) as answer:
            return [alert["labels"] for alert in json.load(answer) if alert["status"]["inhibitedBy"]]

    assert wait_for(inhibited) == [warning]


def test_the_dashboards_queries_are_promql(tmp_path):
    queries = dashboard.queries()
    recorded = [{"record": f"query{index}", "expr": query} for index, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": recorded}]}))
    assert f"{len(queries)} rules found" in succeed("promtool", "check", "rules", tmp_path / "rules.yml").stdout


def names_in(query):
    """The metrics and labels of a query: the words that are no string, duration, function or keyword."""
    keywords = {"and", "or", "unless", "offset"}
    bare = re.sub(r'"[^"]*"|%q|\b\w+ by\b', "", query)
    return set(re.findall(r"\b[a-zA-Z_][\w:]*+(?!\s*\()", bare)) - keywords


def test_the_rules_and_the_dashboard_use_only_documented_metrics_and_labels():
    text = (PROMETHEUS / "rules.yml").read_text() + dashboard.PATH.read_text()
    variables = [each["query"] for each in load(dashboard.PATH)["templating"]["list"] if each["type"] == "query"]
    in_summaries = re.findall(r'printf "([^"]*)"', text)
    queries = [rule["expr"] for rule in rules()] + dashboard.queries() + variables + in_summaries
    used = {name for query in queries for name in names_in(query)} | set(re.findall(r"(?:\$labels\.|\{\{)(\w+)", text))
    assert {"oomcast_job_oom_kills_total", "job_id", "stack", "part"} <= used

    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "metrics.md").read_text()))
    from_prometheus = {"up", "job", "instance"} | {rule["record"] for rule in rules() if "record" in rule}
    assert used - documented - from_prometheus == set()


def test_the_unit_is_valid_and_confined(oomcast, tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/local/bin/oomcast", oomcast.binary))
    # A misspelt key gives only a warning, not a failure.
    assert UNIT.name not in succeed("systemd-analyze", "verify", unit).stderr
    succeed("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


@pytest.mark.parametrize(
    "resource",
    # The PodMonitor's schema comes with the Prometheus Operator, not with Kubernetes.
    [each for each in manifests() if each["kind"] != "PodMonitor"],
    ids=lambda each: each["kind"],
)
def test_a_manifest_fits_the_schema_of_kubernetes(resource):
    assert kubernetes_validate.validate(resource, OLDEST_KUBERNETES, strict=True) == OLDEST_KUBERNETES


@pytest.mark.parametrize("kind", ["DaemonSet", "StatefulSet"])
def test_a_pod_has_no_privilege_and_cannot_write_to_the_host(kind):
    spec = pod(kind)["spec"]
    assert spec["automountServiceAccountToken"] is False
    assert spec["securityContext"]["runAsNonRoot"]
    assert container(kind)["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    writable = {mount["name"] for mount in container(kind)["volumeMounts"] if not mount.get("readOnly")}
    assert writable == {volume["name"] for volume in spec["volumes"] if "emptyDir" in volume}
    assert "nvidia.com/gpu" not in container(kind)["resources"]["limits"]


@pytest.mark.parametrize("kind", ["DaemonSet", "StatefulSet"])
def test_the_pod_monitor_finds_a_pod_and_keeps_its_labels(kind):
    monitor = manifest("PodMonitor")["spec"]
    labels = pod(kind)["metadata"]["labels"]
    (endpoint,) = monitor["podMetricsEndpoints"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    assert endpoint["port"] in [port["name"] for port in container(kind)["ports"]]
    assert endpoint["honorLabels"]
    assert f'up{{job="{labels[monitor["jobLabel"]]}"}} == 0' in [rule["expr"] for rule in rules()]


def test_the_gpu_operator_can_remove_the_agent_before_it_unloads_the_driver():
    # The operator waits only for pods that have this label in their nodeSelector. An affinity would not do.
    assert pod("DaemonSet")["spec"]["nodeSelector"] == {"nvidia.com/gpu.deploy.client": "true"}


def test_there_is_a_replica_for_each_shard():
    arguments = container("StatefulSet")["args"]
    assert arguments[arguments.index("--shard") + 1] == f"$(SHARD)/{manifest('StatefulSet')['spec']['replicas']}"


def test_the_compose_files_fit_their_schema():
    files = DEPLOY.glob("compose/*.yaml")
    succeed(sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec", *files)


def test_compose_publishes_only_on_loopback_and_mounts_files_that_exist():
    services = load("compose/compose.yaml")["services"].values()
    assert {port.split(":")[0] for service in services for port in service["ports"]} == {"127.0.0.1"}
    sources = [volume.split(":")[0] for service in services for volume in service["volumes"]]
    assert {(DEPLOY / "compose" / source).is_file() for source in sources if source.startswith(".")} == {True}


def test_the_agent_in_compose_answers_to_the_name_that_prometheus_asks_by():
    (scrape,) = load("prometheus/prometheus.yml")["scrape_configs"]
    config = tomllib.loads((DEPLOY / "compose" / "agent.toml").read_text())
    (host,) = config["server"]["hosts"]
    assert host in load("compose/compose.yaml")["services"]
    assert scrape["static_configs"] == [{"targets": [config["agent"]["listen"].replace("0.0.0.0", host)]}]


def test_the_image_is_built_from_every_folder_that_cmake_enters():
    lists = (ROOT / "CMakeLists.txt").read_text()
    entered = set(re.findall(r"add_subdirectory\((.*)\)", lists)) - {"tests"}
    assert entered - set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)) == set()


def test_the_image_has_every_library_that_the_programs_link(build_dir):
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    programs = [build_dir / "bin" / "oomcast", build_dir / "lib" / "oomcast" / "oomcast-sender"]
    listing = succeed("readelf", "--dynamic", *programs, *build_dir.glob("lib/oomcast/*.so")).stdout
    # These are in the base image, or come with libssl3 and libdw1.
    provided = {
        "libc",
        "libm",
        "libdl",
        "libpthread",
        "libgcc_s",
        "libstdc++",
        "libz",
        "libtinfo",
        "libcrypto",
        "libelf",
    }
    linked = set(re.findall(r"Shared library: \[(lib[^.]+)", listing)) - provided
    assert {name for name in linked if name not in dockerfile} == set()


def test_the_slurm_script_passes_shellcheck():
    succeed("shellcheck", SBATCH)


def command_lines():
    """What each file gives to oomcast, up to the job's own command."""
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    return {
        "Dockerfile": json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1]),
        "Compose": load("compose/compose.yaml")["services"]["agent"]["command"],
        "DaemonSet": container("DaemonSet")["args"],
        "StatefulSet": container("StatefulSet")["args"],
        "systemd": shlex.split(re.search(r"^ExecStart=\S+ (.*)", UNIT.read_text(), re.MULTILINE)[1]),
        "Slurm": shlex.split(re.search(r"^ *oomcast (.*?) -- ", SBATCH.read_text(), re.MULTILINE | re.DOTALL)[1]),
    }


@pytest.mark.parametrize("place", command_lines())
def test_oomcast_knows_a_command_line(oomcast, place):
    command, *arguments = command_lines()[place]
    usage = oomcast(command, "--help").stdout
    assert f"Usage: oomcast {command} " in usage
    known = set(re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE))
    assert {each for each in arguments if each.startswith("--")} - known == set()


def configs():
    files = {path.parent.name: path.read_text() for path in sorted(DEPLOY.glob("*/*.toml"))}
    return files | {
        "kubernetes": manifest("ConfigMap")["data"]["config.toml"],
        "systemd, uncommented": re.sub(r"^# ", "", files["systemd"], flags=re.MULTILINE),
    }


@pytest.mark.parametrize("place", configs())
def test_oomcast_accepts_a_config(oomcast, place):
    done = oomcast("config", "check", "--config", oomcast.configure(configs()[place]))
    assert done.returncode == 0, done.stderr
