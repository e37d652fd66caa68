"""Which calls of real PyTorch count as batches. These jobs have no GPU, so they poll a rising device themselves."""

import pytest

START = """
import copy, io, os, time, warnings, torch
from torch import nn
from torch.utils.data import DataLoader
from oomcast._hook.levels import Device
from oomcast._hook.reporter import reporter

warnings.simplefilter("error", UserWarning)
device, x = Device("pytorch", 0, "0"), torch.ones(2, 4)
model = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.ReLU(), nn.Linear(4, 4)))

def rise():
    for _ in range(6):
        device.allocated += 100 << 20
        reporter.allocators[0]._batches.poll([device])

def batches():
    return reporter._batches.done or 0

def phase():
    return reporter._phases.lines()[0][1:]

def is_hooked():
    return vars(nn.Module)["_compiled_call_impl"] is not None
"""


@pytest.fixture
def run(oomcast, torch_python):
    oomcast.env["OOMCAST_DEBUG_HOOK"] = "1"

    def run(code):
        script = oomcast.folder / "job.py"
        script.write_text(START + code)
        done = oomcast("run", "--", torch_python, script)
        assert done.returncode == 0, done.stderr
        assert oomcast.json("report")["notices"] == [], done.stderr
        return done.stdout

    return run


def test_a_batch_counts_once_however_many_modules_it_passes(run):
    run("""
model(x)
assert (batches(), is_hooked(), phase()) == (0, False, ())
head = nn.Linear(4, 4)
rise()
for _ in range(10):
    nn.Softmax(-1)(head(model(nn.ReLU()(x))))
assert (batches(), phase()) == (10, ("evaluation",))
import oomcast
with oomcast.phase("test"):
    assert phase() == ("test",)

time.sleep(1.1)
rise()
head(x)
assert batches() == 11, "the job went on to another model"
""")


def test_inner_modules_replicas_and_errors_do_not_disturb_the_count(run):
    run("""
class Outer(nn.Module):
    def forward(self, fails=False):
        rise()
        model(model(x))
        if fails:
            raise KeyError

outer = Outer()
outer()
replica = nn.Linear(4, 4)._replicate_for_data_parallel()
replica.weight, replica.bias = torch.ones(4, 4), None
replica(x)
assert batches() == 0
for fails in (True, False, True):
    try:
        outer(fails)
    except KeyError:
        pass
assert batches() == 3
""")


def test_gradient_accumulation_is_not_evaluation(run):
    run("""
optimizer = torch.optim.SGD(model.parameters())
for _ in range(2):
    optimizer.step()
for _ in range(5):
    for _ in range(4):
        rise()
        model(x).sum().backward()
    optimizer.step()
assert (batches(), is_hooked()) == (0, False)

time.sleep(1.1)
rise()
model(x)
assert (batches(), phase()) == (1, ("evaluation",))
optimizer.step()
model(x)
assert (batches(), phase()) == (1, ())
rise()
assert not is_hooked()
""")


def test_warnings_and_tracebacks_are_the_same_while_batches_are_counted(run):
    run("""
import traceback

class Deprecated(nn.Module):
    def forward(self):
        warnings.warn("use another", FutureWarning, stacklevel=2)
        return traceback.format_stack()

deprecated, stacks = torch.compiler.disable(Deprecated()), []
with warnings.catch_warnings(record=True) as shown:
    warnings.simplefilter("default")
    for _ in range(2):
        stacks.append(deprecated())
        rise()
assert (batches(), len(shown), stacks[0]) == (1, 1, stacks[1])
""")


def test_copies_traces_and_forks_have_nothing_of_the_hook(run):
    run("""
def results():
    saved = io.BytesIO()
    torch.save(copy.deepcopy(model), saved)
    assert b"oomcast" not in saved.getvalue()
    graphs = [torch.jit.trace(model, x), torch.jit.script(model), torch.fx.symbolic_trace(model)]
    exported = [torch.export.export(model, (x,), strict=each).graph_module.code for each in (False, True)]
    return [len(saved.getvalue()), exported, *(each.code for each in graphs)]

rise()
assert is_hooked()
model(x)
if os.fork() == 0:
    os._exit(is_hooked() or batches() or len(phase()))
assert os.wait()[1] == 0
hooked = results()
reporter.allocators[0]._batches.stop()
assert results() == hooked
""")


@pytest.mark.parametrize(
    "wrap",
    [
        "torch.compile(model, backend='eager')",
        "torch.compile(lambda x: model[:2](torch.compile(torch.relu, backend='eager')(x)), backend='eager', "
        "fullgraph=True)",
        "model.compile(backend='eager') or model",
    ],
    ids=["module", "function", "in place"],
)
def test_with_the_compiler_a_loader_is_counted_and_nothing_is_compiled_again(run, wrap):
    run(f"""
rise()
assert is_hooked()
compiled = {wrap}
assert not is_hooked()
compiled(x)
before = copy.deepcopy(torch._dynamo.utils.counters)
for workers in (0, 1):
    rise()
    for first, _ in zip(*(DataLoader(torch.ones(20, 4), 2, num_workers=workers) for _ in range(2))):
        compiled(first)
assert 18 <= batches() <= 20, batches()
reporter.allocators[0]._batches.stop()
compiled(x)
assert torch._dynamo.utils.counters == before
assert not hasattr(torch.utils.data.dataloader._BaseDataLoaderIter._next_index, "__wrapped__")
""")


def test_a_loop_over_a_loader_inside_a_compiled_function_makes_the_same_graphs(run):
    code = """
@torch.compile(backend="eager")
def evaluate():
    return [model(batch) for batch in DataLoader(torch.ones(20, 4), 2)]

{}
evaluate()
print(torch._dynamo.utils.counters["stats"])
"""
    assert run(code.format("rise()")) == run(code.format(""))
