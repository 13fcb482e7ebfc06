"""One training process: Lightning's loop, its budget and its checkpoints."""

import gc
import io
import logging
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

import numpy as np
import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.plugins.io import TorchCheckpointIO

from sinew.conf.training import Training

FORMAT = 1  # of checkpoints
SAVE_EVERY = 10.0  # s


@dataclass
class Worker:
    folder: Path  # holds the run's inputs: config.yaml, and robot/ and rs/ if it has them
    device: str = "cpu"
    rank: int = 0  # among all workers on all machines
    seed: int = 0  # differs between workers, and between the stretches of a resumed run


type Build[S: Training] = Callable[[S, Worker], AbstractContextManager[tuple[LightningModule, LightningDataModule]]]
"""Makes a trainer's two halves. A top-level function, since Ray sends it to each worker."""


class Link(Protocol):
    """The run as the first worker sees it."""

    def record(self, row: dict[str, float]) -> bool:
        """Take an iteration's figures, and answer whether to stop."""

    def save(self, checkpoint: bytes) -> None: ...


class Loop(Callback):
    """Counts steps and time, stops when the budget is spent, and has a checkpoint saved every few seconds."""

    def __init__(self, settings: Training, link: Link) -> None:
        self.link, self.minutes = link, settings.minutes
        self.budget = settings.budget
        self.steps, self.seconds = 0, 0.0

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.began, self.saved = monotonic() - self.seconds, monotonic()
        self._advance(trainer, module, stop=False)
        gc.collect()
        gc.freeze()  # or every full collection would walk the libraries' million objects

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, _: int) -> None:
        self.steps += batch.batch_size.numel() * trainer.world_size
        self.seconds = monotonic() - self.began
        row = {"steps": self.steps, "seconds": self.seconds, "steps_per_second": self.steps / self.seconds}
        row |= getattr(trainer.datamodule, "figures", {}) | dict(outputs or {})  # type: ignore[attr-defined]
        self._advance(trainer, module, stop=trainer.is_global_zero and self.link.record(row))

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.due or trainer.should_stop:
            trainer.save_checkpoint("last.ckpt", weights_only=False)
            self.saved = monotonic()

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"format": FORMAT, "steps": self.steps, "seconds": self.seconds}

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self.steps, self.seconds = checkpoint["steps"], checkpoint["seconds"]

    def _advance(self, trainer: Trainer, module: Any, stop: bool) -> None:
        # Clocks differ, so every worker follows the first.
        progress = spent(self.steps, self.seconds, self.budget, self.minutes)
        own = [progress, stop, monotonic() - self.saved > SAVE_EVERY]
        shared = torch.tensor(own, dtype=torch.float64, device=module.device) * trainer.is_global_zero
        progress, stop, self.due = trainer.strategy.reduce(shared, reduce_op="sum").tolist()
        module.progress = min(progress, 1.0)
        trainer.should_stop |= progress >= 1 or bool(stop)


class Handover(TorchCheckpointIO):
    """Checkpoints go to the run, which may be on another machine."""

    def __init__(self, link: Link) -> None:
        self.link = link

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        self.link.save(buffer.getvalue())


def spent(steps: float, seconds: float, budget: int | None, minutes: float | None) -> float:
    return max(steps / budget if budget else 0, seconds / (60 * minutes) if minutes else 0)


def worker_seed(seed: int, rank: int, steps: int) -> int:
    return int(np.random.SeedSequence([seed, rank, steps]).generate_state(1)[0] >> 1)


def train(
    build: Build[Any], settings: Training, worker: Worker, link: Link, resume: Path | None, **parallel: Any
) -> None:
    """`parallel` holds the `strategy`, `devices` and cluster `environment` of a run with several workers."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="lightning|torchrl")
    torch.manual_seed(worker.seed)
    with build(settings, worker) as (module, data):
        trainer = Trainer(
            accelerator="cpu" if worker.device == "cpu" else "cuda",
            devices=parallel.get("devices", 1),
            strategy=parallel.get("strategy", "auto"),
            plugins=[Handover(link), parallel.get("environment") or LightningEnvironment()],
            callbacks=[Loop(settings, link)],
            max_epochs=-1,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]  # the run has its own
        trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
