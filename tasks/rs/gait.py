"""A walking log as mechanics: the motion of the base and the joints, and the forces that the model's links need for it.

A row stands for the interval between two logged rows, and holds its means. Vectors are in the base's frame.
"""

from dataclasses import dataclass
from typing import Self

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sinew.conf.robot import Robot
from sinew.tasks.robots.imu import ACCEL, GYRO, QUAT, Mount, continuous, rotation
from sinew.tasks.robots.model import at_home
from sinew.tasks.robots.motors import torque_limits
from sinew.tasks.rs.log import JointLog

ROW = 0.01  # s; a faster log is averaged down to about this
SOLE = 0.3  # m: what a newton metre on a foot with a sole is worth, beside a newton


@dataclass
class Gait:
    log: JointLog
    every: int  # logged rows in each of these
    attitude: Rotation  # of the base, in the world
    spin: np.ndarray  # rad/s, (T, 3)
    spin_up: np.ndarray  # rad/s^2
    felt: np.ndarray  # m/s^2, what an accelerometer at the base's origin would read
    position: np.ndarray  # (T, J)
    velocity: np.ndarray
    acceleration: np.ndarray
    limits: np.ndarray  # N m, (2, T, J): the least and the most that the motors have at those speeds
    needed: np.ndarray  # (T, 6 + J): force and moment on the base, then torques, that move the bare links so
    transfer: np.ndarray  # (T, 6, J): the ground's force and moment on the base, for each N m that it puts on a joint
    heights: np.ndarray  # m, (T, feet): of each sole, from the base's origin
    odometry: np.ndarray  # m/s, (T, feet, 3): the base's velocity, if that foot is planted
    legs: np.ndarray  # (feet, J): which joints move each foot

    @property
    def dt(self) -> float:
        return self.log.dt * self.every

    @property
    def clearance(self) -> np.ndarray:
        """Metres by which each foot is above the lowest."""
        return self.heights - self.heights.min(1, keepdims=True)

    @classmethod
    def of(cls, log: JointLog, robot: Robot) -> Self:
        assert log.imu is not None
        every, mount = max(1, round(ROW / log.dt)), Mount.of(robot)
        dt, count = every * log.dt, (len(log.target) - 1) // every

        def rate(values: np.ndarray) -> np.ndarray:
            return np.diff(values[: count * every + 1 : every], axis=0) / dt

        def mean(values: np.ndarray) -> np.ndarray:
            return means((values[1:] + values[:-1]) / 2, every)

        quat, (gyro, accel) = log.imu[:, QUAT], (mount.turn.apply(log.imu[:, part]) for part in (GYRO, ACCEL))
        attitude = rotation(mean(continuous(quat))) * mount.turn.inv()
        spin, spin_up = mean(gyro), rate(gyro)
        felt = mean(accel) - mount.lever(spin, spin_up)
        acceleration = rate(log.velocity)
        position = mean(log.position) - acceleration * log.dt**2 / 12  # the path between two rows is not straight
        velocity = rate(log.position)
        moves, up = (spin, spin_up, felt, position, velocity, acceleration), attitude.inv().apply([0, 0, 1.0])
        return cls(log, every, attitude, *moves, torque_limits(robot, velocity), *_mechanics(robot, up, *moves))

    def torque(self, delay: float) -> np.ndarray:
        """What the motors give, in N m, if their targets come this many seconds late."""
        rows, share = divmod(delay / self.log.dt, 1)
        times = np.arange(len(self.log.target) - 1) - int(rows)
        newer, older = (self.log.target[(times - age).clip(min=0)] for age in (0, 1))
        target = means((1 - share) * newer + share * older, self.every)
        return (self.log.kp * (target - self.position) - self.log.kd * self.velocity).clip(*self.limits)


def means(values: np.ndarray, every: int) -> np.ndarray:
    """Of each whole run of `every` rows."""
    return values[: len(values) // every * every].reshape(-1, every, values.shape[1]).mean(1)


def _mechanics(robot: Robot, up: np.ndarray, *moves: np.ndarray) -> tuple[np.ndarray, ...]:
    """The base's frame stands in for the world's at each moment, with gravity as a part of what it feels."""
    spin, spin_up, felt, position, velocity, acceleration = moves
    model, data = at_home(robot)
    model.opt.gravity = 0
    qpos, dofs = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in map(model.joint, robot.names)]).T
    columns, bodies = np.r_[:6, dofs], [model.body(foot.body).id for foot in robot.feet]
    velocities, accelerations = np.zeros((2, len(up), model.nv))
    velocities[:, columns[3:]], accelerations[:, columns] = np.c_[spin, velocity], np.c_[felt, spin_up, acceleration]
    needed, axes = np.empty_like(velocities), np.empty((len(up), model.nv, 6))
    places, turns, centres = (np.empty((len(up), *shape)) for shape in ((len(bodies), 3), (len(bodies), 9), (1, 3)))
    for row in range(len(up)):
        data.qpos[qpos], data.qvel, data.qacc = position[row], velocities[row], accelerations[row]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, needed[row])
        axes[row], places[row], turns[row] = data.cdof, data.xpos[bodies], data.xmat[bodies]
        centres[row] = data.subtree_com[model.body_rootid[bodies[0]]]

    # A round foot touches under its centre.
    points = np.array([foot.point for foot in robot.feet])
    soles = places + np.einsum("tfij,fj->tfi", turns.reshape(len(up), -1, 3, 3), points)
    soles -= up[:, None] * np.array([foot.radius for foot in robot.feet])[:, None]
    legs, odometry = np.zeros((len(bodies), len(dofs)), bool), np.empty_like(soles)
    transfer = np.zeros((len(up), 6, len(dofs)))
    turning, shifting = axes[:, columns, :3], axes[:, columns, 3:]
    for foot, body in enumerate(bodies):
        chain = np.empty((3, model.nv))
        mujoco.mj_jacBody(model, data, None, chain, body)
        legs[foot] = leg = chain[:, dofs].any(0)
        jacobian = shifting + np.cross(turning, soles[:, foot, None] - centres)  # (T, 6 + J, 3)
        own = np.r_[np.ones(6, bool), leg]
        odometry[:, foot] = -np.einsum("tdi,td->ti", jacobian[:, own], velocities[:, columns[own]])
        if leg.sum() > 3:
            jacobian = np.concatenate([jacobian, SOLE * turning], axis=2)
        transfer[:, :, leg] += jacobian[:, :6] @ np.linalg.pinv(jacobian[:, 6:][:, leg], rcond=1e-3)
    return needed[:, columns], transfer, np.einsum("tfi,ti->tf", soles, up), odometry, legs
