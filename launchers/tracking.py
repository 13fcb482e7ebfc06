"""MLflow: one run for each run folder. Logging never blocks training, and an outage never stops it."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sinew.conf.runs import tracking_uri
from sinew.conf.settings import flatten
from sinew.conf.tools import Ui

ID_FILE = "mlflow_run_id"
PARENT = "SINEW_PARENT_RUN"  # an environment variable: the MLflow run that new ones are nested under


class Tracker:
    """The MLflow run of `folder`: the one that it names if it has one, else a new one.

    MLflow lives in a process of its own, which starts beside the trainer and ends when its input does. On a thread, its
    imports could deadlock with Isaac Lab's.
    """

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        self.folder = folder
        command = [sys.executable, "-m", "sinew.launchers.scribe"]
        # In its own session, so that Ctrl-C leaves it alive to record the end.
        self.scribe = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, start_new_session=True
        )
        self._tell(str(folder), tracking_uri(), {key: str(value) for key, value in flatten(config).items()})

    @property
    def run_id(self) -> str | None:
        """Waits for what is queued. None if MLflow has never been reached."""
        assert self.scribe.stdout
        self._tell("answer")
        self.scribe.stdout.readline()
        path = self.folder / ID_FILE
        return path.read_text().strip() if path.is_file() else None

    def log_curves(self, steps: int) -> None:
        """Send the rows of metrics.csv up to `steps` that MLflow lacks, so that an outage or a kill leaves no gap."""
        self._tell("curves", steps)

    def close(self, figures: Mapping[str, Any] | None = None, status: str = "FINISHED") -> None:
        """Log the final figures and the folder's files, and end the run."""
        if self.scribe.returncode is None:
            self._tell("end", dict(figures or {}), status)
            self.scribe.communicate()

    def _tell(self, *message: Any) -> None:
        with suppress(BrokenPipeError):  # it has died, and said why
            print(json.dumps(message), file=self.scribe.stdin)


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
