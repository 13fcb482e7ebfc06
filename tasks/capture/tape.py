"""Runs a function and notes every operation of it. On a CPU, the notes are what is replayed.

Each result keeps the memory that it was first given, and a replay writes there again. So a view costs nothing.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from sinew.tasks.capture.host_reads import Conversions, host_read
from sinew.tasks.capture.stages import Call, Recorder, on_host

aten = torch.ops.aten
ARITHMETIC = {getattr(aten, f"{name}{end}").Tensor for name in ("add", "sub", "mul", "div") for end in ("", "_")}
FILLS = (aten.full, aten.zeros, aten.ones, aten.full_like, aten.zeros_like, aten.ones_like, aten.new_zeros)
DRAWS = {aten.rand: "uniform_", aten.rand_like: "uniform_", aten.randn: "normal_", aten.randn_like: "normal_"}
UNINITIALISED = (aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided)


class Tape(TorchDispatchMode, Recorder):
    def __init__(self) -> None:
        super().__init__()
        self.paused = False
        self.calls: list[Call] = []
        self.signature: list[Any] = []  # equal for two tapes that do the same to the same tensors
        self.obstacles: list[str] = []
        self.made: dict[int, int] = {}  # the addresses of results, and the order that they came in
        self.given: list[Tensor] = []  # the tensors that were there before
        self.kept: list[Any] = []  # so that no address is used twice

    def record[T](self, function: Callable[[], T]) -> T:
        with self.recording(), Conversions(), self:
            return function()

    def replay(self) -> None:
        with torch._C._AutoDispatchBelowADInplaceOrView():  # a backward pass is on the tape already
            _run(self.calls)

    def add(self, call: Call) -> None:
        """Note work that is no operation of PyTorch's."""
        if not self.paused:
            self.calls.append(call)
            self.signature.append(None)

    def on_host(self, call: Call) -> None:
        self.add(partial(on_host, call))
        self.paused = True
        with _disable_current_modes(), Recorder().recording():
            call()
        self.paused = False

    def if_any(self, mask: Tensor, call: Call) -> None:
        outer, self.calls = self.calls, []
        call()
        self.calls = [*outer, partial(_run_if_any, mask, self.calls)]

    def obstacle(self, cause: str) -> None:
        self.obstacles.append(cause)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = op(*args, **kwargs)
        if op.namespace == "profiler":
            return result
        if cause := host_read(op, args, result):
            self.obstacle(cause)
        elif op.overloadpacket is aten.lift_fresh:
            self._note(aten.full.default, ([], result.item()), {"dtype": result.dtype}, result)
        elif not op.is_view and torch.Tag.inplace_view not in op.tags:
            self._note(op, args, kwargs, result)
        return result

    def _note(self, op: Any, args: Any, kwargs: Any, result: Any) -> None:
        # Aliases, whose shapes stay as they are now, and which keep no autograd graph alive.
        args, kwargs, result = tree_map_only(Tensor, Tensor.detach, (args, kwargs, result))
        inputs = tree_leaves((args, kwargs))
        self.signature.append((op, [self._name(value) if isinstance(value, Tensor) else value for value in inputs]))
        self.kept.append(result)
        if op in ARITHMETIC and args[0].is_floating_point() and isinstance(args[1], int | float):
            # Or each replay would wrap the number and convert it, which costs more than the operation.
            args = (
                args[0],
                torch.full((), args[1], dtype=torch.promote_types(args[0].dtype, torch.float32)),
                *args[2:],
            )
        if op._schema.is_mutable:
            self.calls.append(partial(op._op, *args, **kwargs))
            return
        addresses = {_address(value) for value in inputs if isinstance(value, Tensor)}
        outputs = [value for value in tree_leaves(result) if isinstance(value, Tensor)]
        fresh = [value for value in outputs if _address(value) not in addresses]  # _unsafe_view says that it is no view
        for value in fresh:
            self.made[_address(value)] = len(self.signature)
        if fresh and op.overloadpacket not in UNINITIALISED:
            self.calls.append(_writing_to(result, op, args, kwargs))

    def _name(self, tensor: Tensor) -> tuple[Any, ...]:
        place = _address(tensor)
        if place not in self.made:
            self.given.append(tensor)
        return self.made.get(place, place), tensor.storage_offset(), tensor.shape, tensor.stride()


def _run(calls: list[Call]) -> None:
    for call in calls:
        call()


def _run_if_any(mask: Tensor, calls: list[Call]) -> None:
    if mask.any():
        _run(calls)


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _writing_to(result: Any, op: Any, args: Any, kwargs: Any) -> Call:
    """A call that puts the operation's result where it was."""
    if op.overloadpacket in (aten.clone, aten._to_copy):
        return partial(result.copy_, args[0])
    if op.overloadpacket in FILLS:
        return partial(result.copy_, result.clone())
    if op.overloadpacket in DRAWS and "generator" not in kwargs:
        return partial(getattr(result, DRAWS[op.overloadpacket]))
    if variant := _out_variant(op):
        names = [argument.name for argument in variant._schema.arguments if argument.is_out]
        outputs = [result] if len(names) == 1 else result
        if all(output is not None for output in outputs):
            return partial(variant._op, *args, **kwargs, **dict(zip(names, outputs, strict=True)))
    return partial(_copy_results, tree_leaves(result), partial(op._op, *args, **kwargs))


@cache
def _out_variant(op: Any) -> Any:
    """The operation's form that takes the same arguments, and `out=` besides."""

    def inputs(one: Any) -> list[tuple[str, str]]:
        return [(argument.name, str(argument.type)) for argument in one._schema.arguments if not argument.is_out]

    if any(name == "reduction" for name, _ in inputs(op)):  # a loss grows its `out` to every element, with a warning
        return None
    forms = (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads())
    return next(
        (one for one in forms if inputs(one) == inputs(op) and any(a.is_out for a in one._schema.arguments)), None
    )


def _copy_results(places: list[Any], call: Call) -> None:
    for place, value in zip(places, tree_leaves(call()), strict=True):
        if isinstance(place, Tensor):
            place.copy_(value)
