"""Scripts the fake NVML. tests/fake_nvml/fake_nvml.cpp lists what a scenario can say."""

import contextlib
import fcntl
import json
import os
from pathlib import Path

GIB = 1 << 30
XID, UNCORRECTED_ECC, CORRECTED_ECC = 0x8, 0x2, 0x1


def card(number=0, **settings):
    return {
        "name": "Fake A1",
        "uuid": f"GPU-0000000{number}-fake",
        "total": 16 * GIB,
        "reserved": GIB // 4,
        "utilization": 87,
        "temperature": 64,
        "supported_events": XID | UNCORRECTED_ECC | CORRECTED_ECC,
    } | settings


class Scenario:
    """The file that the fake reads. The test and its jobs may change it at any time."""

    def __init__(self, path=None):
        self.path = Path(path or os.environ["FAKE_NVML_SCENARIO"])

    def write(self, content):
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps(content))
        draft.replace(self.path)

    @contextlib.contextmanager
    def edit(self):
        with self.path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            content = json.loads(self.path.read_text())
            yield content
            self.write(content)

    def hold(self, pid, used, place="0", kind="compute"):
        """Sets what a process holds on GPU `0`, or on its MIG instance `0.2`."""
        with self.edit() as content:
            index, _, slot = place.partition(".")
            gpu = content["gpus"][int(index)]
            gpu = gpu["mig"][int(slot)] if slot else gpu
            gpu[kind] = [*(entry for entry in gpu.get(kind, []) if entry["pid"] != pid), {"pid": pid, "used": used}]


def install(oomcast, build_dir, gpus, driver="current", **settings):
    """Makes the fake the driver of whatever `oomcast` starts, and has it polled quickly."""
    scenario = Scenario(oomcast.folder / "scenario.json")
    scenario.write({"gpus": gpus} | settings)
    oomcast.env |= {
        "LD_LIBRARY_PATH": str(build_dir / "fake_nvml" / driver),
        "FAKE_NVML_SCENARIO": str(scenario.path),
        "PYTHONPATH": str(Path(__file__).parent),
    }
    oomcast.configure('[gpu]\ninterval = "50ms"\n')
    return scenario
