"""A joint log as the rest of Sinew sees it, whatever file it came from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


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
    imu: np.ndarray | None = None  # (T, 10), as tasks/robots/imu.py lays it out. Only a log of walking keeps it
    start: float = 0.0  # s from the start of its file

    def __getitem__(self, rows: slice) -> Self:
        timed = {key: getattr(self, key) for key in ("target", "position", "velocity", "imu")}
        parts = {key: values[rows] for key, values in timed.items() if values is not None}
        return replace(self, dt=self.dt * (rows.step or 1), start=self.start + self.dt * (rows.start or 0), **parts)

    @property
    def seconds(self) -> float:
        return len(self.target) * self.dt
