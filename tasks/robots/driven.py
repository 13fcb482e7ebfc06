"""One robot that is driven a control step at a time, simulated or real."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

LOG_PERIOD = 0.004  # s, between the rows of a log that a walking robot keeps

type Log = Callable[[np.ndarray], None]
"""Takes the newest rows of `log_row`."""


@dataclass
class Reading:
    """What a robot's own sensors give. Joints are in the order of the robot's YAML."""

    joint_pos: np.ndarray
    joint_vel: np.ndarray
    quat: np.ndarray  # w, x, y, z; base to world
    gyro: np.ndarray  # rad/s, base frame


def log_row(
    time: float, target: np.ndarray, kp: np.ndarray, kd: np.ndarray, reading: Reading, accel: np.ndarray
) -> np.ndarray:
    """The time; the joints' targets, positions, velocities, kp and kd; and the IMU's ten values."""
    joints = target, reading.joint_pos, reading.joint_vel, kp, kd
    return np.concatenate([[time], *joints, reading.quat, reading.gyro, accel])


class DrivenRobot(Protocol):
    """All that a command sees of a robot. `open_robot` gives one; the defaults here are a simulation's."""

    real_time: bool = False  # whether it goes on moving while nobody steps it

    def reset(self, *, pose: np.ndarray | None = None) -> None:
        """Stand at rest at `pose`, or at home."""

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None: ...

    def step(self, target: np.ndarray, seconds: float) -> None:
        """Hold the PD loops' `target` for that long."""

    def read(self) -> Reading: ...

    @property
    def position(self) -> np.ndarray:
        """Of the base, in m, from where it was last centred."""

    @property
    def velocity(self) -> np.ndarray:
        """Of the base, in m/s, in its own frame."""

    @property
    def fallen(self) -> bool:
        """Tilted past recovery, or resting on its trunk."""

    @property
    def drift(self) -> float:
        """The most by which `position` may be wrong, in m."""
        return 0.0

    @property
    def sticks(self) -> np.ndarray:
        """The command on its remote: vx, vy and yaw rate."""
        return np.zeros(3)

    @property
    def late_steps(self) -> int:
        return 0

    def recentre(self) -> None:
        """Have it carried to the origin, if `reset` cannot put it there."""
        return
