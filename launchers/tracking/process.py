"""The process that writes to MLflow. An `MlflowRun` sends it a line of JSON for each thing to do."""

import json
import math
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from mlflow import MlflowException
from mlflow.entities import Dataset, DatasetInput, Metric, Param

from sinew.conf.files import atomic
from sinew.conf.runs import METRICS, PAGE, RUN_ID, SUMMARY, holds_run, read_rows
from sinew.launchers.tracking import display
from sinew.launchers.tracking.client import UNSENT, unsent_path
from sinew.launchers.tracking.store import FOLDER_TAG, RUNS_VIEW, open_store

ARTIFACTS = ("config.yaml", "summary.json", "metrics.csv", "table.csv", "rs.pt", "calibrated.xml", "report", "policy")
DESCRIPTION = "mlflow.note.content"
COUNTS = ("steps", "seconds", "steps_per_second")
SEND_EVERY = 5.0  # s; sending takes a core from training, and a short run saves at every iteration
KILLED = {"metrics": {}, "status": "KILLED"}
NOT_IN_A_NAME = re.compile(r"[^\w./ -]")  # MLflow refuses these, and a joint group or a reward may have them


class Writer:
    def __init__(
        self, folder: str, uri: str, params: Mapping[str, str], parent: str | None, began: float | None = None
    ) -> None:
        self.folder, self.command = Path(folder), params.get("command", "")
        self.client, experiment = open_store(uri)
        run = self._own_run()
        if run is None:
            tags = {"mlflow.parentRunId": parent} if parent else {}
            tags["mlflow.source.name"] = f"sinew {self.command}"
            run = self.client.create_run(experiment, int(1000 * (began or time.time())), tags)
            with atomic(self.folder / RUN_ID) as path:
                path.write_text(run.info.run_id + "\n")
            if robot := params.get("task", "").removesuffix("None") or Path(params.get("robot", "")).stem:
                # Of the list's columns, only the data set's shows by default and takes a name.
                self.client.log_inputs(run.info.run_id, [DatasetInput(Dataset(robot, "robot", "sinew", "{}"))])
        self.id, known = run.info.run_id, run.data.params
        self.logged = int(run.data.metrics.get("steps", 0))  # the last step that MLflow holds
        self.page = f"#/experiments/{experiment}/runs/{self.id}{RUNS_VIEW}"  # in the UI
        self.client.update_run(self.id, "RUNNING", display.run_name(self.command, self.folder.name, {}))
        self.client.set_tag(self.id, DESCRIPTION, display.description(folder, {}, has_report=False))
        self.client.set_tag(self.id, FOLDER_TAG, folder)
        # MLflow refuses to change a parameter, so what a resumed run changes is a tag.
        self.client.log_batch(self.id, params=[Param(key, value) for key, value in params.items() if key not in known])
        for key, value in params.items():
            if known.get(key, value) != value:
                self.client.set_tag(self.id, f"resumed.{key}", value)

    def curves(self, steps: float) -> None:
        every = read_rows(self.folder)
        if rows := [row for row in every if self.logged < row["steps"] <= steps]:
            # The last row was logged just before the file was written.
            began = (self.folder / METRICS).stat().st_mtime - every[-1].get("seconds", 0)
            points = (
                _points(row | display.shown_curves(row), row["steps"], began + row.get("seconds", 0)) for row in rows
            )
            self.client.log_batch(self.id, metrics=list(chain.from_iterable(points)))
            self.logged = int(rows[-1]["steps"])

    def end(self, metrics: Mapping[str, Any], status: str) -> None:
        numbers = {key: value for key, value in metrics.items() if isinstance(value, int | float)}
        self.curves(numbers.get("steps", 0))
        step = max(self.logged, numbers.get("steps", 0))
        final = {key: value for key, value in numbers.items() if not (self.logged and key in COUNTS)}
        self._send(final, step, time.time())
        self._send(display.shown_results(numbers), 0, time.time())  # at step 0 the UI draws a bar with its value
        self.client.update_run(self.id, name=display.run_name(self.command, self.folder.name, numbers))
        described = display.description(str(self.folder), numbers, (self.folder / PAGE).is_file())
        self.client.set_tag(self.id, DESCRIPTION, described)
        if metrics and metrics.get("mlflow_run_id") != self.id:  # the store was reached after the summary was written
            with atomic(self.folder / SUMMARY) as path:
                path.write_text(json.dumps({**metrics, "mlflow_run_id": self.id}, indent=2) + "\n")
        for path in (self.folder / name for name in ARTIFACTS):
            if path.is_dir():
                self.client.log_artifacts(self.id, str(path), path.name)
            elif path.is_file():
                self.client.log_artifact(self.id, str(path))
        if (self.folder / "policy").is_dir():  # the UI downloads one file at a time
            with TemporaryDirectory() as scratch:
                self.client.log_artifact(
                    self.id, shutil.make_archive(f"{scratch}/policy", "zip", self.folder, "policy")
                )
        self.client.set_terminated(self.id, status)

    def _send(self, values: Mapping[str, float], step: float, seconds: float) -> None:
        self.client.log_batch(self.id, metrics=_points(values, step, seconds))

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


def _points(values: Mapping[str, float], step: float, seconds: float) -> list[Metric]:
    return [
        Metric(NOT_IN_A_NAME.sub("_", key), float(value), int(1000 * seconds), int(step))
        for key, value in values.items()
        if math.isfinite(value)
    ]


def send_unsent(uri: str, own: Path) -> None:
    """End the runs that earlier commands could not, while this store was out of reach."""
    for path in UNSENT.glob("*.json"):
        # Another command may be sending it. If it fails, it waits for the next, and is no fault of this run.
        with suppress(Exception), FileLock(path.with_suffix(".lock"), timeout=0):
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
            is_first, writer = writer is None, writer or Writer(**opening)
            if "status" in message:
                writer.end(**message)
            elif "steps" in message:
                writer.curves(message["steps"])
            if is_first:
                send_unsent(opening["uri"], unsent)
        except Exception as error:  # whatever a tracking server does, the run folder has everything
            warning = None if warned else f"Warning: MLflow failed, and the run goes on without it: {error}"
            writer, warned = None, True  # the run may have been deleted, so it is looked up again
        with suppress(BrokenPipeError):
            print(json.dumps({"warning": warning, "page": writer and writer.page}), file=answers)
        return writer is not None

    unsent, ending = unsent_path(opening), KILLED
    with suppress(OSError):
        unsent.unlink(missing_ok=True)  # an earlier stretch's end; this one's will replace it
    with suppress(Exception):  # the first use of a store builds its tables; a failure is reported when it matters
        open_store(opening["uri"])
    os.nice(5)  # curves can wait for a core that training leaves idle
    waiting, sent = {}, -math.inf
    for message in map(json.loads, sys.stdin):
        if "status" in message:
            ending = message
        elif message and time.monotonic() - sent < SEND_EVERY:
            waiting = message
        else:
            waiting, sent = {}, time.monotonic() if message else sent
            attempt(message)
    if waiting:
        attempt(waiting)
    if attempt(ending) or attempt(ending):
        unsent.unlink(missing_ok=True)
    os._exit(0)  # the command waits for this process, and taking MLflow's modules apart would cost half a second
