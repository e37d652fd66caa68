"""Inspects the job's objects without changing them, and without running their properties or special methods."""

from __future__ import annotations

import gc
import sys
from _collections import deque  # type: ignore[import-not-found]
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

    # How a child is reached, as in `.rows` or `['a']`, and the child.
    Edge = tuple[str, object]

Module = type(sys)
Function = type(lambda: None)
Generator: Any = type(each for each in "")
Frame = type(sys._getframe())
Method = type((lambda: None).__get__(0))
Slot = type(Function.__dict__["__globals__"])
Cell = type((lambda value: lambda: value)(0).__closure__[0])  # type: ignore[index]

# The probe provides these readers, since Python has no equivalents without side effects. See hook_calls.cpp.
read_variable: Any = None
read_dict: Any = None
read_stack: Any = None

Deque: Any = deque
SEQUENCES = (list, deque, tuple)
CONTAINERS: tuple[Any, ...] = (dict, set, bytearray, *SEQUENCES)
ATOMS = frozenset(map(id, (type(None), bool, int, float, complex, str, bytes)))

# In a larger container, only the newest items are inspected.
MOST_CHILDREN = 48
MOST_ATTRIBUTES = 500
MOST_OBJECTS_IN_ITEM = 100
# A longer key is left out, not cut short: the watcher masks secrets, and would not recognise half of one.
LONGEST_KEY = 400
# The assumed size of an autograd graph, which Python cannot see. It only ranks such a tensor above a plain number.
GRAPH_BYTES = 1 << 20


def ancestors(kind: type) -> tuple[type, ...]:
    return type.__dict__["__mro__"].__get__(kind)  # type: ignore[no-any-return]


def members(kind: type) -> dict[str, Any]:
    return type.__dict__["__dict__"].__get__(kind)  # type: ignore[no-any-return]


def name_of(kind: type) -> str:
    return type.__dict__["__name__"].__get__(kind)  # type: ignore[no-any-return]


def container_base(value: object) -> Any:
    """The built-in type whose methods can be trusted to describe `value`, or None."""
    return next((base for base in CONTAINERS if issubclass(type(value), base)), None)


def is_namespace(value: object) -> bool:
    return type(value) is dict and "__name__" in value


def namespace_name(namespace: dict[str, object]) -> str:
    name = dict.get(namespace, "__name__")
    return name if type(name) is str else ""


def is_cached_function(value: object) -> bool:
    return name_of(type(value)) == "_lru_cache_wrapper" and type(value).__module__ == "functools"


def slot_names(code: CodeType) -> tuple[str, ...]:
    """The variables that come before a frame's value stack, in their order."""
    # From 3.11, an argument that is also a cell has one slot and not two.
    cells = [name for name in code.co_cellvars if sys.version_info < (3, 11) or name not in code.co_varnames]
    return (*code.co_varnames, *cells, *code.co_freevars)


def local_variables(frame: FrameType) -> list[tuple[str, object]]:
    if sys.version_info >= (3, 13):
        return list(frame.f_locals.items())
    slots = [(name, read_variable(frame, i)) for i, name in enumerate(slot_names(frame.f_code))]
    return [(name, each) for name, slot in slots for each in (gc.get_referents(slot) if type(slot) is Cell else [slot])]


def attributes(value: object) -> Iterator[tuple[str, object]]:
    found = read_dict(value)
    if issubclass(type(found), dict):
        # A key of another type may have methods of the job's, which hashing or comparing it would call.
        yield from [pair for pair in list(islice(dict.items(found), MOST_ATTRIBUTES)) if type(pair[0]) is str]
    for kind in ancestors(type(value))[:-1]:
        own = members(kind)
        for name, slot in list(own.items()) if "__slots__" in own else ():
            try:
                if type(slot) is Slot:
                    yield name, slot.__get__(value)
            except AttributeError:
                continue


def subscript(key: Any) -> str:
    is_short = (type(key) is str and len(key) <= LONGEST_KEY) or (type(key) is int and key.bit_length() <= 64)
    return f"[{key!r}]" if is_short else "[...]"


def items(value: Any, base: Any, count: int = MOST_CHILDREN) -> list[Edge]:
    """The newest items, newest first. Each copy is one call into C, so no other thread can interrupt it."""
    if base is dict:
        pairs = list(islice(reversed(dict.items(value)), count))
        return [(subscript(key), child) for key, child in pairs]
    if base is set:
        return [("[...]", child) for child in list(islice(base.__iter__(value), count))]
    if base is bytearray:
        return []
    newest = tuple.__getitem__(value, slice(None, -count - 1, -1)) if base is tuple else base.__reversed__(value)
    last = base.__len__(value) - 1
    return [(f"[{last - i}]", child) for i, child in enumerate(list(islice(newest, count)))]


def hidden_children(value: Any) -> list[tuple[str, object]]:
    """The objects that methods, functions and generators keep alive, each with its whole path."""
    kind = type(value)
    if kind is Method:
        return [("", value.__self__)]
    if kind is Generator:
        # Up to 3.10 the variables are in a frame, and so are the globals.
        inner = gc.get_referents(value, *(each for each in gc.get_referents(value) if type(each) is Frame))
        return [(f"{value.__name__}().<local>", child) for child in inner if not is_namespace(child)]
    if kind is not Function:
        return []
    cells = zip(value.__code__.co_freevars, value.__closure__ or ())
    kept = [(f"{value.__name__}().{name}", child) for name, cell in cells for child in gc.get_referents(cell)]
    return kept + [(f"{value.__name__}().<default>", child) for child in value.__defaults__ or ()]


def buffer_size(value: Any) -> int | None:
    """The size of an array or a tensor, whose memory is not Python's. A view keeps its whole base alive."""
    kind = type(value)
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        return int(value.base.nbytes if type(value.base) is kind else value.nbytes)
    is_parameter = kind is getattr(sys.modules.get("torch.nn.parameter"), "Parameter", None)
    if is_parameter or kind is getattr(sys.modules.get("torch"), "Tensor", None):
        # Otherwise a torch function mode of the job's would intercept each call.
        with sys.modules["torch"]._C.DisableTorchFunction():
            has_graph = value.requires_grad and not is_parameter
            return int(value.numel() * value.element_size()) + (GRAPH_BYTES if has_graph else 0)
    if name_of(kind) == "ArrayImpl" and kind.__module__.startswith("jax"):
        return int(value.nbytes)
    if name_of(kind) == "EagerTensor" and kind.__module__.startswith("tensorflow"):
        return int(value._num_elements() * value.dtype.size)
    return None


def is_on_gpu(buffer: Any) -> bool:
    """For an object that has a `buffer_size`."""
    kind = type(buffer)
    if kind.__module__.startswith("torch"):
        with sys.modules["torch"]._C.DisableTorchFunction():
            return bool(buffer.is_cuda)
    if name_of(kind) == "ArrayImpl":
        return any(device.platform == "gpu" for device in buffer.sharding.device_set)
    return name_of(kind) == "EagerTensor" and "GPU" in buffer.backing_device


def is_empty(value: object) -> bool:
    """Most attributes of a PyTorch module are empty containers, which must not crowd out its parameters."""
    base = container_base(value)
    return base is not None and base.__len__(value) == 0


def deep_size(item: object, seen: set[int]) -> tuple[float, float]:
    """The bytes of `item` on the host and on GPUs, without the objects in `seen`.

    A container's size is estimated from its newest items.
    """
    size = on_gpu = 0.0
    waiting = [(item, 1.0)]
    for value, weight in islice(waiting, MOST_OBJECTS_IN_ITEM):
        if id(value) in seen or issubclass(type(value), (type, Module, Function, Frame)):
            continue
        seen.add(id(value))
        base = container_base(value)
        if (buffer := buffer_size(value)) is not None:
            size += weight * buffer
            on_gpu += weight * buffer * is_on_gpu(value)
        elif id(type(value)) in ATOMS:
            size += weight * sys.getsizeof(value)
        elif base is not None:
            size += weight * base.__sizeof__(value)
            children = items(value, base, 8)
            waiting += [(child, weight * base.__len__(value) / len(children)) for _, child in children]
        else:
            size += weight * 64
            # An extension's object, such as the one with a DataFrame's arrays, shows its parts only to the collector.
            parts = [child for _, child in islice(attributes(value), MOST_CHILDREN)] or gc.get_referents(value)[:16]
            waiting += [(child, weight) for child in parts if not (is_namespace(child) or is_empty(child))]
    return size - on_gpu, on_gpu


def mean_size(samples: list[object], seen: set[int]) -> tuple[int, int]:
    """The mean `deep_size` of all but the first sample, which takes the objects that all samples share."""
    sizes = [deep_size(sample, seen) for sample in samples][1:] or [(0, 0)]
    return int(sum(host for host, _ in sizes) / len(sizes)), int(sum(gpu for _, gpu in sizes) / len(sizes))


def item_size(value: object, base: Any) -> tuple[int, int]:
    """The cost of one more item, on the host and on GPUs."""
    if base is bytearray:
        return 1, 0
    host, gpu = mean_size([child for _, child in items(value, base, 5)], {id(value)})
    return host + (8 if base in SEQUENCES else 100), gpu
