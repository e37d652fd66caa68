"""`oomcast doctor` on real packages from the index. Python itself says whether each conflict is real."""

import sys

import pip
import pytest
from environments import Environment, errors, examine, says, snapshot


def test_packages_that_are_compatible_give_no_error_and_stay_untouched(oomcast, tmp_path):
    environment = Environment(tmp_path / "env").install(
        "numexpr==2.10.2", "numpy==2.2.6", "packaging==25.0", "protobuf==5.29.5", "tensorboardX==2.6.4"
    )
    assert environment.run("import numexpr, tensorboardX").returncode == 0
    oomcast.env.pop("PYTHONDONTWRITEBYTECODE", None)
    before = snapshot(tmp_path)
    checks = examine(oomcast, environment.python)
    assert errors(checks) == set()
    assert says(checks["python.imports"], "ok", "numpy, google.protobuf")
    assert checks["package.numpy"]["status"] == checks["package.protobuf"]["status"] == "ok"
    assert snapshot(tmp_path) == before


def test_code_from_an_old_protoc_and_the_pip_line_that_fixes_it(oomcast, tmp_path):
    environment = Environment(tmp_path / "env").install("protobuf==5.29.5", "tensorboardX==2.1")
    # The package's own start would need NumPy.
    generated = f"import runpy; runpy.run_path('{environment.site}/tensorboardX/proto/versions_pb2.py')"
    assert "Descriptors cannot be created directly" in environment.run(generated).stderr
    checks = examine(oomcast, environment.python)
    assert errors(checks) == {"package.protobuf"}
    assert "tensorboardx 2.1 conflicts with protobuf 5.29.5" in checks["package.protobuf"]["detail"]

    (line,) = checks["package.protobuf"]["commands"]
    # The environment has no pip of its own, and borrows that of the tests.
    (environment.site / "pip").symlink_to(pip.__path__[0])
    checks = examine(oomcast, environment.python, after=[f"{line} >&2"])
    assert says(checks["package.protobuf"], "ok", "protobuf 3.20")
    assert environment.run(generated).returncode == 0


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="no wheel for this Python was built against NumPy 1")
def test_an_extension_built_for_numpy_1(oomcast, tmp_path):
    environment = Environment(tmp_path / "env").install("numexpr==2.8.7", "numpy==2.2.6")
    assert "compiled using NumPy 1.x" in environment.run("import numexpr").stderr
    checks = examine(oomcast, environment.python)
    assert errors(checks) == {"package.numpy"}
    assert "numexpr 2.8.7 conflicts with numpy 2.2.6" in checks["package.numpy"]["detail"]
