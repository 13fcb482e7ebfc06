"""The process that writes to MLflow. An `MlflowRun` sends it a line of JSON for each thing to do."""

import json
import math
import os
import re
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mlflow import MlflowException
from mlflow.entities import Metric, Param

from sinew.conf.files import atomic
from sinew.conf.runs import RUN_ID, SUMMARY, holds_run, read_rows
from sinew.launchers.tracking.client import UNSENT, unsent_path
from sinew.launchers.tracking.store import FOLDER_TAG, open_store

ARTIFACTS = ("config.yaml", "summary.json", "metrics.csv", "table.csv", "rs.pt", "calibrated.xml", "report", "policy")
COUNTS = ("steps", "seconds", "steps_per_second")
SEND_EVERY = 5.0  # s; sending takes a core from training, and a short run saves at every iteration
KILLED = {"metrics": {}, "status": "KILLED"}
NOT_IN_A_NAME = re.compile(r"[^\w./ -]")  # MLflow refuses these, and a joint group or a reward may have them


class Writer:
    def __init__(self, folder: str, uri: str, params: Mapping[str, str], parent: str | None) -> None:
        self.folder = Path(folder)
        self.client, experiment = open_store(uri)
        run = self._own_run()
        if run is None:
            tags = {"mlflow.parentRunId": parent} if parent else {}
            run = self.client.create_run(experiment, tags=tags, run_name=self.folder.name)
            with atomic(self.folder / RUN_ID) as path:
                path.write_text(run.info.run_id + "\n")
        self.id, known = run.info.run_id, run.data.params
        self.logged = int(run.data.metrics.get("steps", 0))  # the last step that MLflow holds
        self.client.update_run(self.id, "RUNNING")
        self.client.set_tag(self.id, FOLDER_TAG, folder)
        # MLflow refuses to change a parameter, so what a resumed run changes is a tag.
        self.client.log_batch(self.id, params=[Param(key, value) for key, value in params.items() if key not in known])
        for key, value in params.items():
            if known.get(key, value) != value:
                self.client.set_tag(self.id, f"resumed.{key}", value)

    def curves(self, steps: float) -> None:
        if rows := [row for row in read_rows(self.folder) if self.logged < row["steps"] <= steps]:
            self._send((key, value, row["steps"]) for row in rows for key, value in row.items())
            self.logged = int(rows[-1]["steps"])

    def end(self, metrics: Mapping[str, Any], status: str) -> None:
        numbers = {key: value for key, value in metrics.items() if isinstance(value, int | float)}
        self.curves(numbers.get("steps", 0))
        step = max(self.logged, numbers.get("steps", 0))
        self._send((key, value, step) for key, value in numbers.items() if not (self.logged and key in COUNTS))
        if metrics and metrics.get("mlflow_run_id") != self.id:  # the store was reached after the summary was written
            with atomic(self.folder / SUMMARY) as path:
                path.write_text(json.dumps({**metrics, "mlflow_run_id": self.id}, indent=2) + "\n")
        for path in (self.folder / name for name in ARTIFACTS):
            if path.is_dir():
                self.client.log_artifacts(self.id, str(path), path.name)
            elif path.is_file():
                self.client.log_artifact(self.id, str(path))
        self.client.set_terminated(self.id, status)

    def _send(self, points: Iterable[tuple[str, float, float]]) -> None:
        now = int(time.time() * 1000)
        named = ((NOT_IN_A_NAME.sub("_", key), value, step) for key, value, step in points)
        metrics = [Metric(key, float(value), now, int(step)) for key, value, step in named if math.isfinite(value)]
        self.client.log_batch(self.id, metrics=metrics)

    def _own_run(self) -> Any:
        """None if the folder has no run, or one that this store never knew, has deleted, or has in another folder."""
        if not (self.folder / RUN_ID).is_file():
            return None
        try:
            run = self.client.get_run((self.folder / RUN_ID).read_text().strip())
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        original = Path(run.data.tags.get(FOLDER_TAG, self.folder))
        is_copy = original.resolve() != self.folder and holds_run(original, run.info.run_id)
        return None if is_copy or run.info.lifecycle_stage != "active" else run


def send_unsent(uri: str, own: Path) -> None:
    """End the runs that earlier commands could not, while this store was out of reach."""
    for path in UNSENT.glob("*.json"):
        with suppress(Timeout, FileNotFoundError), FileLock(path.with_suffix(".lock"), timeout=0):
            opening, ending = json.loads(path.read_text())
            if not Path(opening["folder"]).is_dir():
                path.unlink()
            elif opening["uri"] == uri and path != own:
                Writer(**opening).end(**ending)
                path.unlink()


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever MLflow prints is not an answer
    opening, writer, warned = json.loads(input()), None, False

    def attempt(message: Mapping[str, Any]) -> bool:
        nonlocal writer, warned
        warning = None
        try:
            writer = writer or Writer(**opening)
            if "status" in message:
                writer.end(**message)
            elif "steps" in message:
                writer.curves(message["steps"])
            else:
                send_unsent(opening["uri"], unsent)
        except Exception as error:  # whatever a tracking server does, the run folder has everything
            warning = None if warned else f"Warning: MLflow failed, and the run goes on without it: {error}"
            writer, warned = None, True  # the run may have been deleted, so it is looked up again
        with suppress(BrokenPipeError):
            print(json.dumps(warning), file=answers)
        return writer is not None

    unsent, ending = unsent_path(opening), KILLED
    with suppress(OSError):
        unsent.unlink(missing_ok=True)  # an earlier stretch's end; this one's will replace it
    attempt({})
    os.nice(5)  # curves can wait for a core that training leaves idle
    waiting, sent = {}, -math.inf
    for message in map(json.loads, sys.stdin):
        if "status" in message:
            ending = message
        elif time.monotonic() - sent < SEND_EVERY:
            waiting = message
        else:
            waiting, sent = {}, time.monotonic()
            attempt(message)
    if waiting:
        attempt(waiting)
    if attempt(ending) or attempt(ending):
        unsent.unlink(missing_ok=True)
    os._exit(0)  # the command waits for this process, and taking MLflow's modules apart would cost half a second
