"""What the tests of alerts share."""

import json

from harness import job

QUICK = 'interval = "10ms"\nloading_time = "0s"\nengine = "rules"\n'


def channel(url, **keys):
    return "[[channel]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"url": url} | keys).items())


def start_leak(oomcast, *flags, arguments=()):
    """Starts a job that leaks until it gets a critical alert, and then does what its input says."""
    return oomcast.start("run", "--limit", "100MiB", *flags, "--", *job("leak_until_critical", "quickly", *arguments))


def waiting_messages(oomcast):
    return [
        queued["message"]
        for path in oomcast.home.glob("outbox/*.json")
        for queued in json.loads(path.read_text())["outbox"]["letters"]
    ]
