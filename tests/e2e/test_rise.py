"""When the hook finds that GPU memory may be rising, and so counts batches."""

import json
import sys

import pytest

# Four polls in a second, most of which fall while up to 4 GiB of activations are alive.
CODE = """
import json, random
from oomcast._hook.rise import Rise
random.seed(0)
rise, noise = Rise(), lambda: random.uniform(0, 4096)
print(json.dumps([rise.update(poll / 4, int({mib}) << 20, 0, 0) for poll in range({polls})]))
"""


@pytest.fixture
def rising(oomcast):
    def rising(mib, polls):
        return json.loads(oomcast("run", "--", sys.executable, "-c", CODE.format(mib=mib, polls=polls)).stdout)

    return rising


def test_a_rise_is_seen_soon_and_ends(rising):
    polls = rising("100 * min(poll, 40)", 80)
    assert all(polls[4:40])
    assert not any(polls[64:])


def test_a_rise_is_seen_after_a_higher_level_was_freed(rising):
    assert all(rising("9000 if poll < 40 else 100 * (poll - 40)", 60)[53:])


def test_a_rise_is_seen_through_activations(rising):
    assert sum(rising("100 * poll + noise()", 100)) > 60


def test_a_steady_job_is_seldom_taken_for_rising(rising):
    assert sum(rising("noise()", 20_000)) < 0.05 * 20_000
