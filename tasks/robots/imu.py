"""Where a robot's IMU sits, and its signals as a log holds them: ten values in the IMU's own frame."""

from dataclasses import dataclass
from typing import Self

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home, imu_frame

QUAT, GYRO, ACCEL = slice(0, 4), slice(4, 7), slice(7, 10)
NAMES = (*(f"quat_{axis}" for axis in "wxyz"), *(f"{kind}_{axis}" for kind in ("gyro", "accel") for axis in "xyz"))


@dataclass
class Mount:
    place: np.ndarray  # m, in the base's frame
    turn: Rotation  # from the IMU's frame to the base's

    @classmethod
    def of(cls, robot: Robot) -> Self:
        model, _ = at_home(robot)
        kind, index = imu_frame(model, robot)
        if kind == mujoco.mjtObj.mjOBJ_SITE:
            return cls(model.site_pos[index].copy(), rotation(model.site_quat[index]))
        return cls(np.zeros(3), Rotation.identity())

    def lever(self, spin: np.ndarray, spin_up: np.ndarray) -> np.ndarray:
        """How much more the IMU accelerates than the base's origin, for the base's angular velocity and its rate."""
        return np.cross(spin_up, self.place) + np.cross(spin, np.cross(spin, self.place))


def rotation(quat: np.ndarray) -> Rotation:
    """From w, x, y, z."""
    return Rotation.from_quat(quat, scalar_first=True)


def continuous(quat: np.ndarray) -> np.ndarray:
    """The same attitudes, with no change of sign from one row to the next."""
    flips = np.r_[False, (quat[1:] * quat[:-1]).sum(1) < 0]
    return np.where(np.cumsum(flips)[:, None] % 2, -quat, quat)
