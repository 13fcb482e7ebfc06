"""One training process: a Lightning Trainer with the run's budget, loggers and checkpoints."""

import gc
import logging
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.runs import CHECKPOINT, INITIAL_WEIGHTS
from sinew.conf.training import Training
from sinew.launchers.checkpoints import RunCheckpointIO, RunCheckpoints
from sinew.lightning_modules.budget import Budget


@dataclass
class Worker:
    folder: Path  # holds the run's inputs: config.yaml, and robot/, rs/ and code/ if it has them
    device: str = "cpu"
    rank: int = 0  # among all workers on all machines
    seed: int = 0  # differs between workers, and between the stretches of a resumed run


type Build[S: Training] = Callable[[S, Worker], AbstractContextManager[tuple[LightningModule, LightningDataModule]]]
"""Makes a trainer's two halves. A top-level function, since Ray sends it to each worker."""


class Launcher(Protocol):
    """The run as a worker sees it, in this process or through Ray."""

    @property
    def loggers(self) -> Sequence[Logger]: ...

    def store(self, path: Path, content: bytes | None) -> None: ...

    def should_stop(self) -> bool: ...


class FreezeGarbage(Callback):
    """Keeps each full collection from walking the libraries' million objects."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        gc.freeze()
        gc.enable()


def own_callbacks(settings: Training) -> list[Callback]:
    callbacks = []
    for reference in settings.callbacks:
        kind = user_code.resolve(reference, "callbacks")
        if not (isinstance(kind, type) and issubclass(kind, Callback)):
            raise UserError(f"callbacks: {reference} is not a subclass of lightning.Callback.")
        try:
            callbacks.append(kind())
        except TypeError as error:
            raise UserError(
                f"callbacks: {reference} is made with no arguments; subclass it to give some. {error}"
            ) from None
    return callbacks


def train(build: Build[Any], settings: Training, worker: Worker, launcher: Launcher, **parallel: Any) -> None:
    """`parallel` holds the `strategy`, `devices` and cluster `environment` of a run with several workers."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="lightning|torchrl")
    folder, budget = worker.folder, Budget(settings.budget, settings.minutes, launcher.should_stop)
    user_code.prefer(folder / user_code.CODE)
    resume = folder / CHECKPOINT if (folder / CHECKPOINT).is_file() else None
    torch.manual_seed(worker.seed)
    with build(settings, worker) as (module, data):
        if not resume and (folder / INITIAL_WEIGHTS).is_file():
            module.warm_start(torch.load(folder / INITIAL_WEIGHTS, weights_only=True))  # type: ignore[operator]
        callbacks = own_callbacks(settings)
        trainer = Trainer(
            accelerator="cpu" if worker.device == "cpu" else "cuda",
            devices=parallel.get("devices", 1),
            strategy=parallel.get("strategy", "auto"),
            plugins=[RunCheckpointIO(folder, launcher.store), parallel.get("environment") or LightningEnvironment()],
            callbacks=[budget, FreezeGarbage(), *callbacks, RunCheckpoints(folder, budget)],
            logger=launcher.loggers,
            log_every_n_steps=1,
            default_root_dir=folder,
            max_epochs=-1,
            enable_progress_bar=any(isinstance(callback, ProgressBar) for callback in callbacks),
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]  # the run has its own
        trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
