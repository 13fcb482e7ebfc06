"""`sinew train-loco task=<id>`: plain PPO on any registered Isaac Lab task."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from sinew.conf import user_code
from sinew.conf.loco import TrainLoco
from sinew.conf.runs import CHECKPOINT, find_run
from sinew.datamodules.any_task import RegisteredTaskDataModule
from sinew.launchers.fit import open_run
from sinew.launchers.policies import export_checkpoint
from sinew.launchers.warm_start import initial_weights, save_initial_weights
from sinew.launchers.worker import Worker
from sinew.lightning_modules.any_task import PlainPpo
from sinew.tasks.any_task import find_task


def train_task(settings: TrainLoco) -> None:
    if settings.resume:
        user_code.prefer(find_run(settings.resume) / user_code.CODE)
    find_task(str(settings.task))
    with open_run(settings, save_inputs=partial(save_initial_weights, initial_weights(settings))) as run:
        run.fit(build)
        export_checkpoint(run.folder / CHECKPOINT, run.folder / "policy")
        run.finish({"reward/mean": run.rows[-1]["reward/mean"]}, "ui")


@contextmanager
def build(settings: TrainLoco, worker: Worker) -> Iterator[tuple[PlainPpo, RegisteredTaskDataModule]]:
    data = RegisteredTaskDataModule(settings, worker.device, worker.seed)
    yield PlainPpo(settings, data.widths), data
