"""Finds the folder, and the checkpoint, that a RUN names."""

import csv
import json
import os
import re
from pathlib import Path
from typing import Any

from sinew.conf.errors import UserError
from sinew.conf.files import CONF, read_yaml
from sinew.conf.robot import Robot, load_robot

SHIPPED = CONF / "shipped"
CONFIG = "config.yaml"
FOR_TRAINING = Path("train-loco.yaml")  # in a run of train-rs: the settings that suit the robot that it found
CHECKPOINT = Path("checkpoints/last.ckpt")
SUMMARY = "summary.json"
PAGE = Path("report/index.html")
METRICS = "metrics.csv"
RUN_ID = "mlflow_run_id"
INITIAL_WEIGHTS = "init.pt"  # those that init= gave
ONNX, DEPLOY = Path("exported/policy.onnx"), Path("params/deploy.yaml")  # in a policy's folder
OWN_ROBOT = Path("robot/robot.yaml")
FROZEN = "frozen"  # an adaptation's copy of the policy that it was given


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('runs/mlflow.db').resolve()}"


def shipped_models() -> list[str]:
    return sorted(path.name for path in SHIPPED.iterdir())


def names_a_run(value: str | None) -> bool:
    """Whether a key such as rs= is set, and not to none."""
    return bool(value) and str(value).lower() != "none"


def find_run(run: str) -> Path:
    """The folder of `run`: a path, one of its checkpoints, an MLflow run id or the name of a shipped model."""
    file = named_checkpoint(run)
    for folder in (file.parent.parent,) if file else (Path(run).expanduser(), SHIPPED / run):
        if (folder / CONFIG).is_file():
            return folder.resolve()
    if file:
        raise UserError(f"{run} is not in the checkpoints folder of a run, whose {CONFIG} it needs.")
    if re.fullmatch("[0-9a-f]{32}", run):
        return _tracked_folder(run)
    names = ", ".join(shipped_models())
    raise UserError(
        f"'{run}' is not a run folder (with a {CONFIG}), a .ckpt file, an MLflow run id or a shipped model ({names})."
    )


def named_checkpoint(run: str) -> Path | None:
    """The file, if `run` names a checkpoint and not a whole run."""
    path = Path(run).expanduser()
    return path.resolve() if path.suffix == CHECKPOINT.suffix and path.is_file() else None


def find_checkpoint(run: str) -> Path | None:
    """The checkpoint that `run` names, or else its last. A shipped model has none."""
    path = named_checkpoint(run) or find_run(run) / CHECKPOINT
    return path if path.is_file() else None


def unfinished_checkpoint(run: str) -> Path | None:
    """The checkpoint to take `run`'s result from, unless the run has finished and written its result out."""
    folder = find_run(run)
    if not named_checkpoint(run) and (folder / SUMMARY).is_file():
        # A run in checkpoint format 1 kept its summary when it trained on.
        trained = max((row["steps"] for row in read_rows(folder)), default=0)
        if json.loads((folder / SUMMARY).read_text()).get("steps", trained) >= trained:
            return None
    return find_checkpoint(run)


def kept_checkpoint(steps: int) -> Path:
    return CHECKPOINT.with_stem(f"step-{steps}")


def read_rows(folder: Path) -> list[dict[str, float]]:
    """The metrics of each iteration of a run."""
    if not (folder / METRICS).is_file():
        return []
    with (folder / METRICS).open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [{key: (int if key == "steps" else float)(value) for key, value in row.items() if value} for row in rows]


def holds_run(folder: Path, run_id: str) -> bool:
    """Whether a folder is that of this MLflow run."""
    return (folder / RUN_ID).is_file() and (folder / RUN_ID).read_text().strip() == run_id


def run_robot(folder: Path) -> Robot:
    """The robot that a run was made for: the run's own copy of a user's robot, or a shipped one."""
    own = folder / OWN_ROBOT
    return load_robot(str(own) if own.is_file() else read_yaml(folder / CONFIG)["robot"])


def standalone_config(folder: Path) -> dict[str, Any]:
    """A run's settings, pointing at its own copies of the robot, the RS model and the policy that it was given."""
    config = read_yaml(folder / CONFIG)
    if (folder / OWN_ROBOT).is_file():
        config["robot"] = str(folder / OWN_ROBOT)
    for key, copy in (("rs", folder / "rs"), ("policy", folder / FROZEN)):
        if config.get(key) and copy.is_dir() and config[key] not in shipped_models():
            config[key] = str(copy)
    return config


def _tracked_folder(run_id: str) -> Path:
    from mlflow import MlflowClient, MlflowException  # takes a second, which mistyped keys should not wait for

    try:
        folder = Path(MlflowClient(tracking_uri()).get_run(run_id).data.tags["sinew.folder"])
    except (MlflowException, KeyError):
        raise UserError(f"MLflow has no Sinew run {run_id} in {tracking_uri()}.") from None
    # It may have been renamed, or moved with the project, and its old name given to another run.
    for candidate in (folder, Path(folder.name), *folder.parent.glob("*/"), *Path("runs").glob("*/")):
        if holds_run(candidate, run_id) and (candidate / CONFIG).is_file():
            return candidate.resolve()
    raise UserError(
        f"MLflow run {run_id} was written to {folder}, and is there no more. Name the run's folder instead."
    )
