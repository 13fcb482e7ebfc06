"""Writes a joint log in Sinew's own format."""

from pathlib import Path

import numpy as np
import polars as pl

from sinew.conf.robot import Robot
from sinew.tasks.rs.log import JointLog

FORMULA = ("=", "+", "-", "@")  # a spreadsheet would run a cell that starts with one of these


def write_log(path: Path, log: JointLog, robot: Robot) -> None:
    """Write Sinew's own CSV: `time`, then each joint's target, position, velocity, kp and kd."""
    columns = {"time": np.round(np.arange(len(log.target)) * log.dt, 9)}
    for joint, label in enumerate(robot.labels):
        if label.startswith(FORMULA):
            label = f"'{label}"
        for field in ("target", "position", "velocity", "kp", "kd"):
            columns[f"{label}/{field}"] = np.broadcast_to(getattr(log, field), log.target.shape)[:, joint]
    pl.DataFrame(columns).write_csv(path)
