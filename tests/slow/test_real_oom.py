"""Real OOM kills, by Debian's kernel in a virtual machine, with each version of cgroups.

Four jobs run at once, each with page cache that fills its group. Three leak until they are killed. One of those is
under `oomcast run`, and the agent watches them all from outside. No limit is given to either, and there is no config.
"""

import json
import os
import re
import signal
from dataclasses import dataclass

import pytest
from harness import MIB, resource, warnings
from virtual_machine import PYTHON, VirtualMachine

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the guest runs this machine's programs")

TOLERANCE = 0.2
LEAST_NOTICE_S = 30
LEAK_BYTES_PER_S = 3 * MIB // 2
JOBS_PATIENCE_S = 240
NODE = "guest"


@dataclass(frozen=True)
class Job:
    id: str
    limit: int
    leaks: bool = True
    is_under_run: bool = False

    @property
    def is_pod(self):
        return "/" in self.id

    @property
    def labels(self):
        names = ("namespace", "pod", "container") if self.is_pod else ("slurm_job",)
        values = self.id.removeprefix("slurm-").split("/")
        return {"job_id": self.id, "node": NODE, "user": "ada"} | dict(zip(names, values, strict=True))


# The limits keep the kills apart, so that none can pass for another.
JOBS = {
    "run": Job("slurm-4242", 288 * MIB, is_under_run=True),
    "slurm": Job("slurm-4243", 224 * MIB),
    "pod": Job("vision/trainer-0/main", 256 * MIB),
    "steady": Job("vision/reader-0/main", 128 * MIB, leaks=False),
}
LEAKING = [name for name, job in JOBS.items() if job.leaks]
AGENTS_OWN = [name for name in LEAKING if not JOBS[name].is_under_run]


def container_id(name):
    return name.encode().hex().ljust(64, "0")


def pod_groups(version, name):
    """Those of a pod and its container, as the kubelet's systemd driver names them on version 2 and cgroupfs on 1."""
    uid = f"{container_id(name)[:8]}-1111-2222-3333-444444444444"
    if version == 1:
        return f"kubepods/burstable/pod{uid}", f"kubepods/burstable/pod{uid}/{container_id(name)}"
    pod = f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid.replace('-', '_')}.slice"
    return pod, f"{pod}/cri-containerd-{container_id(name)}.scope"


def plan_of(version, name):
    """The tightest limit is on a group between two that have looser ones."""
    job = JOBS[name]
    if job.is_pod:
        tightest, group = pod_groups(version, name)
        leaf = beside = group
    else:
        parent, task = (
            ("system.slice/slurmstepd.scope", "user/task_0") if version == 2 else ("slurm/uid_1000", "task_0")
        )
        tightest = group = f"{parent}/job_{job.labels['slurm_job']}"
        leaf, beside = f"{group}/step_0/{task}", f"{group}/step_1/{task}"
    workload = [PYTHON, "/guest/workload.py"]
    commands = [(beside, [*workload, "cache", f"/home/{name}/data", str(job.limit + 16 * MIB)])]
    if job.leaks:
        prefix = ["oomcast", "run", "--"] if job.is_under_run else []
        commands.append((leaf, [*prefix, *workload, "leak", str(LEAK_BYTES_PER_S)]))
    return {
        "group": group,
        "tightest": tightest,
        "limits": {leaf: 2 * job.limit, tightest: job.limit, tightest.partition("/")[0]: 1024 * MIB},
        "commands": commands,
        "leaks": job.leaks,
        "is_recorded": job.is_under_run,
        "is_removed": job.is_pod,
    }


class Scrape:
    def __init__(self, text):
        self._series = [
            (name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)
        ]
        self.time = self.value("oomcast_agent_last_round_timestamp_seconds")

    def find(self, metric, **wanted):
        found = [each[1:] for each in self._series if each[0] == metric and wanted.items() <= each[1].items()]
        assert len(found) <= 1
        return found[0] if found else (None, None)

    def value(self, metric, **wanted):
        return self.find(metric, **wanted)[1]


class Boot:
    """What a guest has left behind."""

    def __init__(self, version, folder):
        self.version = version
        self.folder = folder
        self.facts = json.loads(self.read("facts.json"))
        scrapes = (Scrape(path.read_text()) for path in sorted(folder.glob("scrapes/*.txt")))
        self.scrapes = [scrape for scrape in scrapes if scrape.time]

    def read(self, name):
        return (self.folder / name).read_text()

    def job(self, name):
        return self.facts["jobs"][name]

    def killed_at(self, name):
        assert self.job(name)["kill"], f"the kernel killed nothing in {name}:\n{self.read(f'{name}.log')}"
        return self.job(name)["kill"]["time"]

    def scrapes_with(self, name):
        """Those from the job's lifetime."""
        end = self.killed_at(name) if JOBS[name].leaks else float("inf")
        found = [
            each for each in self.scrapes if each.time < end and each.value("oomcast_job_info", job_id=JOBS[name].id)
        ]
        assert len(found) > 20, self.read("agent.log")
        return found

    def agents_report(self, name):
        """The last that /api/jobs gave while it had the job's memory."""
        boards = [json.loads(path.read_text()) for path in sorted(self.folder.glob("scrapes/*.json"))]
        return [
            job for board in boards for job in board["jobs"] if job["job_id"] == JOBS[name].id and job["resources"]
        ][-1]

    def agent_said(self, name):
        return [line for line in self.read("agent.log").splitlines() if JOBS[name].id in line]


@pytest.fixture(scope="module", params=[2, 1], ids=["v2", "v1"])
def boot(request, tmp_path_factory):
    version = request.param
    machine = VirtualMachine(request.config.getoption("--build-dir").resolve(), tmp_path_factory.mktemp(f"v{version}-"))
    agents_group = pod_groups(version, "agent")[1] if version == 2 else "system.slice/oomcast.service"
    plan = {
        "version": version,
        "timeout": JOBS_PATIENCE_S,
        "agent": {"group": agents_group, "flags": ["--interval", "1s", "--node", NODE]},
        "jobs": {name: plan_of(version, name) for name in JOBS},
    }
    machine.write("/plan.json", json.dumps(plan))
    machine.write("/etc/passwd", "root:x:0:0::/:/bin/sh\nada:x:1000:1000::/home:/bin/sh\n")
    for name, job in JOBS.items():
        if job.is_pod:
            log = "{pod}_{namespace}_{container}".format_map(job.labels)
            machine.write(f"/var/log/containers/{log}-{container_id(name)}.log", "")
    return Boot(version, machine.run([PYTHON, "/guest/node.py", "/plan.json"], timeout=2 * JOBS_PATIENCE_S))


def expect_timely_warnings(boot, name, report, log):
    """Every warning and critical alert is held against the moment at which the kernel killed."""
    # The start is in whole seconds, so up to a second less was left than this says.
    killed_s = boot.killed_at(name) - report["run"]["started_unix_s"]
    alerts = [(each["level"], each["eta_s"], killed_s - each["t_s"]) for each in warnings(report)]
    for level, said, left in alerts:
        print(f"\nv{boot.version}, {name}: {level} said {said:.1f} s with {left:.1f} s left ({said / left - 1:+.1%})")
    assert alerts
    assert alerts[0][2] >= LEAST_NOTICE_S
    assert [said for _, said, _ in alerts] == pytest.approx([left for *_, left in alerts], rel=TOLERANCE)
    printed = [line for line in log if re.match("oomcast .*(WARNING|CRITICAL) ", line)]
    assert len(printed) == len(alerts), printed


def expect_tightest_limit(boot, name, report):
    memory = resource(report, "job")
    assert memory["labels"]["limit_source"] == f"cgroup /{plan_of(boot.version, name)['tightest']}"
    # It is less by what the kernel and the job's neighbours hold in that group.
    assert 0.85 * JOBS[name].limit < memory["limit_bytes"] <= JOBS[name].limit


@pytest.mark.parametrize("name", LEAKING)
def test_the_whole_group_dies_at_an_ancestors_limit_long_after_cache_has_filled_it(boot, name):
    facts, limit, killed_at = boot.job(name), JOBS[name].limit, boot.killed_at(name)
    assert facts["kill"]["full_group"] == plan_of(boot.version, name)["tightest"] != facts["kill"]["group"]
    assert facts["statuses"] == [-signal.SIGKILL] * 2
    full = next(each for each in facts["usage"] if each["charged"] > 0.98 * limit)
    print(f"\nv{boot.version}, {name}: full {killed_at - full['time']:.0f} s before the kill")
    assert killed_at - full["time"] > 60
    assert full["cache"] > 0.5 * limit
    assert min(each["charged"] for each in facts["usage"] if full["time"] <= each["time"] < killed_at - 1) > 0.9 * limit


def test_run_finds_the_limit(boot):
    expect_tightest_limit(boot, "run", json.loads(boot.read("run.json")))


def test_run_warns_first_and_is_right_about_the_time_left(boot):
    expect_timely_warnings(boot, "run", json.loads(boot.read("run.json")), boot.read("run.log").splitlines())


def test_the_recording_outlives_the_group(boot):
    report = json.loads(boot.read("run.json"))
    run, top = report["run"], report["findings"][0]
    assert (run["state"], report["verdict"]) == ("interrupted", "leak")
    lost = boot.killed_at("run") - run["started_unix_s"] - run["duration_s"]
    print(f"\nv{boot.version}: the recording ends {lost:.1f} s before the kill")
    assert 0 <= lost < 10
    assert top["pid"] == run["pid"]
    assert top["bytes_per_s"] == pytest.approx(LEAK_BYTES_PER_S, rel=TOLERANCE)


@pytest.mark.parametrize("name", JOBS)
def test_the_agent_finds_the_name_and_the_limit(boot, name):
    job, last = JOBS[name], boot.scrapes_with(name)[-1]
    labels, _ = last.find("oomcast_job_info", job_id=job.id)
    assert {key: labels.get(key) for key in job.labels} == job.labels
    assert 0.85 * job.limit < last.value("oomcast_memory_limit_bytes", job_id=job.id, resource="job") <= job.limit
    expect_tightest_limit(boot, name, boot.agents_report(name))


@pytest.mark.parametrize("name", AGENTS_OWN)
def test_the_agent_warns_first_and_is_right_about_the_time_left(boot, name):
    expect_timely_warnings(boot, name, boot.agents_report(name), boot.agent_said(name))
    job = {"job_id": JOBS[name].id}
    warned = next(each for each in boot.scrapes_with(name) if each.value("oomcast_alert_level", **job) >= 2)
    left = boot.killed_at(name) - warned.time
    assert warned.value("oomcast_memory_time_left_seconds", **job) == pytest.approx(left, rel=TOLERANCE)
    assert warned.find("oomcast_job_info", **job)[0]["alerted_by"] == "agent"


@pytest.mark.parametrize("name", LEAKING)
def test_the_agent_counts_the_kill_whether_or_not_the_group_is_removed(boot, name):
    counter = {"metric": "oomcast_job_oom_kills_total", "job_id": JOBS[name].id}
    assert {each.value(**counter) for each in boot.scrapes_with(name)} == {0}
    assert boot.scrapes[-1].value(**counter) == 1


@pytest.mark.parametrize("name", AGENTS_OWN)
def test_the_agent_names_the_process_that_the_kernel_chose(boot, name):
    (said,) = [line for line in boot.agent_said(name) if "OOM-KILL" in line]
    assert f"(pid {boot.job(name)['kill']['pid']})" in said


def test_the_agent_leaves_the_alerts_to_run(boot):
    late = [each for each in boot.scrapes_with("run") if 5 < boot.killed_at("run") - each.time < 60]
    assert {each.find("oomcast_job_info", job_id=JOBS["run"].id)[0]["alerted_by"] for each in late} == {"run"}
    assert [line for line in boot.agent_said("run") if "host memory" in line] == []


def test_the_agent_is_silent_about_a_group_that_is_full_of_cache(boot):
    facts, job = boot.job("steady"), JOBS["steady"]
    assert facts["kill"] is None
    assert facts["usage"][-1]["charged"] > 0.9 * job.limit
    scrapes = boot.scrapes_with("steady")
    assert {each.value("oomcast_alert_level", job_id=job.id) for each in scrapes} == {0}
    assert scrapes[-1].value("oomcast_job_oom_kills_total", job_id=job.id) == 0
    assert scrapes[-1].value("oomcast_memory_used_bytes", job_id=job.id) < 0.1 * job.limit
    assert boot.agent_said("steady") == []


def test_the_agent_lasts_to_the_end_and_on_version_2_has_only_what_a_pod_has(boot):
    if boot.version == 2:
        assert boot.read("pod.txt").startswith("0::/\n")
        assert " /../../../.. /host/sys/fs/cgroup ro," in boot.read("pod.txt")
    assert boot.facts["agent_status"] == 0, boot.read("agent.log")
