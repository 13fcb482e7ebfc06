"""The process that writes to MLflow, on the orders that a `Tracker` sends it a line at a time."""

import json
import logging
import math
import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param

from sinew.launchers.folder import read_rows
from sinew.launchers.tracking import ID_FILE, PARENT

EXPERIMENT = "sinew"
ARTIFACTS = ("config.yaml", "summary.json", "metrics.csv", "table.csv", "rs.pt", "calibrated.xml", "report", "policy")
COUNTS = ("steps", "seconds", "steps_per_second")


class Scribe:
    def __init__(self, folder: str, uri: str, settings: Mapping[str, str]) -> None:
        self.folder, path = Path(folder), Path(folder, ID_FILE)
        self.client, experiment = open_store(uri)
        run = self._find(path.read_text().strip()) if path.is_file() else None
        if run is None:
            tags = {"mlflow.parentRunId": os.environ[PARENT]} if PARENT in os.environ else {}
            run = self.client.create_run(experiment, tags=tags, run_name=self.folder.name)
            path.write_text(run.info.run_id + "\n")
        self.id, known = run.info.run_id, run.data.params
        self.logged = int(run.data.metrics.get("steps", 0))  # the last step that MLflow holds
        self.client.update_run(self.id, "RUNNING")
        self.client.set_tag(self.id, "sinew.folder", folder)
        # MLflow refuses to change a parameter, so what a resumed run changes is a tag.
        self.client.log_batch(
            self.id, params=[Param(key, value) for key, value in settings.items() if key not in known]
        )
        for key, value in settings.items():
            if known.get(key, value) != value:
                self.client.set_tag(self.id, f"resumed.{key}", value)

    def curves(self, steps: float) -> None:
        if rows := [row for row in read_rows(self.folder) if self.logged < row["steps"] <= steps]:
            self._send((key, value, row["steps"]) for row in rows for key, value in row.items())
            self.logged = int(rows[-1]["steps"])

    def end(self, figures: Mapping[str, Any], status: str) -> None:
        numbers = {key: value for key, value in figures.items() if isinstance(value, int | float)}
        self.curves(numbers.get("steps", 0))
        step = max(self.logged, numbers.get("steps", 0))
        self._send((key, value, step) for key, value in numbers.items() if not (self.logged and key in COUNTS))
        for path in (self.folder / name for name in ARTIFACTS):
            if path.is_dir():
                self.client.log_artifacts(self.id, str(path), path.name)
            elif path.is_file():
                self.client.log_artifact(self.id, str(path))
        self.client.set_terminated(self.id, status)

    def _send(self, points: Iterable[tuple[str, float, float]]) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(key, float(value), now, int(step)) for key, value, step in points if math.isfinite(value)]
        self.client.log_batch(self.id, metrics=metrics)

    def _find(self, run_id: str) -> Any:
        """None if the folder has moved to a tracker that never knew it."""
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None


def open_store(uri: str) -> tuple[Any, str]:
    """A client, and the id of our experiment. A SQLite store keeps its artifacts beside it."""
    database = Path(uri.removeprefix("sqlite:///")).resolve() if uri.startswith("sqlite:///") else None
    # Two runs that both created the tables would corrupt them.
    with FileLock(f"{database}.lock") if database else nullcontext():
        client = MlflowClient(uri)
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            return client, experiment.experiment_id
        tags = {"mlflow.experimentKind": "custom_model_development"}  # the UI opens on runs, not on traces
        return client, client.create_experiment(EXPERIMENT, database and database.with_name("artifacts").as_uri(), tags)


def main() -> None:
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    answers, sys.stdout = sys.stdout, sys.stderr
    run, scribe, warned = json.loads(input()), None, False

    def obey(order: str | None = None, *arguments: Any) -> None:
        nonlocal scribe, warned
        try:
            scribe = scribe or Scribe(*run)
            if order:
                getattr(scribe, order)(*arguments)
        except Exception as error:  # whatever a tracking server does, the run folder has everything
            if not warned:
                print(f"Warning: MLflow failed, and the run goes on without it: {error}")
            warned = True

    obey()
    for message in map(json.loads, sys.stdin):
        if message == ["answer"]:
            print(file=answers, flush=True)
        else:
            obey(*message)


if __name__ == "__main__":
    main()
