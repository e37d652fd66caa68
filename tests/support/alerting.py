"""What the tests of alerts share."""

import json

from harness import job

QUICK = 'interval = "20ms"\nloading_time = "1s"\nengine = "rules"\n'


def channel(url, **keys):
    return "[[channel]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"url": url} | keys).items())


def start_leak(oomcast, *flags, arguments=()):
    """A job that earns a critical alert in a second or two, and then does what its input says."""
    return oomcast.start("run", "--limit", "200MiB", *flags, "--", *job("leak_and_wait", "quickly", *arguments))


def waiting_letters(oomcast):
    return [
        letter["message"]
        for path in oomcast.home.glob("outbox/*.json")
        for letter in json.loads(path.read_text())["outbox"]["letters"]
    ]
