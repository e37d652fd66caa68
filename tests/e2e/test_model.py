import json
import re
from pathlib import Path

import pytest
from harness import job, warnings
from logs import write_healthy_logs, write_leak, write_log

LIMIT = ("--limit", "64GiB")


@pytest.fixture
def leak(tmp_path):
    return write_leak(tmp_path / "leak.csv")


def train(oomcast, *flags):
    """A model that has hardly learned anything."""
    done = oomcast("model", "train", "--steps", 1, "--dense", 16, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def roles(oomcast):
    return {model["role"]: model for model in oomcast.json("model", "list")["models"]}


@pytest.mark.parametrize(("engine", "named"), [("auto", "model"), ("model", "model"), ("rules", "rules")])
def test_each_alert_names_its_engine(oomcast, leak, engine, named):
    assert warnings(oomcast.json("analyze", leak, *LIMIT, "--engine", engine))[0]["engine"] == named
    lines = oomcast("analyze", leak, *LIMIT, "--engine", engine).stdout.splitlines()
    assert f" [{named}" in next(line for line in lines if "WARNING" in line)


def test_promotion_and_rollback(oomcast):
    assert "is the candidate" in train(oomcast)
    first = roles(oomcast)["candidate"]["id"]
    assert roles(oomcast)["active"]["id"] == "built-in"
    assert oomcast("model", "promote", "--force").returncode == 0
    assert {role: model["id"] for role, model in roles(oomcast).items()} == {"active": first, "previous": "built-in"}

    train(oomcast, "--seed", 2, "--output", "other.safetensors")
    assert oomcast("model", "promote", "--force", "other.safetensors").returncode == 0
    assert "from seed 2" in roles(oomcast)["active"]["origin"]
    assert [oomcast("model", "rollback").stdout.split()[1] for _ in range(2)] == [first, "built-in"]
    assert oomcast("model", "rollback").returncode == 2
    assert len(oomcast.json("model", "list")["models"]) == 3


def test_rollback_keeps_a_working_model_if_the_one_before_is_gone(oomcast):
    for seed in (1, 2):
        train(oomcast, "--seed", seed)
        oomcast("model", "promote", "--force")
    before = roles(oomcast)
    Path(before["previous"]["file"]).unlink()
    assert "nothing is rolled back" in oomcast("model", "rollback").stderr
    assert roles(oomcast)["active"] == before["active"]
    assert "No such file" in roles(oomcast)["previous"]["problem"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["model", "eval", ".", "--json", "leak.csv"], "would overwrite the input"),
        (["model", "train", ".", "--output", "leak.csv"], "would overwrite the input"),
        (["model", "train", "jump.csv"], "jump.csv spans more than"),
        (["model", "tune", "--when-due", "."], "works only with recorded runs"),
        (["analyze", "leak.csv", "--engine", "rules", "--model", "built-in"], "--model has no effect"),
    ],
)
def test_what_cannot_work_is_refused(oomcast, tmp_path, leak, words, cause):
    (tmp_path / "jump.csv").write_text("t_s,used_bytes\n0,1\n1790000000,1\n")
    content = leak.read_text()
    done = oomcast(*words)
    assert (done.returncode, leak.read_text()) == (2, content)
    assert cause in done.stderr


@pytest.mark.parametrize("damage", ["missing", "cut", "changed", "roles"])
def test_without_usable_weights_the_rules_decide_and_say_why(oomcast, leak, damage):
    train(oomcast)
    oomcast("model", "promote", "--force")
    (path,) = (oomcast.home / "models").glob("*.json" if damage == "roles" else "*.safetensors")
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[:-4] + (b"" if damage == "cut" else b"1234"))

    report = oomcast.json("analyze", leak, *LIMIT)
    assert report["resources"] == oomcast.json("analyze", leak, *LIMIT, "--engine", "rules")["resources"]
    (notice,) = report["notices"]
    assert notice.startswith("the rules decide: ")
    assert path.name in notice
    assert notice in oomcast.watched(["true"])[1]
    if damage != "roles":
        assert path.name in roles(oomcast)["active"]["problem"]
        assert oomcast("model", "rollback").returncode == 0
        assert warnings(oomcast.json("analyze", leak, *LIMIT))[0]["engine"] == "model"


def test_a_candidate_in_the_shadow_changes_nothing_and_is_compared(oomcast, leak):
    alone = oomcast.json("analyze", leak, *LIMIT)
    train(oomcast)
    candidate = roles(oomcast)["candidate"]["id"]
    report = oomcast.json("analyze", leak, *LIMIT)
    assert (alone["shadow"], report["resources"]) == (None, alone["resources"])
    assert (report["shadow"]["active"], report["shadow"]["candidate"]) == ("built-in", candidate)

    def times(alerts):
        return [(alert["t_s"], alert["level"], alert["eta_s"]) for alert in alerts]

    as_active = oomcast.json("analyze", leak, *LIMIT, "--model", candidate[:6], "--shadow", "built-in")
    assert times(report["shadow"]["alerts"]) == times(as_active["resources"][0]["alerts"])
    assert times(as_active["shadow"]["alerts"]) == times(alone["resources"][0]["alerts"])
    assert times(report["shadow"]["alerts"]) != times(alone["resources"][0]["alerts"])
    assert "active:    first warning at 2:1" in oomcast("analyze", leak, *LIMIT).stdout


def test_a_live_candidate_is_recorded_and_alerts_no_one(oomcast):
    oomcast.configure("loading_time = '0s'")
    train(oomcast)
    report, said = oomcast.watched(job("host", "heap", 3), "--interval", "20ms", "--limit", "128MiB")
    assert report["shadow"]["alerts"][-1]["level"] == "critical"
    assert said.count("CRITICAL") == sum(alert["level"] == "critical" for alert in warnings(report))
    assert oomcast.json("report")["shadow"] == report["shadow"]
    assert "candidate: first warning at" in oomcast("report").stdout


def test_eval_scores_a_folder_beside_the_baselines(oomcast, tmp_path):
    folder = write_healthy_logs(tmp_path / "logs", 4)
    write_leak(folder / "leak.csv")
    (folder / "notes.txt").write_text("not a log\n")
    done = oomcast("model", "eval", folder, "--json", "-")
    assert "skipped a file" in done.stderr
    result = json.loads(done.stdout)
    auto, model, rules, threshold, linear = result["scores"]
    assert [each["name"] for each in (auto, model, rules, threshold)] == ["auto", "model", "rules", "above 90%"]
    assert linear["name"].startswith("predict_linear ")
    assert (result["traces"], auto["healthy"], auto["false_alerts"], threshold["eta_error"]) == (5, 4, 0, None)
    assert auto["leaks"] >= 6
    assert auto["caught"] >= auto["leaks"] - 1
    assert auto["lead_s"] > 20 * 60


def test_training_learns_from_the_traces_that_are_named(oomcast, tmp_path):
    folder = write_healthy_logs(tmp_path / "logs", 3)
    assert "on generated traces and 3 others" in train(oomcast, folder, "--output", "with")
    train(oomcast, "--output", "without")
    assert (tmp_path / "with").read_bytes()[-1000:] != (tmp_path / "without").read_bytes()[-1000:]
    assert not oomcast.home.exists()


def test_logs_of_one_name_are_held_back_one_by_one(oomcast, tmp_path):
    for number in range(40):
        write_log(tmp_path / f"run{number}" / "log.csv", 30 + number, lambda _: 20)
    assert 22 <= int(re.search(r"and (\d+) others", train(oomcast, "."))[1]) <= 37
