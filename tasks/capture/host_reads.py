"""The operations that make the host wait for the device. A function that has one cannot be replayed."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from sinew.tasks.capture.stages import obstacle

aten = torch.ops.aten
READS, BUILDS, SELECTS = "reads a value back", "builds a tensor from Python numbers", "selects by a mask"
INDEXING = (aten.index, aten.index_put, aten.index_put_)


def host_read(op: Any, args: Sequence[Any], result: Any) -> str | None:
    """Why this call of one of PyTorch's operations stops a replay, if it does."""
    packet = op.overloadpacket
    if packet in INDEXING:
        return SELECTS if any(index is not None and index.dtype == torch.bool for index in args[1]) else None
    if packet is aten.lift_fresh:
        return BUILDS if result.ndim or result.is_cuda else None  # `values[:] = 0` makes a single one, and is a fill
    if packet is aten._to_copy and result.device != args[0].device:
        return BUILDS if result.is_cuda else READS
    if packet is aten.nonzero:
        return "makes a list of ids"
    if torch.Tag.dynamic_output_shape in op.tags:
        return SELECTS
    return READS if torch.Tag.data_dependent_output in op.tags else None


class Conversions(TorchFunctionMode):
    """Sees the two reads that are no operation on a CPU."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.numpy, Tensor.__array__, Tensor.tolist):
            obstacle(READS)
        return func(*args, **(kwargs or {}))
