"""One MLflow run for each folder that a command writes."""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic, time
from typing import Any, Self

import platformdirs

from sinew.conf.files import atomic
from sinew.conf.runs import RUN_ID, tracking_uri
from sinew.conf.settings import flatten
from sinew.conf.tools import Ui
from sinew.launchers.folder import write_summary

PARENT = "SINEW_PARENT_RUN"  # an environment variable: the MLflow run that new ones are nested under
UNSENT = platformdirs.user_state_path("sinew") / "unsent"  # the ends of runs that their store has not been told of
# Seconds that a command waits for the store. A local one always answers, but its first use builds its tables.
SERVER_PATIENCE, LOCAL_PATIENCE = 10.0, 120.0
# A third of MLflow's import would go to collecting garbage, and another to libraries that its client does without.
PROCESS = """
import gc, sys
gc.set_threshold(500_000)
sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "scipy"] if sys.argv[1] == "sqlite" else []))
from sinew.launchers.tracking.process import main
main()
"""

_waiting: list[subprocess.Popen[str]] = []


def load_early() -> None:
    """Have MLflow load while the command does, on a core that would be idle."""
    _waiting.append(_start_process())


def _start_process() -> subprocess.Popen[str]:
    """In its own session, so that it outlives a Ctrl-C or a kill, and records the end."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", PROCESS, tracking_uri().partition(":")[0]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        bufsize=1,
        start_new_session=True,
    )


class MlflowRun:
    """The MLflow run of `folder`: the one that it names if it has one, else a new one.

    MLflow lives in a process of its own, which starts beside the trainer and ends when its input does. On a thread, its
    imports could deadlock with Isaac Lab's. As a context manager, this ends the run however the block ends.
    """

    def __init__(self, folder: Path, config: Mapping[str, Any], has_curves: bool = False) -> None:
        """A run that `has_curves` is made with its first: the UI never draws those that come after a page is opened."""
        self.folder, uri = folder, tracking_uri()
        self.patience = LOCAL_PATIENCE if uri.startswith(("sqlite:", "file:")) else SERVER_PATIENCE
        params = {key: str(value) for key, value in flatten(config).items()}
        self.opening: dict[str, Any] = {
            "folder": str(folder),
            "uri": uri,
            "params": params,
            "parent": os.environ.get(PARENT),
            "began": time(),
        }
        self.process = _waiting.pop() if _waiting else _start_process()
        self.tried, self.closed = Event(), False  # it has reached the store or failed to; the run has been ended
        self.page: str | None = None  # of the run, in the UI
        self.listener = Thread(target=self._listen, daemon=True)
        self.listener.start()
        self._tell(self.opening)
        if not has_curves:
            self._tell({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        self.close(status="FINISHED" if kind is None else "FAILED" if issubclass(kind, Exception) else "KILLED")

    @property
    def run_id(self) -> str | None:
        """None if the store has never been reached."""
        if not self.tried.is_set():
            self._tell({})
        self._wait(self.tried.wait)
        path = self.folder / RUN_ID
        return path.read_text().strip() if path.is_file() else None

    def send_curves(self, steps: int) -> None:
        """Send the rows of metrics.csv up to `steps` that MLflow lacks, so that an outage or a kill leaves no gap."""
        self._tell({"steps": steps})

    def finish(self, metrics: Mapping[str, Any], status: str = "FINISHED") -> dict[str, Any]:
        """Write summary.json, before any wait for the store, and end the run. Gives the summary."""
        write_summary(self.folder, {**metrics, "mlflow_run_id": None})
        summary = {**metrics, "mlflow_run_id": self.run_id}
        write_summary(self.folder, summary)
        self.close(summary, status)
        if self.page and (uri := tracking_uri()).startswith("http"):
            print(f"In MLflow: {re.sub('//[^/]*@', '//', uri).rstrip('/')}/{self.page}")  # less any password
        elif self.page:
            print(f"In MLflow, while `sinew ui` runs: http://{Ui.HOST}:{Ui.port}/{self.page}")
        return summary

    def close(self, metrics: Mapping[str, Any] | None = None, status: str = "FINISHED") -> None:
        """Log the final metrics and the folder's files, and end the run."""
        if self.closed:
            return
        self.closed, ending = True, {"metrics": dict(metrics or {}), "status": status}
        with suppress(OSError), atomic(unsent_path(self.opening)) as path:  # a full disk must not hide its own error
            path.write_text(json.dumps([self.opening, ending]))
        self._tell(ending)
        with suppress(BrokenPipeError):
            self.process.stdin.close()  # type: ignore[union-attr]
        self._wait(self.listener.join)
        if self.listener.is_alive():
            print("MLflow has not answered yet. The next command that reaches it sends what it lacks.", file=sys.stderr)
        else:
            self.process.wait()

    def _wait(self, wait: Any) -> None:
        began = monotonic()
        wait(self.patience)
        self.patience = max(0.0, self.patience - (monotonic() - began))

    def _listen(self) -> None:
        for line in self.process.stdout or ():
            answer = json.loads(line)
            self.page = answer["page"]
            if answer["warning"]:
                print(answer["warning"], file=sys.stderr)
            self.tried.set()
        self.tried.set()

    def _tell(self, message: Mapping[str, Any]) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(message), file=self.process.stdin)


def unsent_path(opening: Mapping[str, Any]) -> Path:
    return UNSENT / f"{hashlib.sha256(opening['folder'].encode()).hexdigest()[:24]}.json"
