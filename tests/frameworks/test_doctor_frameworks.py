"""`oomcast doctor` on environments with a real framework."""

import json
import tomllib
from pathlib import Path

import pytest
from environments import errors, examine, says, snapshot


@pytest.mark.parametrize(("fixture", "module"), [("torch_python", "torch"), ("tf_python", "tensorflow")])
def test_a_working_framework_gives_no_error_and_nothing_is_left(oomcast, request, fixture, module):
    python = Path(request.getfixturevalue(fixture))
    oomcast.env |= {"HOME": str(oomcast.folder), "TMPDIR": str(oomcast.folder)}
    oomcast.env.pop("PYTHONDONTWRITEBYTECODE", None)
    before = snapshot(python.parents[1])
    checks = examine(oomcast, python)
    assert errors(checks) == set()
    assert says(checks["python.imports"], "ok", module)
    assert f"{module} 2." in checks["cuda.build"]["detail"]
    assert snapshot(python.parents[1]) == before
    # Python's tempfile tries its folder by making a file and removing it, so the folder's own time may change.
    assert list(oomcast.folder.iterdir()) == []


def test_the_rules_agree_with_pytorch_on_which_machine_code_serves_which_gpu(oomcast, torch_python):
    code = """
import json, torch
table = torch.cuda.DEVICE_REQUIREMENT
print(json.dumps([[code, gpu, gpu in table[code]] for code in table for gpu in table]))
"""
    rules = tomllib.loads((Path(__file__).parents[2] / "src" / "doctor" / "rules.toml").read_text())
    for built, present, runs in json.loads(oomcast.complete(oomcast.spawn([torch_python, "-c", code])).stdout):
        old, new = str(built / 10), str(present / 10)
        is_same = new in (old, rules["renamed_capability"].get(old))
        is_later = built // 10 == present // 10 and built < present
        assert runs == (is_same or (is_later and {old, new}.isdisjoint(rules["jetson_capabilities"]))), (old, new)
