"""Plays the scheduler and the container runtime of a virtual machine, as the plan in a JSON file says.

It starts the agent and the jobs, clears up after each OOM kill, and writes down what the kernel did in /results.
"""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

RESULTS = Path("/results")
ADDRESS = "127.0.0.1:9763"
USER, AGENT_USER = 1000, 9763
# For the agent to notice the last kill, and to be scraped.
AFTERMATH_S = 8


def run(*command):
    subprocess.run(command, check=True)


class Cgroups:
    def __init__(self, version):
        self.is_v2 = version == 2
        self.top = Path("/sys/fs/cgroup")
        if self.is_v2:
            run("mount", "-t", "cgroup2", "-o", "nsdelegate", "cgroup2", self.top)
        else:
            run("mount", "-t", "tmpfs", "tmpfs", self.top)
            self.top /= "memory"
            self.top.mkdir()
            run("mount", "-t", "cgroup", "-o", "memory", "cgroup", self.top)

    def create(self, group):
        folder = self.top
        for name in Path(group).parts:
            if self.is_v2:
                (folder / "cgroup.subtree_control").write_text("+memory")
            folder /= name
            folder.mkdir(exist_ok=True)
        return folder

    def limit(self, group, size):
        (self.create(group) / ("memory.max" if self.is_v2 else "memory.limit_in_bytes")).write_text(str(size))

    def usage(self, group):
        folder = self.top / group
        stat = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        prefix = "" if self.is_v2 else "total_"
        return {
            "time": time.time(),
            "charged": int((folder / ("memory.current" if self.is_v2 else "memory.usage_in_bytes")).read_text()),
            "cache": int(stat[f"{prefix}active_file"]) + int(stat[f"{prefix}inactive_file"]),
        }

    def members(self, group):
        return [int(pid) for file in (self.top / group).rglob("cgroup.procs") for pid in file.read_text().split()]

    def start(self, command, group, user, name):
        members = self.create(group) / "cgroup.procs"

        def enter():
            members.write_text("0")
            os.setgid(user)
            os.setuid(user)

        with (RESULTS / f"{name}.log").open("a") as log:
            environment = os.environ | {"HOME": f"/home/{name}"}
            return subprocess.Popen(command, env=environment, preexec_fn=enter, stdout=log, stderr=log)


def make_home(name, user):
    home = Path("/home", name)
    home.mkdir(parents=True)
    os.chown(home, user, user)


class Job:
    def __init__(self, name, plan, cgroups):
        self.name, self.plan, self.cgroups = name, plan, cgroups
        self.facts = {"usage": [], "kill": None}
        make_home(name, USER)
        for group, size in plan["limits"].items():
            cgroups.limit(group, size)
        if cgroups.is_v2:
            (cgroups.create(plan["group"]) / "memory.oom.group").write_text("1")
        self.processes = [cgroups.start(command, group, USER, name) for group, command in plan["commands"]]

    def clear_up(self, kill, agent):
        self.facts["kill"] = kill
        if self.plan["is_removed"]:
            # On real hardware all this fits between two samples, so the agent never sees the group's own count rise.
            agent.send_signal(signal.SIGSTOP)
        while not self.cgroups.is_v2 and (members := self.cgroups.members(self.plan["group"])):
            for pid in members:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.1)
        self.facts["statuses"] = [process.wait() for process in self.processes]
        if self.plan["is_removed"]:
            (self.cgroups.top / self.plan["group"]).rmdir()
            agent.send_signal(signal.SIGCONT)


class KernelLog:
    def __init__(self):
        self.file = os.open("/dev/kmsg", os.O_RDONLY)
        os.lseek(self.file, 0, os.SEEK_END)
        self.chosen = None

    def next_kill(self, deadline):
        """The kernel tells which process it has chosen and why, and then that it has killed it."""
        while select.select([self.file], [], [], max(0, deadline - time.monotonic()))[0]:
            line = os.read(self.file, 8192).decode()
            if found := re.search(
                r"oom_memcg=/(?P<full_group>[^,]*),task_memcg=/(?P<group>[^,]*),.*?pid=(?P<pid>\d+)", line
            ):
                self.chosen = found.groupdict()
            elif "Killed process" in line and self.chosen:
                kill, self.chosen = self.chosen | {"time": time.time()}, None
                return kill
        return None


def start_agent(plan, cgroups):
    """Returns the process and the token that it prints. Without the token, its reports hide where a limit is set."""
    command = ["oomcast", "agent", "--listen", ADDRESS, *plan["flags"]]
    if cgroups.is_v2:
        command = ["unshare", "--cgroup", "--mount", "/guest/as_pod", str(AGENT_USER), *command]
    make_home("agent", AGENT_USER if cgroups.is_v2 else 0)
    agent = cgroups.start(command, plan["group"], 0, "agent")
    log = RESULTS / "agent.log"
    while not (printed := re.search(r"\?token=(\w+)\s", log.read_text())):
        assert agent.poll() is None, log.read_text()
        time.sleep(0.5)
    return agent, printed[1]


def supervise(jobs, agent, cgroups, timeout):
    # The time of a kill is then exact, and on version 1 nothing in the group gets to react to it.
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    log = KernelLog()
    deadline = time.monotonic() + timeout
    living = list(jobs)
    while any(job.plan["leaks"] for job in living) and time.monotonic() < deadline:
        if kill := log.next_kill(time.monotonic() + 1):
            for job in [job for job in living if Path(kill["group"]).is_relative_to(job.plan["group"])]:
                job.clear_up(kill, agent)
                living.remove(job)
        for job in living:
            job.facts["usage"].append(cgroups.usage(job.plan["group"]))


def main():
    plan = json.loads(Path(sys.argv[1]).read_text())
    cgroups = Cgroups(plan["version"])
    agent, token = start_agent(plan["agent"], cgroups)
    scraper = subprocess.Popen(["/guest/scrape", ADDRESS, RESULTS / "scrapes", token])
    jobs = [Job(name, each, cgroups) for name, each in plan["jobs"].items()]
    supervise(jobs, agent, cgroups, plan["timeout"])
    time.sleep(AFTERMATH_S)
    scraper.kill()
    agent.terminate()
    facts = {"kernel": os.uname().release, "agent_status": agent.wait(), "jobs": {job.name: job.facts for job in jobs}}
    (RESULTS / "facts.json").write_text(json.dumps(facts))
    for job in jobs:
        if job.plan["is_recorded"]:
            cgroups.start(["oomcast", "report", "--json", f"/tmp/{job.name}.json"], "login", USER, job.name).wait()
            run("cp", f"/tmp/{job.name}.json", RESULTS)


main()
