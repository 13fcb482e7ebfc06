"""Refuses an IMU whose units or conventions are not the log format's, and takes the accelerometer's bias out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.robots.imu import ACCEL, GYRO, QUAT, Mount, rotation
from sinew.tasks.robots.model import GRAVITY
from sinew.tasks.rs.gait import means
from sinew.tasks.rs.log import JointLog

ROW = 0.02  # s, over which the gyro is compared with the change in attitude
MOST_BIAS = 1.5  # m/s^2
STEADY = 0.05  # rad/s, under which the attitude changes too little to judge a gyro by
JUMP = 15.0  # rad/s, over which the attitude has not turned but jumped, as when its filter starts again
UPRIGHT = 0.7  # the least cosine of a walking robot's tilt


def has_attitude(log: JointLog) -> bool:
    return log.imu is not None and bool(log.imu[:, QUAT].any(axis=1).all())


def check_imu(imu: np.ndarray, dt: float, robot: Robot) -> None:
    """`imu` is of a robot that is on its feet."""
    accel, attitude = imu[:, ACCEL].mean(0), rotation(imu[:, QUAT])
    if abs((strength := np.linalg.norm(accel)) + GRAVITY[2]) > MOST_BIAS:
        raise UserError(
            f"its accelerometer reads {strength:.3g} on average, where gravity is 9.81. Give it in m/s^2, with gravity "
            "left in."
        )
    if Mount.of(robot).turn.apply(accel)[2] < UPRIGHT * strength:
        raise UserError(
            "its accelerometer does not read gravity along the base's +z. Give the MJCF a site named imu that is "
            "turned as the IMU is."
        )
    every = max(1, round(ROW / dt))
    turning = (attitude[:-every:every].inv() * attitude[every::every]).as_rotvec() / (every * dt)
    gyro = means((imu[1:, GYRO] + imu[:-1, GYRO]) / 2, every)
    smooth = np.linalg.norm(turning, axis=1) < JUMP
    gyro, turning = gyro[smooth], turning[smooth]
    slopes = (gyro * turning).sum(0) / (np.square(turning).sum(0) + 1e-12)
    slopes = slopes[turning.std(0) > STEADY]
    if (slopes > 5).any():
        raise UserError(f"its gyro is {slopes.max():.3g} times the rate of its attitude. Give it in rad/s.")
    if np.linalg.norm(_bias(imu)) > MOST_BIAS or (slopes < 0.2).any():
        raise UserError(
            "its attitude disagrees with its gyro or its accelerometer. All three are in the IMU's frame, and the "
            "quaternion is w, x, y, z, from that frame to the world's."
        )


def unbiased(logs: Sequence[JointLog]) -> list[JointLog]:
    """Over a whole walk a robot gains next to no speed, so the mean that is not gravity is the accelerometer's bias."""
    imus = [log.imu for log in logs if log.imu is not None]
    if not imus:
        return list(logs)
    bias = np.zeros(imus[0].shape[1])
    bias[ACCEL] = np.average([_bias(imu) for imu in imus], axis=0, weights=[len(imu) for imu in imus])
    return [log if log.imu is None else replace(log, imu=log.imu - bias) for log in logs]


def _bias(imu: np.ndarray) -> np.ndarray:
    return (imu[:, ACCEL] + rotation(imu[:, QUAT]).apply(GRAVITY, inverse=True)).mean(0)
