"""Gives a robot that learns slowly the steps that it needs."""

from statistics import fmean
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from sinew.lightning_modules.budget import Budget, log_iteration

HOLD_AT = 0.55  # share of the budget at which the schedules wait
RECENT, SPAN = 10, 60  # iterations over which the error is averaged: to see if it is good, and if it still falls
GAIN = 0.015  # share by which it must fall from one span to the next


class Stretch(Callback):
    """Holds the run's progress for as long as the velocity error is above `good` and still falls.

    The run then ends with the rest of its schedules, at no more than `most` times its budget.
    """

    def __init__(self, budget: Budget, most: float, good: float) -> None:
        self.budget, self.most, self.good = budget, most, good
        self.errors: list[float] = []  # of each iteration since the hold began, and the few before
        self.released = False

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, _: int) -> None:
        own = trainer.datamodule.metrics["train/velocity_error"]  # type: ignore[attr-defined]
        self.errors.append(float(trainer.strategy.reduce(torch.tensor(own, device=module.device), reduce_op="mean")))
        log_iteration(module, {"steps_held": self.budget.held})
        if self.released or self.budget.progress < HOLD_AT or not self.budget.max_steps:
            del self.errors[:-RECENT]
            return
        steps = batch.batch_size.numel() * trainer.world_size
        self.released = self.budget.held + steps > (self.most - 1) * self.budget.max_steps or self._has_learned()
        if not self.released:
            self.budget.held += steps

    def state_dict(self) -> dict[str, Any]:
        return {"errors": self.errors, "held": self.budget.held, "released": self.released}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.errors, self.budget.held, self.released = (state_dict[key] for key in ("errors", "held", "released"))

    def _has_learned(self) -> bool:
        earlier, later = self.errors[-2 * SPAN : -SPAN], self.errors[-SPAN:]
        is_level = len(earlier) == SPAN and fmean(later) > (1 - GAIN) * fmean(earlier)
        return is_level or fmean(self.errors[-RECENT:]) < self.good
