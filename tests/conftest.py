import contextlib
import fcntl
import os
import signal
import tempfile
from pathlib import Path

import pytest
from base_fixtures import build_dir, oomcast, pytest_addoption  # noqa: F401
from browser import Tab, chromium
from harness import Oomcast
from probe_reader import ProbeReader
from servers import Authority
from trained import Trained
from web_services import WebServices


def pytest_configure():
    # `nohup` and a shell's `&` ignore these signals, and the programs under test would inherit that.
    # A handler keeps pytest itself deaf to them, and is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """A test that is marked `alone` waits for the other workers' tests to end, and holds up their next ones."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with (folder / "running.lock").open("w") as running:
        # Without a queue, shared locks that follow each other could keep the other kind waiting for ever.
        with (folder / "queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


def framework_python(name):
    variable = f"OOMCAST_{name.upper()}_PYTHON"
    path = Path(os.environ.get(variable, f".venv-frameworks/{name}/bin/python")).absolute()
    assert path.exists(), f"`make test-frameworks` installs {path}; or name a Python in {variable}"
    return str(path)


@pytest.fixture
def torch_python():
    return framework_python("torch")


@pytest.fixture
def tf_python():
    return framework_python("tf")


@pytest.fixture
def probe(build_dir):
    return build_dir / "lib" / "liboomcast_probe.so"


@pytest.fixture
def programs(build_dir):
    return build_dir / "programs"


@pytest.fixture
def reader(probe):
    with ProbeReader(probe) as stand_in:
        yield stand_in


@pytest.fixture
def shm_folder():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield folder


@pytest.fixture
def serve(oomcast):
    """Closes the servers that it is given when the test ends, and keeps this machine's proxies out of the way."""
    oomcast.env = {name: value for name, value in oomcast.env.items() if not name.lower().endswith("_proxy")}
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(contextlib.closing(server))


@pytest.fixture
def web(serve):
    return serve(WebServices()).up()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """Fails the test if its page has logged anything, or has asked for anything from elsewhere."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        opened = Tab(context)
        yield opened
        opened.assert_well_behaved()


@pytest.fixture(scope="session")
def trained(request, tmp_path_factory):
    build_dir = request.config.getoption("--build-dir").resolve()
    with Oomcast(build_dir / "bin" / "oomcast", tmp_path_factory.mktemp("trained")) as harness:
        yield Trained(harness, build_dir / "programs" / "libleaky.so")
