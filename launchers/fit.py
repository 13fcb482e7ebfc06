"""A training run: its folder, its loggers and its checkpoints, whatever trains it and wherever."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.files import atomic
from sinew.conf.robot import Robot
from sinew.conf.runs import CHECKPOINT
from sinew.conf.training import Training
from sinew.launchers.folder import conclude
from sinew.launchers.progress import ProgressLogger
from sinew.launchers.run_folder import run_folder, set_results_aside
from sinew.launchers.signals import Interrupted, StopRequest, deferred
from sinew.launchers.tracking.logger import MlflowLogger
from sinew.launchers.worker import Build, Worker, own_callbacks, train
from sinew.lightning_modules.budget import spent


class Run:
    def __init__(self, settings: Training, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.steps, self.seconds = 0, 0.0  # as of the last checkpoint
        self.held = 0  # steps by which the budget had been stretched when the run was reopened
        if (folder / CHECKPOINT).is_file():
            checkpoint = load_checkpoint(folder / CHECKPOINT)
            self.steps, self.seconds = checkpoint["steps"], checkpoint["seconds"]
            if getattr(settings, "stretch", 1) > 1:  # an exact budget counts every step
                self.held = checkpoint["callbacks"].get("Stretch", {}).get("held", 0)
        self.logger = MlflowLogger(folder, managed=True)
        self.logger.forget_after(self.steps)
        self.logger.log_hyperparams(settings.to_stored())
        self.progress, self.stop = ProgressLogger(settings.budget, settings.minutes), StopRequest()

    @property
    def loggers(self) -> list[Logger]:
        return [self.logger, self.progress]

    @property
    def rows(self) -> list[dict[str, float]]:
        """The metrics of each iteration."""
        return self.logger.rows

    def fit(self, build: Build[Any]) -> dict[str, Any]:
        """Train until the budget is spent, here or on Ray, and give the last checkpoint. A signal saves and exits."""
        from sinew.launchers.reports.curves import draw_curves  # imports Matplotlib only when it draws

        settings = self.settings
        if spent(self.steps - self.held, self.seconds, settings.budget, settings.minutes) >= 1:
            print(f"The budget is spent, after {self.steps:,} steps. A larger steps= or minutes= trains on.")
        else:
            with deferred() as self.stop, self.progress:
                if settings.uses_ray:
                    from sinew.launchers.cluster import train_on_ray  # Ray takes seconds to import

                    train_on_ray(build, self)
                else:
                    device = "cuda:0" if settings.gpus else "cpu"
                    train(build, settings, Worker(self.folder, device, 0, settings.worker_seed(0, self.steps)), self)
            self.logger.write(self.steps)
            if self.stop.signal:
                raise Interrupted(self.stop.signal)
        draw_curves(self.rows, self.folder / "report")
        return load_checkpoint(self.folder / CHECKPOINT)

    def should_stop(self) -> bool:
        return self.stop()

    def store(self, path: Path, content: bytes | None) -> None:
        """Put a checkpoint at a path within the folder, or with None remove it."""
        if content is None:
            (self.folder / path).unlink(missing_ok=True)
            return
        if path == CHECKPOINT:
            set_results_aside(self.folder, self.steps)
            self.logger.write()
        with atomic(self.folder / path) as aside:
            aside.write_bytes(content)
        if path == CHECKPOINT:
            self.steps, self.seconds = int(self.rows[-1]["steps"]), self.rows[-1]["seconds"]
            # Only what a checkpoint holds is sent, so a resumed curve never repeats a step.
            self.logger.experiment.send_curves(self.steps)

    def finish(self, metrics: Mapping[str, Any], *next_command: str) -> None:
        """Write summary.json, end the MLflow run and print the result. `metrics` may override the counts."""
        counts = {"steps": self.steps, "seconds": self.seconds, "steps_per_second": self.steps / (self.seconds or 1)}
        summary = {**metrics, **(counts | {key: metrics[key] for key in counts if key in metrics})}
        conclude(self.logger.experiment.finish(summary), self.folder, *next_command)


@contextmanager
def open_run(
    settings: Training, robot: Robot | None = None, save_inputs: Callable[[Path], None] | None = None
) -> Iterator[Run]:
    """Make the run's folder, or reopen it for `resume=`. Check the inputs first, so that bad ones leave nothing.

    `save_inputs` puts into a new folder whatever else the run needs in order to be resumed.
    """
    with run_folder(settings, robot, save_inputs, check=lambda: own_callbacks(settings)) as folder:
        run = Run(settings, folder)
        try:
            with run.logger.experiment:
                yield run
        except KeyboardInterrupt:
            print(f"\nSaved at {run.steps:,} steps.", file=sys.stderr)
            conclude({}, folder, settings.command, f"resume={folder}")
            raise
