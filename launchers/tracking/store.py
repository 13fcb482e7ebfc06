"""Opens an MLflow store, and Sinew's experiment in it."""

import sqlite3
from contextlib import closing, nullcontext
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient

EXPERIMENT = "sinew"
FOLDER_TAG = "sinew.folder"
RUNS_VIEW = "?workflowType=machine_learning"  # without it, the UI opens on its pages for language models
SQLITE = "sqlite:///"


def open_store(uri: str) -> tuple[Any, str]:
    """A client, and the id of our experiment. A SQLite store keeps its artifacts beside it."""
    database = Path(uri.removeprefix(SQLITE)).resolve() if uri.startswith(SQLITE) else None
    artifacts = database.with_name("artifacts").as_uri() if database else None
    if database:
        database.parent.mkdir(parents=True, exist_ok=True)
    # Two runs that both created the tables would corrupt them.
    with FileLock(f"{database}.lock") if database else nullcontext():
        client = MlflowClient(uri)
        for number in count(1):
            # MLflow keeps the name of an experiment that was deleted.
            name = EXPERIMENT if number == 1 else f"{EXPERIMENT}-{number}"
            experiment = client.get_experiment_by_name(name)
            if experiment is None or experiment.lifecycle_stage == "active":
                break
        if experiment is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}  # the UI opens on runs, not on traces
            return client, client.create_experiment(name, artifacts, tags)
        if (
            database
            and artifacts
            and experiment.artifact_location != artifacts
            and database.with_name("artifacts").is_dir()
        ):
            _follow_move(database, experiment.artifact_location, artifacts)
        return client, experiment.experiment_id


def _follow_move(database: Path, before: str, now: str) -> None:
    """MLflow stores absolute places, and has no call that changes them after the project's folder has moved."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = :now || substr({column}, length(:before) + 1) "
                f"WHERE substr({column}, 1, length(:before)) = :before",
                {"before": before, "now": now},
            )
