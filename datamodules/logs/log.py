"""A joint log as the rest of Sinew sees it, whatever file it came from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from sinew.conf.robot import Robot


@dataclass
class JointLog:
    """One stretch with no gap, on a uniform clock. A row's state was read before its target was applied.

    Joints are in the order of the robot's YAML.
    """

    source: str  # the file that it came from
    dt: float  # s
    target: np.ndarray  # rad, (T, J)
    position: np.ndarray  # rad, (T, J)
    velocity: np.ndarray  # rad / s, (T, J)
    kp: np.ndarray  # N m / rad, (J,)
    kd: np.ndarray  # N m s / rad, (J,)

    @property
    def seconds(self) -> float:
        return len(self.target) * self.dt


def write_log(path: Path, log: JointLog, robot: Robot) -> None:
    """Write Sinew's own CSV: `time`, then each joint's target, position, velocity, kp and kd."""
    columns = {"time": np.round(np.arange(len(log.target)) * log.dt, 9)}
    for joint, label in enumerate(robot.labels):
        for field in ("target", "position", "velocity", "kp", "kd"):
            columns[f"{label}/{field}"] = np.broadcast_to(getattr(log, field), log.target.shape)[:, joint]
    pl.DataFrame(columns).write_csv(path)
