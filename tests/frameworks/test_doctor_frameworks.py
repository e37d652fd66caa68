"""`oomcast doctor` on environments with a real framework."""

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
