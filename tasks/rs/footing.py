"""Where a walking robot's base is and how fast it moves, from its IMU and its legs. A replay starts from that."""

import numpy as np
from scipy.linalg import solveh_banded

from sinew.conf.robot import Robot
from sinew.tasks.robots.imu import GYRO, QUAT, Mount, rotation
from sinew.tasks.robots.model import GRAVITY
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.gait import Gait

ON_THE_GROUND = 0.04  # share of the robot's height within which a foot is as low as the lowest
SLIP = 0.05  # m/s, the usual error of a planted foot's odometry
JOLT = 1.0  # m/s^2, that of the accelerometer
ROUNDS = 3
SETTLING = 0.1  # s


def base_velocity(gait: Gait, robot: Robot) -> np.ndarray:
    """In m/s in the world's frame, (T, 3): the path that best agrees with the accelerometer and the planted feet."""
    odometry = np.einsum("tij,tfj->tfi", gait.attitude.as_matrix(), gait.odometry)
    acceleration = gait.attitude.apply(gait.felt) + GRAVITY
    gains = (acceleration[1:] + acceleration[:-1]) / 2 * gait.dt
    stiffness = (SLIP / (JOLT * gait.dt)) ** 2
    neighbours = np.r_[1, np.full(len(gains) - 1, 2), 1]
    pushes = -stiffness * np.diff(gains, axis=0, prepend=0, append=0)
    weights = planted = 1.0 * (gait.clearance < ON_THE_GROUND * robot.height)
    for _ in range(ROUNDS):
        bands = [np.full(len(weights), -stiffness), stiffness * neighbours + weights.sum(1)]
        velocity = solveh_banded(np.array(bands), pushes + (weights[..., None] * odometry).sum(1))
        weights = planted / (1 + np.square(odometry - velocity[:, None]).sum(2) / SLIP**2)  # one that lands or slips
    return velocity


def standing_sink(robot: Robot) -> float:
    """Metres by which the model's feet press into the floor when it stands, added up."""
    plant = Plant(robot)
    plant.step(np.array(robot.column("home")), SETTLING)
    return len(robot.feet) * max(0.0, -float(plant.data.contact.dist.min(initial=0)))


def base_states(gait: Gait, robot: Robot, rows: np.ndarray, sink: float) -> np.ndarray:
    """The free joint's qpos and qvel, (N, 13), at the starts of these rows of the gait, over a level floor."""
    assert gait.log.imu is not None
    imu, turn = gait.log.imu[rows * gait.every], Mount.of(robot).turn
    velocity, heights, felt = (
        (values[rows - 1] + values[rows]) / 2
        for values in (base_velocity(gait, robot), gait.heights, gait.attitude.apply(gait.felt)[:, 2:])
    )
    # The lowest feet are as deep in the floor as the force on them asks.
    depth = sink * felt.clip(min=0) / -GRAVITY[2]
    height = (-(depth + np.sort(heights).cumsum(1)) / np.arange(1, heights.shape[1] + 1)).max(1)
    quat = (rotation(imu[:, QUAT]) * turn.inv()).as_quat(scalar_first=True)
    return np.c_[np.zeros((len(rows), 2)), height, quat, velocity, turn.apply(imu[:, GYRO])]
