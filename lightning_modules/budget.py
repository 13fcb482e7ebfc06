"""Counts a run's environment steps and its time, and says how far through the run is."""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Timer

from sinew.conf.checkpoints import FORMAT


class Budget(Callback):
    """Logs `steps`, `seconds` and the DataModule's `metrics`, and stops the Trainer once `steps` or `minutes` is spent.

    `progress` goes from 0 to 1 toward the nearest limit, the Trainer's own included. Every worker has the same.
    """

    def __init__(
        self, steps: int | None = None, minutes: float | None = None, should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        self.max_steps, self.minutes, self.should_stop = steps, minutes, should_stop
        self.steps, self.seconds, self.progress = 0, 0.0, 0.0
        self.held = 0  # steps that do not count toward it

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.began = monotonic() - self.seconds
        self._agree(trainer, trainer.current_epoch, stop=False)

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, _: int) -> None:
        self.steps += batch.batch_size.numel() * trainer.world_size
        self.seconds = monotonic() - self.began
        self._agree(trainer, trainer.current_epoch + 1, stop=trainer.is_global_zero and self.should_stop())
        steps = torch.tensor(self.steps, dtype=torch.float64)  # float32 is exact only up to 16 million
        counts = {"steps": steps, "seconds": self.seconds, "steps_per_second": self.steps / self.seconds}
        log_iteration(module, counts | getattr(trainer.datamodule, "metrics", {}))  # type: ignore[attr-defined]

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"format": FORMAT, "steps": self.steps, "seconds": self.seconds}

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self.steps, self.seconds = checkpoint["steps"], checkpoint["seconds"]

    def _agree(self, trainer: Trainer, epochs: int, stop: bool) -> None:
        """Clocks differ, so every worker follows the first."""
        own = [self.seconds, _trainers_progress(trainer, epochs), stop]
        shared = torch.tensor(own, dtype=torch.float64, device=trainer.strategy.root_device) * trainer.is_global_zero
        self.seconds, trainers, stop = trainer.strategy.reduce(shared, reduce_op="sum").tolist()
        ours = spent(self.steps - self.held, self.seconds, self.max_steps, self.minutes)
        self.progress = min(max(ours, trainers), 1.0)
        trainer.should_stop |= ours >= 1 or bool(stop)


def spent(steps: float, seconds: float, max_steps: int | None, minutes: float | None) -> float:
    return max(steps / max_steps if max_steps else 0, seconds / (60 * minutes) if minutes else 0)


def log_iteration(module: LightningModule, metrics: Mapping[str, Any]) -> None:
    """An epoch is one iteration. Logged as the epoch's, metrics are not thinned by the Trainer's log_every_n_steps."""
    # As a step's they cost less, and come before the epoch's checkpoint.
    as_step = module.trainer.log_every_n_steps == 1  # type: ignore[attr-defined]
    on_host = {key: torch.as_tensor(value) for key, value in metrics.items()}  # Lightning would send each to the GPU
    module.log_dict(on_host, on_step=as_step, on_epoch=not as_step, batch_size=1)


def _trainers_progress(trainer: Trainer, epochs: int) -> float:
    shares = [
        epochs / (trainer.max_epochs or -1),
        trainer.global_step / (trainer.max_steps or -1),
        0.0,
    ]  # -1 is no limit
    for timer in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(timer, Timer) and (remaining := timer.time_remaining()) is not None:
            shares.append(timer.time_elapsed() / max(timer.time_elapsed() + remaining, 1e-9))
    return max(shares)
