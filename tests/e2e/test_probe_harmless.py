"""With the probe in it, a job does what it would do alone."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import pythons
from harness import descendant, python, wait_for
from leaking import LEAKING_LINE, QUICK_ALERT, leaking, report_after

SCENARIOS = ["fork_under_threads", "fork_without_handlers", "vfork_and_spawn", "dlopen_while_allocating"]
SCENARIOS += ["wait_under_the_loaders_lock", "allocate_in_signal_handlers", "fork_in_signal_handlers"]
SCENARIOS += ["allocate_at_thread_exit", "cancel_threads", "small_thread_stacks", "foreign_stacks"]
SCENARIOS += ["close_every_descriptor", "tight_limits", "clear_the_environment", "rely_on_errno", "throw_exceptions"]
SCENARIOS += ["forbid_sockets", "forbid_nearly_everything"]

IS_PROBED = "print('memfd:oomcast-probe' in open('/proc/self/maps').read())"


@pytest.fixture
def unsanitized(build_dir):
    if "sanitize" in build_dir.name:
        pytest.skip("a sanitized oomcast cannot itself run with another malloc")


def output_of(oomcast, *command):
    """Runs a job that must succeed, with nothing on standard error but oomcast's usual lines."""
    done = oomcast("run", "--", *command)
    assert done.returncode == 0, done.stderr
    assert all(line.startswith(("oomcast", "  ")) for line in done.stderr.splitlines()), done.stderr
    return done.stdout


def test_the_probe_is_in_unless_it_is_turned_off(oomcast):
    assert output_of(oomcast, *python(IS_PROBED)) == "True\n"
    assert oomcast("run", "--no-probe", "--", *python(IS_PROBED)).stdout == "False\n"
    oomcast.configure("[probe]\nenabled = false\n")
    assert output_of(oomcast, *python(IS_PROBED)) == "False\n"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_hostile_programs(oomcast, programs, scenario):
    assert output_of(oomcast, programs / "hostile", scenario, programs / "libleaky.so") == "ok\n"


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
@pytest.mark.parametrize("scenario", ["fork_under_threads", "dlopen_while_allocating", "allocate_at_thread_exit"])
def test_beside_an_allocator_that_the_job_preloads(oomcast, programs, allocator, scenario):
    command = ["env", f"LD_PRELOAD={allocator}", programs / "hostile", scenario, programs / "libleaky.so"]
    assert output_of(oomcast, *command) == "ok\n"


@pytest.mark.usefixtures("unsanitized")
def test_a_library_that_was_preloaded_already_still_sees_its_calls(oomcast, programs):
    oomcast.env["LD_PRELOAD"] = str(programs / "libbystander.so")
    code = "import ctypes; c = ctypes.CDLL(None); c.malloc(1234567); c.mmap(0, 1234567, 3, 34, -1, 0)"
    assert output_of(oomcast, *python(f"{code}; print(c.bystander_count()); {IS_PROBED}")) == "2\nTrue\n"


def test_a_sanitized_program(oomcast, programs):
    assert output_of(oomcast, programs / "greeter_sanitized") == "hello\n"


def test_a_setuid_program(oomcast, tmp_path):
    command = [shutil.which("mount"), "--version"]
    if os.getuid() == 0:
        command = [shutil.copy(shutil.which("id"), tmp_path), "-u"]
        os.chown(command[0], 65534, 65534)
        Path(command[0]).chmod(0o4755)
    assert output_of(oomcast, *command) == subprocess.check_output(command, text=True)


@pytest.mark.parametrize("build", ["liboomcast_probe.so", "liboomcast_probe_cxx.so"])
def test_running_out_of_memory_still_throws_in_a_library_that_python_loaded(reader, probe, programs, build):
    reader.env["LD_PRELOAD"] = str(probe.with_name(build))
    code = f"import ctypes; print(ctypes.CDLL('{programs}/libleaky.so').fail_to_allocate())"
    assert reader.start(python(code)).stdout.read() == "7\n"


def test_dlopen_still_searches_the_path_of_its_caller(oomcast, programs):
    source = '#include <dlfcn.h>\nint main(void) { return dlopen("libleaky.so", RTLD_NOW) == 0; }'
    oomcast.compile("opener", source, f"-Wl,--enable-new-dtags,-rpath,{programs}")
    assert oomcast("run", "--", "./opener").returncode == 0


def test_an_extension_keeps_its_own_operator_new(oomcast, programs):
    code = f"import ctypes; print(ctypes.CDLL('{programs}/libown_operators.so').uses_its_own())"
    assert output_of(oomcast, *python(code)) == "1\n"


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_an_allocator_that_was_preloaded_already_stays_behind_the_probe(oomcast, programs, allocator):
    oomcast.env["LD_PRELOAD"] = allocator
    assert "/liboomcast_probe_cxx.so" in output_of(oomcast, "cat", "/proc/self/maps")
    for scenario in ("fork_under_threads", "dlopen_while_allocating", "throw_exceptions"):
        assert output_of(oomcast, programs / "hostile", scenario, programs / "libleaky.so") == "ok\n"


@pytest.mark.parametrize("interpreter", pythons.known())
def test_daemon_threads_that_allocate_through_interpreter_shutdown(oomcast, programs, interpreter):
    code = f"""
import ctypes, threading
leaky = ctypes.CDLL('{programs}/libleaky.so')
started = threading.Semaphore(0)
def nest(depth):
    return nest(depth - 1) if depth else (started.release(), leaky.churn_for_ever())
for _ in range(4):
    threading.Thread(target=nest, args=(200,), daemon=True).start()
    started.acquire()
"""
    assert (
        output_of(oomcast, "sh", "-ec", 'for i in 1 2 3 4 5; do "$0" -c "$1"; done; echo ok', interpreter, code)
        == "ok\n"
    )


@pytest.mark.parametrize("interpreter", pythons.oldest_and_newest())
def test_tracemalloc_may_come_and_go_while_objects_are_sampled(reader, interpreter):
    code = """
import sys, tracemalloc
for turn in range(6):
    sys.stdin.readline()
    kept = [str(n) for n in range(200000)]
    tracemalloc.start()
    kept += [str(n) for n in range(100000)]
    assert tracemalloc.get_traced_memory()[0] > 4e6
    if turn % 3:
        tracemalloc.stop()
    del kept
    print(turn, flush=True)
"""
    process = reader.start([interpreter, "-c", code])
    tables = reader.next_tables()
    for turn in range(6):
        tables.ask_for_objects(-5 if turn % 2 else 60)
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == f"{turn}\n"
    assert process.wait() == 0


def test_the_probe_works_with_a_full_64_mb_dev_shm(oomcast):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("this user may not have a mount namespace")
    script = f"""
mount -t tmpfs -o size=64m shm /dev/shm
head -c 64M /dev/zero > /dev/shm/full
exec {oomcast.binary} run -- "$@"
"""
    code = f"import os; kept = [bytearray(1 << 20) for _ in range(99)]; print(os.listdir('/dev/shm')); {IS_PROBED}"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "-", *python(code)]
    done = oomcast.complete(oomcast.spawn(command))
    assert (done.returncode, done.stdout) == (0, "['full']\nTrue\n")


def test_the_job_still_forks_and_allocates_when_the_watcher_is_killed(oomcast, programs):
    script = 'echo; read _; "$0" fork_under_threads -'
    process = oomcast.start("run", "--", "sh", "-c", script, programs / "hostile")
    process.stdout.readline()
    descendant(process, "oomcast-watch").send_signal(signal.SIGKILL)
    done = oomcast.complete(process, "\n")
    assert done.returncode == 0
    assert done.stdout in ("ok\n", "unsampled\n")


def test_the_job_does_not_wait_for_a_stopped_watcher(oomcast):
    """The job starts more processes than the socket's queue of 4,096 holds."""
    script = "echo; read _; for i in $(seq 1500); do /bin/true; (:); (:); done; echo ok; read _"
    process = oomcast.start("run", "--", "sh", "-c", script)
    process.stdout.readline()
    watcher = descendant(process, "oomcast-watch")
    watcher.suspend()
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ok\n"
    watcher.resume()
    assert "exited with status 0" in oomcast.complete(process, "\n").stderr


def test_a_job_that_overwrites_its_tables_is_still_watched(oomcast):
    process = oomcast.start("run", *QUICK_ALERT, "--json", "report.json", "--", *leaking("with_corrupt_tables"))
    report = report_after(oomcast, process, "CRITICAL")
    assert report["verdict"] == "leak"
    assert report["findings"]


def test_a_folder_with_a_space_and_an_install_without_the_probe(oomcast, probe, tmp_path):
    prefix = tmp_path / "my tools"
    (prefix / "bin").mkdir(parents=True)
    oomcast.binary = shutil.copy(oomcast.binary, prefix / "bin")
    done = oomcast("run", "--", *python(IS_PROBED))
    assert done.stdout == "False\n"
    assert "liboomcast_probe.so is missing" in done.stderr
    assert "_startup is missing" in done.stderr
    shutil.copytree(probe.parent, prefix / "lib")
    assert output_of(oomcast, *python(IS_PROBED)) == "True\n"


def test_one_oomcast_inside_another(oomcast):
    code = f"import os; print('LD_PRELOAD' in os.environ); {IS_PROBED}"
    assert output_of(oomcast, oomcast.binary, "run", "--", sys.executable, "-c", code) == "False\nTrue\n"


@pytest.mark.alone
def test_no_probe_is_lost_with_more_processes_than_descriptors(oomcast):
    run = [oomcast.binary, "run", "--limit", "48MiB", "--interval", "100ms", "--json", "report.json", "--"]
    process = oomcast.spawn(["prlimit", "--nofile=200", *run, *leaking("beside_300_processes")])
    watchers_maps = Path(f"/proc/{descendant(process, 'oomcast-watch').pid}/maps")
    wait_for(lambda: watchers_maps.read_text().count("memfd:oomcast-probe") == 301)
    print(file=process.stdin, flush=True)
    assert report_after(oomcast, process, LEAKING_LINE)["run"]["exit_code"] == 0
