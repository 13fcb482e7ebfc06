"""Finds the operations that make the host wait for the device. A step that has one cannot be replayed from a graph."""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
CAUSES = {
    aten._local_scalar_dense: "reads a value back",
    aten.nonzero: "makes a list of ids",
    aten.masked_select: "selects by a mask",
    aten.lift_fresh: "builds a tensor from Python numbers",
}
INDEXING = (aten.index, aten.index_put, aten.index_put_)


class HostReads(TorchDispatchMode):
    """Within the block, `causes` gathers what would stop a replay."""

    def __init__(self) -> None:
        super().__init__()
        self.causes: list[str] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.overloadpacket is aten.lift_fresh and args[0].ndim == 0:
            pass  # as in `values[:] = 0`, which is a fill
        elif func.overloadpacket in CAUSES:
            self.causes.append(CAUSES[func.overloadpacket])
        elif func.overloadpacket in INDEXING and any(i is not None and i.dtype == torch.bool for i in args[1]):
            self.causes.append(CAUSES[aten.masked_select])
        return func(*args, **(kwargs or {}))
