"""A training run: its folder, its MLflow run and its progress bar, whatever trains it and wherever."""

import csv
import os
import re
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.conf.runs import CHECKPOINT, find_run
from sinew.conf.settings import CONF
from sinew.conf.training import Training
from sinew.launchers.folder import atomic, conclude, new_folder, read_rows, write_summary
from sinew.launchers.progress import Progress, draw_curves
from sinew.launchers.tracking import Tracker
from sinew.launchers.worker import FORMAT, Build, Worker, spent, train, worker_seed
from sinew.tasks.model import save_robot

SIGNALS = signal.SIGINT, signal.SIGTERM


class Run:
    def __init__(self, settings: Training, folder: Path, tracker: Tracker) -> None:
        self.settings, self.folder, self.tracker = settings, folder, tracker
        self.signal: int | None = None
        self.signalled = 0.0
        self.rows: list[dict[str, float]] = []  # the figures of each iteration
        self.steps, self.seconds = 0, 0.0  # as of the last checkpoint
        if (folder / CHECKPOINT).is_file():
            checkpoint = load_checkpoint(folder)
            self.steps, self.seconds = checkpoint["steps"], checkpoint["seconds"]
            self.rows = [row for row in read_rows(folder) if row["steps"] <= self.steps]

    def fit(self, build: Build[Any]) -> dict[str, Any]:
        """Train until the budget is spent, here or on Ray, and give the last checkpoint. A signal saves and exits."""
        settings = self.settings
        if spent(self.steps, self.seconds, settings.budget, settings.minutes) >= 1:
            print(f"The budget is spent, after {self.steps:,} steps. A larger steps= or minutes= trains on.")
            return load_checkpoint(self.folder)
        with self._signals(), Progress(settings.budget, settings.minutes) as self.progress:
            if settings.processes > 1 or os.environ.get("RAY_ADDRESS"):
                from sinew.launchers.cluster import train_on_ray  # Ray takes seconds to import

                train_on_ray(build, self)
            else:
                seed = worker_seed(settings.seed, 0, self.steps)
                worker = Worker(self.folder, "cuda:0" if settings.gpus else "cpu", 0, seed)
                train(build, settings, worker, self, self.folder / CHECKPOINT if self.steps else None)
        if self.signal:
            if self.steps:
                print(f"\nSaved at {self.steps:,} steps.", file=sys.stderr)
                conclude({}, self.folder, settings.command, f"resume={self.folder}")
            sys.exit(128 + self.signal)
        draw_curves(self.rows, self.folder / "report" / "training.png")
        return load_checkpoint(self.folder)

    def record(self, row: dict[str, float]) -> bool:
        while self.rows and self.rows[-1]["steps"] >= row["steps"]:  # a replaced worker goes back to the checkpoint
            self.rows.pop()
        self.rows.append(row)
        self.progress.show(row)
        return self.signal is not None

    def save(self, checkpoint: bytes) -> None:
        with atomic(self.folder / "metrics.csv") as path, path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: None for row in self.rows for key in row}))
            writer.writeheader()
            writer.writerows({key: v if key == "steps" else f"{v:.6g}" for key, v in row.items()} for row in self.rows)
        with atomic(self.folder / CHECKPOINT) as path:
            path.write_bytes(checkpoint)
        self.steps, self.seconds = int(self.rows[-1]["steps"]), self.rows[-1]["seconds"]
        # Only what a checkpoint holds is logged, so a resumed curve never repeats a step.
        self.tracker.log_curves(self.steps)

    def finish(self, figures: Mapping[str, Any], *next_command: str) -> None:
        """Write summary.json, end the MLflow run and print the result. `figures` may override the counts."""
        counts = {"steps": self.steps, "seconds": self.seconds, "steps_per_second": self.steps / (self.seconds or 1)}
        summary = {**figures, **(counts | {key: figures[key] for key in counts if key in figures})}
        summary["mlflow_run_id"] = self.tracker.run_id
        write_summary(self.folder, summary)
        self.tracker.close(summary)
        conclude(summary, self.folder, *next_command)

    @contextmanager
    def _signals(self) -> Iterator[None]:
        def note(number: int, _: Any) -> None:
            # Terminals and `make` can deliver one Ctrl-C twice; a later second one means now.
            if self.signal and monotonic() - self.signalled > 2:
                raise KeyboardInterrupt
            self.signal, self.signalled = number, monotonic()

        before = [signal.signal(number, note) for number in SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(SIGNALS, before, strict=True):
                signal.signal(number, handler)


@contextmanager
def open_run(settings: Training, robot: Robot | None = None) -> Iterator[Run]:
    """Make the run's folder, or reopen it for `resume=`. Check the inputs first, so that bad ones leave nothing."""
    label = settings.command + (f"-{re.sub(r'\W', '_', robot.name)}" if robot else "")
    folder = find_run(settings.resume) if settings.resume else new_folder(settings.out, label)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"{folder} is being trained by another process.") from None
    config = asdict(settings) | {"out": None, "resume": None, "steps": settings.budget}
    with atomic(folder / "config.yaml") as path:
        path.write_text(yaml.safe_dump(config, sort_keys=False, default_flow_style=None))
    if robot and not settings.resume and not Path(robot.mjcf).is_relative_to(CONF.resolve()):
        save_robot(robot, folder / "robot")
    run = Run(settings, folder, Tracker(folder, config))
    try:
        yield run
    except BaseException as error:
        run.tracker.close(status="FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    finally:
        run.tracker.close()
        lock.release()


def load_checkpoint(folder: Path) -> dict[str, Any]:
    path = folder / CHECKPOINT
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(f"Cannot load {path}: {str(error).splitlines()[0] if str(error) else 'it is empty'}") from None
    if not isinstance(checkpoint, dict) or checkpoint.get("format") != FORMAT:
        raise UserError(f"{path} is not in checkpoint format {FORMAT}, which this release of Sinew reads.")
    return checkpoint
