"""`oomcast explain`, and the same for a job that fails under `oomcast run`."""

import gzip
import json

import pytest
from harness import python

FRAGMENTED = (
    "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 24.00 GiB of which 1.00 GiB is "
    "free. Including non-PyTorch memory, this process has 23.00 GiB memory in use. Of the allocated memory 15.00 GiB "
    "is allocated by PyTorch, and 7.50 GiB is reserved by PyTorch but unallocated."
)
LOG = f"step 1 loss 0.9\n 10%|#\r 20%|##\nRuntimeError: {FRAGMENTED}\nNCCL WARN Connection closed by remote peer\n"
OWN_TABLE = (
    "[[signature]]\nkind = 'licence'\nmatch = 'licence expired'\nsummary = 'No licence.'\nadvice = 'Renew it.'\n"
)
LEAK_THEN_REFUSAL = """
import time
kept = []
for _ in range(120):
    kept.append(b"x" * (1 << 20))
    time.sleep(0.05)
bytearray(1 << 60)
"""


def failed(oomcast, command, *flags, **options):
    done = oomcast("run", "--json", "report.json", *flags, "--", *command, **options)
    assert done.returncode == 1, done.stderr
    return json.loads((oomcast.folder / "report.json").read_text()), done.stderr


def add_table(oomcast, text):
    folder = oomcast.configure("").parent / "signatures"
    folder.mkdir()
    (folder / "own.toml").write_text(text)


def test_the_root_cause_comes_first_with_its_line_and_sizes(oomcast):
    (oomcast.folder / "job.log.gz").write_bytes(gzip.compress(LOG.encode("utf-16")))
    root, fallout = oomcast.json("explain", "job.log.gz")["problems"]
    assert (root["kind"], root["line"], root["requested_bytes"]) == ("gpu-oom-fragmentation", 3, 2 << 30)
    assert fallout["kind"] == "nccl-failure"
    text = oomcast("explain", "-", feed=LOG).stdout
    assert text.startswith("Root cause: The GPU has enough memory, but not in one piece.")
    assert "7.5 GiB cached" in text
    assert "expandable_segments:True" in text


def test_a_healthy_log_has_no_problem(oomcast):
    done = oomcast("explain", "-", "--json", "-", feed="step 1 loss 0.9\n")
    assert json.loads(done.stdout) == {"schema": 1, "problems": [], "warnings": [], "unexplained": None}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.log"], "cannot open missing.log"),
        (["."], "is a folder"),
        (["job.log", "--json", "job.log"], "would overwrite the input"),
        (["job.log", "--signatures", "job.log"], "job.log line 1"),
    ],
)
def test_bad_input_is_refused(oomcast, arguments, words):
    (oomcast.folder / "job.log").write_text(LOG)
    done = oomcast("explain", *arguments)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_users_table_is_used_by_explain_and_run(oomcast):
    add_table(oomcast, OWN_TABLE)
    assert "Renew it." in oomcast("explain", "-", feed="licence expired\n").stdout
    assert "Renew it." in failed(oomcast, python("raise OSError('licence expired')"))[1]


def test_a_broken_table_does_not_stop_a_job(oomcast):
    add_table(oomcast, "[[signature]]\nkind = 'a'\n")
    assert "own.toml line 1" in oomcast("config", "check").stderr
    report, said = failed(oomcast, python("raise MemoryError"))
    assert "your signatures were not used" in said
    assert report["problems"][0]["kind"] == "host-oom"


def test_the_hook_sends_a_jobs_exception_and_the_recording_keeps_it(oomcast):
    report, said = failed(oomcast, python(f"raise RuntimeError({FRAGMENTED!r})"))
    (problem,) = report["problems"]
    assert (problem["kind"], problem["line"]) == ("gpu-oom-fragmentation", None)
    assert "failure The GPU has enough memory" in said
    assert oomcast.json("report")["problems"] == [problem]
    assert "Root cause: " in oomcast("report").stdout


def test_the_hook_sends_its_warnings_too(oomcast):
    report, _ = failed(oomcast, python("import warnings; warnings.warn('Your input ran out of data'); {}['loss']"))
    assert report["problems"][0]["kind"] == "input-exhausted"
    assert report["unexplained"]["evidence"] == "KeyError: loss"


def test_the_hook_reports_even_when_descriptors_have_run_out(oomcast):
    code = "import os, resource; resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))\nwhile True: os.dup(1)"
    assert failed(oomcast, python(code))[0]["problems"][0]["kind"] == "too-many-open-files"


@pytest.mark.parametrize(
    "code",
    [
        "class Odd(Exception):\n    def __str__(self): print('asked'); return 'odd'\nraise Odd",
        "import sys; sys.addaudithook(lambda event, _: event == 'socket.connect' and 1 / 0); raise KeyError",
    ],
)
def test_the_hook_adds_nothing_to_the_output_of_a_job_that_fails(oomcast, code):
    alone = oomcast.complete(oomcast.spawn(python(code)))
    watched = oomcast("run", "--", *python(code))
    assert watched.stdout == alone.stdout
    assert watched.stderr.count("Traceback") == alone.stderr.count("Traceback")


def test_the_file_that_standard_error_goes_to_is_read_from_where_the_job_began(oomcast):
    log = oomcast.folder / "job.log"
    log.write_text(LOG)
    with log.open("a") as file:
        report, _ = failed(oomcast, ["sh", "-c", "echo 'open: Too many open files' >&2; exit 1"], stderr=file)
    (problem,) = report["problems"]
    assert log.read_bytes().split(b"\n")[problem["line"] - 1] == b"open: Too many open files"


def test_a_failure_after_a_leak_is_reported_as_a_leak(oomcast):
    report, said = failed(oomcast, python(LEAK_THEN_REFUSAL), "--limit", "200MiB", "--interval", "50ms")
    assert report["problems"][0]["kind"] == "host-oom"
    assert "so a smaller batch or more memory only delays it" in report["problems"][0]["history"]
    assert "history A leak: host memory had been growing" in said


def test_a_failure_without_a_leak_is_not_reported_as_one(oomcast):
    report, _ = failed(oomcast, python("import time; time.sleep(0.3); bytearray(1 << 60)"), "--interval", "50ms")
    assert report["problems"][0]["history"].startswith("No leak was seen")


def test_a_job_that_ends_well_is_not_explained(oomcast):
    report, _ = oomcast.watched(["sh", "-c", f"{python('')[0]} -c 'raise MemoryError'; true"])
    assert report["problems"] == []
