"""Recordings that were made on a real H100, judged again by today's code."""

from pathlib import Path

import pytest
from harness import MIB, resource, warnings

RECORDINGS = Path(__file__).resolve().parent.parent / "data" / "h100"


@pytest.mark.parametrize(
    ("name", "last_step", "mib_per_step"),
    [("trainer-leak", 89, 86), ("expandable-segments-leak", 54, 1018), ("jax-leak", 59, 1018)],
)
def test_a_leak_gets_one_warning_and_one_critical_alert(oomcast, name, last_step, mib_per_step):
    alerts = resource(oomcast.json("analyze", RECORDINGS / f"{name}.oomcast"), "gpu0")["alerts"]
    assert [alert["level"] for alert in alerts] == ["warning", "critical"]
    for alert in alerts:
        assert alert["eta_step"] == pytest.approx(last_step, rel=0.2)
        assert alert["growth_bytes_per_step"] == pytest.approx(mib_per_step * MIB, rel=0.05)


def test_the_time_left_of_a_slower_leak_on_a_shared_card(oomcast):
    report = oomcast.json("analyze", RECORDINGS / "trainer-slow-leak.oomcast")
    (alert,) = warnings(report)
    assert alert["eta_s"] == pytest.approx(report["events"][0]["t_s"] - alert["t_s"], rel=0.2)


@pytest.mark.parametrize(
    "name",
    [
        "trainer-fixed",
        "filling-cache",
        "unmapped",
        "cudnn-plan-search",
        "varied-lengths",
        "batch-size-finder",
        "cuda-graphs",
    ],
)
def test_a_healthy_job_gets_no_alert_about_its_gpu(oomcast, name):
    gpu = resource(oomcast.json("analyze", RECORDINGS / f"{name}.oomcast"), "gpu0")
    assert (gpu["verdict"], gpu["alerts"]) == ("stable", [])


def test_the_stored_figures_of_a_failure_open_whole(oomcast):
    (event,) = oomcast.json("report", RECORDINGS / "trainer-leak.oomcast")["events"]
    figures = [round(event[f"{name}_bytes"] / MIB) for name in ("requested", "allocated", "reserved", "free")]
    assert (event["cause"], event["caught"], figures) == ("leak", False, [198, 10943, 12288, 68040])
