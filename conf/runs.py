"""Finds the folder that a RUN names."""

import os
import re
from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot, load_robot
from sinew.conf.settings import CONF, read_yaml

SHIPPED = CONF / "shipped"
CHECKPOINT = Path("checkpoints/last.ckpt")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('runs/mlflow.db').resolve()}"


def find_run(run: str) -> Path:
    """The folder of `run`: a path, an MLflow run id or the name of a shipped model."""
    for folder in (Path(run).expanduser(), SHIPPED / run):
        if (folder / "config.yaml").is_file():
            return folder.resolve()
    if re.fullmatch("[0-9a-f]{32}", run):
        return _tracked_folder(run)
    names = ", ".join(sorted(path.name for path in SHIPPED.glob("*")))
    raise UserError(f"'{run}' is not a run folder (with a config.yaml), an MLflow run id or a shipped model ({names}).")


def _tracked_folder(run_id: str) -> Path:
    from mlflow import MlflowClient, MlflowException  # takes a second, which mistyped keys should not wait for

    try:
        folder = Path(MlflowClient(tracking_uri()).get_run(run_id).data.tags["sinew.folder"])
    except (MlflowException, KeyError):
        raise UserError(f"MLflow has no Sinew run {run_id} in {tracking_uri()}.") from None
    if not (folder / "config.yaml").is_file():
        raise UserError(f"MLflow run {run_id} was written to {folder}, which is gone. Name the run's folder instead.")
    return folder


def run_robot(folder: Path) -> Robot:
    """The robot that a run was made for: the run's own copy of a user's robot, or a shipped one."""
    own = folder / "robot" / "robot.yaml"
    return load_robot(str(own) if own.is_file() else read_yaml(folder / "config.yaml")["robot"])
