"""MLflow: one run for each run folder. Logging never blocks training, and an outage never stops it."""

import math
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sinew.conf.runs import tracking_uri
from sinew.conf.settings import flatten
from sinew.conf.tools import Ui

EXPERIMENT = "sinew"
ID_FILE = "mlflow_run_id"
ARTIFACTS = ("config.yaml", "summary.json", "metrics.csv", "table.csv", "rs.pt", "calibrated.xml", "report", "policy")
PARENT = "SINEW_PARENT_RUN"  # an environment variable: the MLflow run that new ones are nested under


class Tracker:
    """The MLflow run of `folder`: the one that it names if it has one, else a new one."""

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        self.folder, self.config, self.uri = folder, config, tracking_uri()
        self.client: Any = None
        self.logged = 0  # the last step that MLflow is known to hold
        self.warned = False
        self.thread = ThreadPoolExecutor(1, "mlflow")
        self._try(lambda: None)

    @property
    def run_id(self) -> str | None:
        """Waits for what is queued. None if MLflow has never been reached."""
        self.thread.submit(lambda: None).result()
        path = self.folder / ID_FILE
        return path.read_text().strip() if path.is_file() else None

    def log_curves(self, rows: Sequence[Mapping[str, float]]) -> None:
        """Give every row so far. Those that MLflow lacks are sent, so an outage or a kill leaves no gap."""
        rows = list(rows)

        def send() -> None:
            if fresh := [row for row in rows if row["steps"] > self.logged]:
                self._send([(key, value, row["steps"]) for row in fresh for key, value in row.items()])
                self.logged = int(fresh[-1]["steps"])

        self._try(send)

    def close(self, figures: Mapping[str, Any] | None = None, status: str = "FINISHED") -> None:
        """Log the final figures and the folder's files, and end the run."""

        def send() -> None:
            numbers = {key: value for key, value in (figures or {}).items() if isinstance(value, int | float)}
            step = max(self.logged, int(numbers.get("steps", 0)))
            known = ("steps", "seconds", "steps_per_second") if self.logged else ()  # they end the curves already
            self._send([(key, value, step) for key, value in numbers.items() if key not in known])
            for path in (self.folder / name for name in ARTIFACTS):
                if path.is_dir():
                    self.client.log_artifacts(self.id, str(path), path.name)
                elif path.is_file():
                    self.client.log_artifact(self.id, str(path))
            self.client.set_terminated(self.id, status)

        self._try(send)
        self.thread.submit(lambda: None).result()

    def _try(self, job: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                self.client = self.client or self._connect()
                job()
            except Exception as error:  # whatever a tracking server does, the run folder has everything
                if not self.warned:
                    print(f"Warning: MLflow failed, and training goes on without it: {error}", file=sys.stderr)
                self.warned = True

        self.thread.submit(guarded)

    def _connect(self) -> Any:
        from mlflow import MlflowClient  # seconds, spent here beside the trainer's own start-up
        from mlflow.entities import Param

        client = open_client(MlflowClient, self.uri)
        path, settings = self.folder / ID_FILE, {key: str(value) for key, value in flatten(self.config).items()}
        run = _find(client, path.read_text().strip()) if path.is_file() else None
        if run is None:
            tags = {"mlflow.parentRunId": os.environ[PARENT]} if PARENT in os.environ else {}
            run = client.create_run(_experiment(client, self.uri), tags=tags, run_name=self.folder.name)
            path.write_text(run.info.run_id + "\n")
        self.id = run.info.run_id
        self.logged = int(run.data.metrics.get("steps", 0))
        client.update_run(self.id, "RUNNING")
        client.set_tag(self.id, "sinew.folder", str(self.folder))
        # MLflow refuses to change a parameter, so what a resumed run changes is a tag.
        client.log_batch(self.id, params=[Param(k, v) for k, v in settings.items() if k not in run.data.params])
        for key, value in settings.items():
            if run.data.params.get(key, value) != value:
                client.set_tag(self.id, f"resumed.{key}", value)
        return client

    def _send(self, points: Sequence[tuple[str, float, float]]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = [Metric(key, value, now, int(step)) for key, value, step in points if math.isfinite(value)]
        self.client.log_batch(self.id, metrics=metrics)


def open_client(client_class: Any, uri: str) -> Any:
    from filelock import FileLock

    if not uri.startswith("sqlite:///"):
        return client_class(uri)
    database = Path(uri.removeprefix("sqlite:///"))
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"):  # two runs that both create the tables would corrupt them
        client = client_class(uri)
        _experiment(client, uri)
    return client


def _experiment(client: Any, uri: str) -> str:
    if experiment := client.get_experiment_by_name(EXPERIMENT):
        return experiment.experiment_id
    beside = Path(uri.removeprefix("sqlite:///")).resolve().with_name("artifacts")
    return client.create_experiment(EXPERIMENT, beside.as_uri() if uri.startswith("sqlite:///") else None)


def _find(client: Any, run_id: str) -> Any:
    """None if the folder has moved to a tracker that never knew it."""
    from mlflow import MlflowException

    try:
        return client.get_run(run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def ui(settings: Ui) -> None:
    uri = tracking_uri()
    if uri.startswith("http"):
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {uri}")
        return
    Path("runs").mkdir(exist_ok=True)
    print(f"MLflow is starting on http://127.0.0.1:{settings.port}. Ctrl-C stops it.", flush=True)
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(settings.port), "--workers", "1"]
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", "--no-serve-artifacts", *options], environment)
