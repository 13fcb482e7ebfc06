"""MLflow as a Lightning logger. Logging never blocks training, and an outage never stops it."""

import csv
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from sinew.conf.files import atomic
from sinew.conf.runs import METRICS, read_rows
from sinew.launchers.tracking.client import MlflowRun

SEND_EVERY = 10.0  # s
STATUSES = {"success": "FINISHED", "failed": "FAILED"}


class MetricsLogger(Logger):
    """A logger with no name or version, so that Lightning puts checkpoints straight under its `save_dir`."""

    name = version = ""

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Most have no use for them."""


class MlflowLogger(MetricsLogger):
    """Keeps a row for each iteration in `folder`/metrics.csv, and has MLflow sent the rows that it lacks.

    The curves' x is the metric `steps`. What is logged without it joins the row of the iteration before.
    """

    def __init__(self, folder: str | Path, managed: bool = False) -> None:
        """With `managed`, its owner says when rows are sent and when the MLflow run ends."""
        super().__init__()
        self.folder, self.managed = Path(folder).resolve(), managed
        self.rows, self.sent = read_rows(self.folder), monotonic()
        self.params: dict[str, Any] = {}
        self.early: dict[str, float] = {}  # logged before the first row

    @property
    def save_dir(self) -> str:
        return str(self.folder)

    @cached_property
    def experiment(self) -> MlflowRun:
        self.folder.mkdir(parents=True, exist_ok=True)
        return MlflowRun(self.folder, self.params, has_curves=True)

    @rank_zero_only
    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Only the first that are given count."""
        given = dict(params) if isinstance(params, Mapping) else vars(params)
        self.params = self.params or given.get("settings", given)

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        values = {key: float(value) for key, value in metrics.items() if key != "epoch"}
        if "steps" in values:
            steps = int(values.pop("steps"))
            self.forget_after(steps - 1)  # a worker that was replaced goes back to the checkpoint
            self.rows.append({"steps": steps, **self.early, **values})
            self.early = {}
        else:
            (self.rows[-1] if self.rows else self.early).update(values)

    def forget_after(self, steps: int) -> None:
        while self.rows and self.rows[-1]["steps"] > steps:
            self.rows.pop()

    def write(self, steps: int | None = None) -> None:
        """Write metrics.csv, with the rows up to `steps` or with all."""
        if steps is not None:
            self.forget_after(steps)
        with atomic(self.folder / METRICS) as path, path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: None for row in self.rows for key in row}))
            writer.writeheader()
            writer.writerows({key: v if key == "steps" else f"{v:.6g}" for key, v in row.items()} for row in self.rows)

    @rank_zero_only
    def save(self) -> None:
        if not self.managed and monotonic() - self.sent > SEND_EVERY:
            self._send()

    @rank_zero_only
    def finalize(self, status: str) -> None:
        if not self.managed:
            self._send()
            self.experiment.close(status=STATUSES.get(status, "KILLED"))
            del self.experiment

    def _send(self) -> None:
        self.write()
        self.experiment.send_curves(int(self.rows[-1]["steps"]) if self.rows else 0)
        self.sent = monotonic()
