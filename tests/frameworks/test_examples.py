"""The examples, under real frameworks on the CPU."""

import re

import pytest
from harness import EXAMPLES, MIB, resource, shows_no_leak, source_line, warnings


@pytest.fixture(autouse=True)
def on_the_cpu(oomcast):
    oomcast.env["CUDA_VISIBLE_DEVICES"] = ""


def test_a_loss_that_is_summed_without_item(oomcast, torch_python):
    report, _ = oomcast.watched(
        [torch_python, EXAMPLES / "torch_missing_item.py", "--seconds", 20], "--interval", "200ms"
    )
    top = report["findings"][0]
    assert (top["cause"], top["advice_ids"], report["notices"]) == ("python-retention", ["autograd-graph"], [])
    assert "held_out_loss = " in source_line(top)
    # Each step keeps 1 MiB. By the luck of the heap's layout, it may leave a hole of that size too.
    assert 0.8 * MIB < resource(report, "job")["growth_bytes_per_step"] < 2.4 * MIB


def test_a_generator_that_keeps_each_batch(oomcast, tf_python):
    report, said = oomcast.watched([tf_python, EXAMPLES / "tf_generator.py", "--steps", 20], "--limit", "3GiB")
    first = warnings(report)[0]
    assert first["step"] <= 10
    assert first["growth_bytes_per_step"] == pytest.approx(200e6, rel=0.2)
    top = report["findings"][0]
    assert (top["cause"], top["advice_ids"], top["phase"]) == ("python-retention", ["kept-batches"], "training")
    assert "np.full" in source_line(top)
    assert "from_generator(" in source_line(top["generator"])
    assert "from_generator at tf_generator.py" in said
    assert report["notices"] == []


def test_its_fixed_twin_raises_nothing(oomcast, tf_python):
    report, _ = oomcast.watched([tf_python, EXAMPLES / "tf_generator.py", "--steps", 60, "--fixed"], "--limit", "3GiB")
    assert shows_no_leak(resource(report, "job"))
    assert (warnings(report), report["findings"], report["notices"]) == ([], [], [])
    assert {gauge["name"]: gauge["peak"] for gauge in report["gauges"]}["steps"] == 60


def test_one_rank_leaks_and_both_save_and_resume(oomcast, torch_python):
    torchrun = [torch_python, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = [*torchrun, "--nproc-per-node", 2, EXAMPLES / "ddp_rescue.py"]
    done = oomcast("run", "--limit", "3GiB", "--", *command)
    assert done.returncode == 0, done.stderr
    saved = dict(re.findall(r"rank (\d) saved step (\d+)", done.stdout))
    assert saved["0"] == saved["1"]
    assert int(saved["0"]) <= 11
    top = oomcast.json("report")["findings"][0]
    assert (top["rank"], top["processes"]) == (1, 1)
    assert "outputs.append" in source_line(top)
    assert f"pid {top['pid']} ({top['process']}, rank 1)" in done.stderr

    again = oomcast("run", "--limit", "3GiB", "--fail-on-leak", "--", *command, "--fixed")
    assert again.returncode == 0, again.stderr
    assert sorted(again.stdout.splitlines()) == [f"rank {rank} resumes at step {saved['0']}" for rank in (0, 1)]


STEP_IN_CHECKPOINT = {
    "lightning": "import torch; print(torch.load('saved/model.ckpt')['global_step'])",
    "huggingface": "import glob, json; print(json.load(open(*glob.glob('saved/*/trainer_state.json')))['global_step'])",
    "keras": "import keras; print(int(keras.models.load_model('saved/model.keras').optimizer.iterations))",
}


@pytest.mark.parametrize("trainer", STEP_IN_CHECKPOINT)
def test_a_callback_saves_stops_and_logs(oomcast, request, trainer):
    python = request.getfixturevalue("tf_python" if trainer == "keras" else "torch_python")
    done = oomcast("run", "--limit", "3GiB", "--", python, EXAMPLES / "trainer_callbacks.py", trainer)
    assert done.returncode == 0, done.stderr
    step = int(done.stdout.split()[-1])
    assert step <= 11
    assert oomcast.complete(oomcast.spawn([python, "-c", STEP_IN_CHECKPOINT[trainer]])).stdout == f"{step}\n"
    (events,) = (oomcast.folder / "logs").iterdir()
    assert b"oomcast/job/minutes_left" in events.read_bytes()
    assert oomcast.json("report")["notices"] == []
    summary = done.stderr[done.stderr.index("the job exited with status 0") :]
    assert f"callback stopped the training at step {step} of 100" in summary
    assert [event["kind"] for event in oomcast.json("report")["events"]] == ["stopped"]


def test_a_callback_does_not_stop_a_job_for_an_alert_from_its_loading(oomcast, torch_python):
    code = f"""
import sys, time, oomcast, transformers
sys.path.insert(0, "{EXAMPLES}")
import trainer_callbacks
trainer_callbacks.leak = lambda: time.sleep(0.05)
transformers.Trainer, transformers.GPT2LMHeadModel
data = []
while oomcast.status().level != "critical":
    data.append(b"x" * 5_000_000); time.sleep(0.05)
print(trainer_callbacks.with_huggingface())
"""
    oomcast.configure('interval = "100ms"\nloading_time = "1s"\n')
    done = oomcast("run", "--limit", "3GiB", "--", torch_python, "-B", "-c", code)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "100"), done.stderr
