"""The fake is worth something only if NVIDIA's own client takes it for a driver."""

import json
import sys

import pytest
from fake_gpu import GIB, XID, card, install

PRELUDE = """
import json
from pynvml import *
nvmlInit()
gpu = nvmlDeviceGetHandleByIndex(0)
def refusal(call, *arguments):
    try:
        call(*arguments)
    except NVMLError as error:
        return error.value
"""


@pytest.fixture
def ask(oomcast, build_dir):
    def evaluate(expression, *gpus, before="", **settings):
        install(oomcast, build_dir, list(gpus), **settings)
        code = f"{PRELUDE}{before}\nprint(json.dumps({expression}))"
        done = oomcast.complete(oomcast.spawn([sys.executable, "-c", code]))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return evaluate


def test_identity_and_gauges(ask):
    expression = """[nvmlDeviceGetCount(), nvmlDeviceGetName(gpu), nvmlDeviceGetUUID(gpu),
                     nvmlDeviceGetUtilizationRates(gpu).gpu, nvmlDeviceGetTemperature(gpu, NVML_TEMPERATURE_GPU)]"""
    assert ask(expression, card(0), card(1)) == [2, "Fake A1", "GPU-00000000-fake", 87, 64]


def test_only_the_old_memory_call_counts_what_is_reserved(ask):
    expression = "[(m.total, m.used, m.free) for m in (nvmlDeviceGetMemoryInfo(gpu, v) for v in (None, nvmlMemory_v2))]"
    old, new = ask(expression, card(unlisted=GIB))
    assert old == [16 * GIB, 1.25 * GIB, 14.75 * GIB]
    assert new == [16 * GIB, GIB, 14.75 * GIB]


def test_a_wrong_struct_version_is_refused(ask):
    assert ask("refusal(nvmlDeviceGetMemoryInfo, gpu, 2)", card()) == 13


@pytest.mark.parametrize(("kind", "name"), [("compute", "Compute"), ("graphics", "Graphics"), ("mps", "MPSCompute")])
def test_process_lists(ask, kind, name):
    listed = [{"pid": 7, "used": GIB}, {"pid": 8, "used": None}]
    expression = f"[(p.pid, p.usedGpuMemory) for p in nvmlDeviceGet{name}RunningProcesses(gpu)]"
    assert ask(expression, card(**{kind: listed})) == [[7, GIB], [8, None]]


def test_mig(ask):
    expression = """[nvmlDeviceGetMigMode(gpu)[0], nvmlDeviceGetMaxMigDeviceCount(gpu),
                     refusal(nvmlDeviceGetMemoryInfo, gpu),
                     refusal(nvmlDeviceGetMigDeviceHandleByIndex, gpu, 0),
                     nvmlDeviceGetMemoryInfo(nvmlDeviceGetMigDeviceHandleByIndex(gpu, 1)).total]"""
    assert ask(expression, card(mig=[None, card(total=GIB)])) == [1, 2, 4, 6, GIB]


def test_events(ask):
    before = """
events = nvmlEventSetCreate()
too_many = refusal(nvmlDeviceRegisterEvents, gpu, nvmlEventTypeXidCriticalError | nvmlEventTypeClock, events)
nvmlDeviceRegisterEvents(gpu, nvmlDeviceGetSupportedEventTypes(gpu), events)
event = nvmlEventSetWait(events, 0)
"""
    expression = "[too_many, event.eventType, event.eventData, refusal(nvmlEventSetWait, events, 0)]"
    assert ask(expression, card(events=[{"type": XID, "data": 79}]), before=before) == [3, XID, 79, 10]


def test_a_lost_gpu(ask):
    assert ask("refusal(nvmlDeviceGetHandleByIndex, 1)", card(0), card(1, status=15)) == 15


def test_driver_535_98_lacks_the_newest_list(ask):
    assert ask("refusal(nvmlDeviceGetComputeRunningProcesses_v3, gpu)", card(), driver="535.98") == 13
