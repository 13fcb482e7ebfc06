"""A backward pass whose gradients are averaged over the workers, in a form that can be replayed."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from sinew.tasks.capture.stages import on_host


def backward(module: LightningModule, loss: Tensor, groups: Sequence[Sequence[Tensor]]) -> None:
    """Give these groups of weights their gradients. One group's travel between the workers while the next's are found.

    DDP does the same from hooks, which no graph can hold.
    """
    workers = module.trainer.world_size
    if workers == 1:
        module.manual_backward(loss, inputs=[weight for group in groups for weight in group])
        return
    transfers: list[Any] = []
    with getattr(module.trainer.strategy, "block_backward_sync", nullcontext)():
        for group in groups:
            module.manual_backward(loss, inputs=group, retain_graph=True)
            gradients = {weight: weight.grad for weight in group if weight.grad is not None}
            flat = torch.cat([gradient.flatten() for gradient in gradients.values()]) / workers
            for weight, part in zip(gradients, flat.split([weight.numel() for weight in gradients]), strict=True):
                weight.grad = part.view_as(weight)
            on_host(partial(_send, flat, transfers))
    on_host(partial(_wait, transfers))


def _send(flat: Tensor, transfers: list[Any]) -> None:
    transfers.append(torch.distributed.all_reduce(flat, async_op=True))


def _wait(transfers: list[Any]) -> None:
    """On a GPU it is the stream that waits, and not the host."""
    while transfers:
        transfers.pop().wait()
