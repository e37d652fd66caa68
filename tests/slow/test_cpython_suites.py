"""CPython's own tests give the same results under `oomcast run` as alone.

They run in OOMCAST_SUITE_PYTHON, by default the system's, which must have its `test` package.
"""

import os
import subprocess
from xml.etree import ElementTree

import pytest

PYTHON = os.environ.get("OOMCAST_SUITE_PYTHON", "/usr/bin/python3")
SUITES = ["test_threading", "test_subprocess", "test_mmap", "test_ctypes", "test_multiprocessing_fork"]
SUITES += ["test_os", "test_posix", "test_popen", "test_site", "test_cmd_line", "test_sys"]


def results_of(oomcast, prefix, suite):
    path = oomcast.folder / f"{len(prefix)}.xml"
    command = [*prefix, PYTHON, "-m", "test", "--junit-xml", path, suite]
    process = oomcast.spawn(command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    said, _ = process.communicate(timeout=1800)
    assert path.exists(), said
    cases = [
        (case.get("name"), [each.tag for each in case if each.tag in ("failure", "error", "skipped")])
        for case in ElementTree.parse(path).iter("testcase")
    ]
    return process.returncode, cases


@pytest.mark.parametrize("suite", SUITES)
def test_same_results(oomcast, suite):
    alone = results_of(oomcast, [], suite)
    passed = sum(not outcome for _, outcome in alone[1])
    assert passed > (4 if suite == "test_popen" else 20)
    assert results_of(oomcast, [oomcast.binary, "run", "--"], suite) == alone
    print(f"{suite}: {passed} of {len(alone[1])} pass, with and without oomcast")
