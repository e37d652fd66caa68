"""Runs a command alone and under oomcast, and compares all that can be seen of it."""

import re
import subprocess

OUR_VARIABLES = re.compile(r"^OOMCAST_\w+=.*\n", re.MULTILINE)
OUR_MESSAGES = re.compile(r"^oomcast.*\n(  .*\n)*", re.MULTILINE)


def seen_of(oomcast, command):
    done = oomcast.complete(oomcast.spawn(list(map(str, command)), stdin=subprocess.DEVNULL))
    return done.returncode, OUR_VARIABLES.sub("", done.stdout), OUR_MESSAGES.sub("", done.stderr)


def assert_same_as_alone(oomcast, *command):
    """Returns the exit status and the output."""
    alone = seen_of(oomcast, command)
    assert seen_of(oomcast, [oomcast.binary, "run", "--", *command]) == alone
    return alone[:2]
