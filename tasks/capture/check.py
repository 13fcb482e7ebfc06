"""Compares a first replay with the eager function, from the same state and the same random numbers."""

import gc
from collections.abc import Callable, Iterable
from typing import Any

import torch
import warp as wp
from torch import Tensor
from torch.utils._pytree import tree_leaves

from sinew.tasks.capture.stages import Call, Recorder

TOLERANCE = {"rtol": 1e-3, "atol": 1e-4}  # a GPU adds in no fixed order


class DeviceWorkOnly(Recorder):
    """Leaves out the `on_host` calls, such as the physics, whose state cannot be put back."""

    def on_host(self, call: Call) -> None:
        pass


class Snapshot:
    """The memory behind some tensors, some of Warp's arrays, and the state of the random numbers."""

    def __init__(self, tensors: Iterable[Tensor], arrays: Iterable[Tensor], device: torch.device) -> None:
        whole = (value.new_empty(0).set_(value.untyped_storage()) for value in tensors)
        self.places = list({(value.data_ptr(), value.nbytes): value for value in (*whole, *arrays)}.values())
        self.values = self.now()
        self.generator = (
            torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
        )
        self.random = self.generator.get_state()

    def now(self) -> list[Tensor]:
        return [place.clone() for place in self.places]

    def restore(self) -> None:
        for place, value in zip(self.places, self.values, strict=True):
            place.copy_(value)
        self.generator.set_state(self.random)


def replay_agrees(function: Callable[[], Any], replay: Call, result: Any, start: Snapshot) -> bool:
    """`replay` fills `result`. The state is left as it was at `start`."""
    with DeviceWorkOnly().recording():
        replay()
        replayed = [*start.now(), *(value.clone() for value in _tensors(result))]
        start.restore()
        results = [value.clone() for value in _tensors(function())]
        eager = [*start.now(), *results]
        start.restore()
    return all(_close(*pair) for pair in zip(replayed, eager, strict=True))


def _close(one: Tensor, other: Tensor) -> bool:
    return torch.allclose(one, other, equal_nan=True, **TOLERANCE) if one.is_floating_point() else one.equal(other)


def _tensors(result: Any) -> list[Tensor]:
    return [value for value in tree_leaves(result) if isinstance(value, Tensor)]


def warp_arrays(device: torch.device) -> list[Tensor]:
    """No tape sees what Warp's kernels write to. An array with gaps is a view of another one."""
    frozen = gc.get_freeze_count()
    gc.unfreeze()
    arrays = [one for one in gc.get_objects() if type(one) is wp.array and one.ptr and one.is_contiguous]
    if frozen:
        gc.freeze()
    numeric = (
        one for one in arrays if one.device == wp.device_from_torch(device) and wp.types.type_is_value(one.dtype)
    )
    return [
        wp.to_torch(one, requires_grad=False) for one in numeric if one.size and not wp.types.type_is_struct(one.dtype)
    ]
