"""Agents, the nodes that they watch, and real Prometheus and VictoriaMetrics servers, all on the loopback interface."""

import contextlib
import itertools
import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from harness import job, read_until, wait_for
from servers import DIRECT, free_port

RULES = Path(__file__).resolve().parents[2] / "deploy" / "prometheus" / "rules.yml"
QUICK = 'loading_time = "3s"\n[agent]\ninterval = "50ms"\nmin_size = "24MiB"\nlimit = "280MiB"\n'


def get(url, method="GET", **headers):
    """The status and the body."""
    try:
        with DIRECT.open(urllib.request.Request(url, headers=headers, method=method), timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def promtool_complaints(text):
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


class Served:
    """An oomcast that was started with `--listen 0`."""

    def __init__(self, process):
        self.process = process
        found = re.search(r"dashboard at ((http://\S+)/\?token=(\w+))", read_until(process, "serving"))
        self.dashboard, self.url, self.token = found.groups()
        self.address = self.url.removeprefix("http://")

    def text(self):
        return get(f"{self.url}/metrics")[1]

    def series(self, name, **wanted):
        """The labels and the value of each series of that name that has those labels."""
        found = []
        for labels, value in re.findall(rf"^{name}\{{(.*)\}} (\S+)$", self.text(), re.MULTILINE):
            parsed = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels))
            if wanted.items() <= parsed.items():
                found.append((parsed, float(value)))
        return found

    def value(self, name, **wanted):
        """The highest, or -1 if there is none."""
        return max((value for _, value in self.series(name, **wanted)), default=-1)

    def jobs(self):
        return json.loads(get(f"{self.url}/api/jobs?token={self.token}")[1])["jobs"]

    def alerts(self):
        return [alert for each in self.jobs() for memory in each["resources"] for alert in memory["alerts"]]

    def first_warning(self):
        return wait_for(lambda: [each for each in self.alerts() if each["level"] in ("warning", "critical")])[0]


class Node:
    """A process that stands for a machine. An agent that looks only under it sees nothing else of this one."""

    def __init__(self, oomcast, name="node-a"):
        self._oomcast = oomcast
        self.name = name
        self._process = oomcast.spawn(job("node"), stderr=subprocess.DEVNULL)

    def start(self, command):
        print(json.dumps(list(map(str, command))), file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())

    def agent(self, *flags, listen=0):
        scope = ["--under", self._process.pid, "--node", self.name]
        return Served(self._oomcast.start("agent", "--listen", listen, *scope, *flags))


class QueryServer:
    def __init__(self, command, address):
        self._command = command
        self.url = f"http://{address}"
        self.write_url = f"{self.url}/api/v1/write"
        self.start()

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, env={"PATH": "/usr/bin:/usr/local/bin"}, **quiet)
        wait_for(self._is_ready)

    def close(self):
        self.process.kill()
        self.process.wait()

    def query(self, expression, **parameters):
        form = urllib.parse.urlencode({"query": expression, "nocache": 1} | parameters)
        status, body = get(f"{self.url}/api/v1/query?{form}")
        assert status == 200, (expression, body)
        return json.loads(body)["data"]["result"]

    def _is_ready(self):
        assert self.process.poll() is None
        with contextlib.suppress(OSError):
            return get(f"{self.url}/api/v1/query?query=up")[0] == 200


class Prometheus(QueryServer):
    """Scrapes the addresses in `targets`. Its database starts with `past`, which are lines of OpenMetrics."""

    def __init__(self, folder, port=None, targets=(), alertmanager=None, past=(), flags=()):
        scrape = {"job_name": "oomcast", "honor_labels": True, "static_configs": [{"targets": list(targets)}]}
        config = {"global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"}, "scrape_configs": [scrape]}
        if alertmanager:
            receivers = [{"static_configs": [{"targets": [alertmanager.url.removeprefix("http://")]}]}]
            config |= {"rule_files": [str(RULES)], "alerting": {"alertmanagers": receivers}}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        data = folder / "tsdb"
        if past:
            with (folder / "past.txt").open("w") as file:
                file.writelines(f"{line}\n" for line in past)
                file.write("# EOF\n")
            command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", folder / "past.txt", data]
            subprocess.run(command, check=True, capture_output=True)
        address = f"127.0.0.1:{port or free_port()}"
        places = [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={data}"]
        web = [f"--web.listen-address={address}", "--web.enable-remote-write-receiver"]
        super().__init__(["prometheus", *places, *web, *flags], address)


class VictoriaMetrics(QueryServer):
    def __init__(self, folder, hides_latest=False):
        """By default VictoriaMetrics hides the samples of the last 30 s. Here it does so only with `hides_latest`."""
        self._queries = itertools.count()
        address = f"127.0.0.1:{free_port()}"
        flags = [f"-storageDataPath={folder / 'victoria'}", f"-httpListenAddr={address}"]
        flags += [] if hides_latest else ["-search.latencyOffset=1ms"]
        super().__init__(["victoria-metrics", *flags, "-memory.allowedBytes=256MiB"], address)

    def query(self, expression, **parameters):
        """A new series stays hidden for a second in a buffer, and for ten from any query whose labels are cached."""
        get(f"{self.url}/internal/force_flush")
        return super().query(expression, **parameters, extra_filters=f'{{unused!="{next(self._queries)}"}}')

    def add(self, lines):
        DIRECT.open(f"{self.url}/api/v1/import/prometheus", "\n".join(lines).encode()).close()
        get(f"{self.url}/internal/force_flush")
