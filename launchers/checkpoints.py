"""When a run saves a checkpoint, and where the file goes."""

import io
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.files import save_tensors
from sinew.conf.runs import CHECKPOINT, kept_checkpoint
from sinew.lightning_modules.budget import Budget

SAVE_EVERY = 10.0  # s
KEPT = 10  # checkpoints, spread over a run

type Store = Callable[[Path, bytes | None], None]
"""Puts a file at a path within the run's folder, or with None removes it."""


class RunCheckpoints(Checkpoint):
    """Replaces last.ckpt every few seconds, and keeps a step-N.ckpt at each tenth of the budget."""

    def __init__(self, folder: Path, budget: Budget) -> None:
        self.folder, self.budget = folder, budget

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.saved, self.kept = self.budget.seconds, self._part()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        keep = self._part() > self.kept
        if keep or trainer.should_stop or self.budget.seconds - self.saved >= SAVE_EVERY:
            trainer.save_checkpoint(self.folder / CHECKPOINT, weights_only=False)
            self.saved = self.budget.seconds
        if keep:
            trainer.save_checkpoint(self.folder / kept_checkpoint(self.budget.steps), weights_only=False)
            self.kept = self._part()

    def _part(self) -> int:
        return math.floor(KEPT * self.budget.progress + 1e-9)


class RunCheckpointIO(TorchCheckpointIO):
    """Files within `folder` go to the run, which may be on another machine. Older formats are read too."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder, self.store = folder, store

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if Path(path).is_relative_to(self.folder):
            buffer = io.BytesIO()
            torch.save(checkpoint, buffer)
            self.store(Path(path).relative_to(self.folder), buffer.getvalue())
        else:
            save_tensors(Path(path), checkpoint)

    def remove_checkpoint(self, path: Any) -> None:
        if Path(path).is_relative_to(self.folder):
            self.store(Path(path).relative_to(self.folder), None)
        else:
            super().remove_checkpoint(path)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load_checkpoint(Path(path))
