"""On average, the motors of a hanging robot hold up its legs and nothing else. That shows what a fit would hide."""

from dataclasses import dataclass
from typing import Self

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.robots.model import joint_ranges
from sinew.tasks.rs.log import JointLog

ROW = 0.01  # s between the rows that are used
MOST_ROWS = 3000
SHORTEST = 2.0  # s; in less, how the log starts and ends outweighs the average
AT_STOP = 0.02  # rad from the end of a joint's range, where the stop takes some of the torque
MOVING = 0.01  # rad, standard deviation; a joint that moves less may be held by friction alone
CARRIED = 0.35  # share of the robot's weight on its feet, above which it stood on them
GAIN_ERROR = 1.75  # factor on the torque that no error in the links' masses explains
UPSIDE_DOWN = -0.9  # agreement of the torques with gravity


@dataclass
class Statics:
    """Means over a log, for each joint that stayed clear of its stops."""

    labels: np.ndarray
    held: np.ndarray  # N m, by the PD loops
    needed: np.ndarray  # N m, by the model's links
    moving: np.ndarray
    lever: np.ndarray  # N m for the robot's whole weight on each foot, (joints, feet)

    @classmethod
    def of(cls, log: JointLog, robot: Robot, model: mujoco.MjModel) -> Self:
        """`model` has a fixed base, and gravity as the base was held."""
        stride = max(1, int(ROW / log.dt))
        position, target = (values[::stride][:MOST_ROWS] for values in (log.position, log.target))
        velocity = np.gradient(position, log.dt * stride, axis=0)
        acceleration = np.gradient(velocity, log.dt * stride, axis=0)
        effort = np.array(robot.column("effort"))
        held = (log.kp * (target - position) - log.kd * velocity).clip(-effort, effort).mean(0)

        joints = [model.joint(name) for name in robot.names]
        qpos, dofs = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints]).T
        data, torques = mujoco.MjData(model), np.empty((len(position), model.nv))
        for row, torque in enumerate(torques):
            data.qpos[qpos], data.qvel[dofs], data.qacc[dofs] = position[row], velocity[row], acceleration[row]
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            mujoco.mj_rne(model, data, 1, torque)

        data.qpos[qpos] = position.mean(0)
        mujoco.mj_fwdPosition(model, data)
        lever, jacobian = [], np.empty((3, model.nv))
        for foot in robot.feet:
            body = data.body(foot.body)
            mujoco.mj_jac(model, data, jacobian, None, body.xpos + body.xmat.reshape(3, 3) @ foot.point, body.id)
            lever.append(model.body_mass.sum() * model.opt.gravity @ jacobian[:, dofs])

        low, high = joint_ranges(model, robot.names)
        free = ((position < low + AT_STOP) | (position > high - AT_STOP)).mean(0) < 0.02
        columns = np.array(robot.labels), held, torques.mean(0)[dofs], position.std(0) > MOVING, np.transpose(lever)
        return cls(*(column[free] for column in columns))

    @property
    def agreement(self) -> float:
        """The cosine between the two torques: 1 for a sound log, whatever its gains, and -1 upside down."""
        return float(self.held @ self.needed / (np.linalg.norm(self.held) * np.linalg.norm(self.needed) + 1e-12))

    @property
    def disagreement(self) -> float:
        """The sine, which is near 0 for a sound log either way up."""
        return float(np.sqrt(max(0.0, 1 - self.agreement**2)))

    @property
    def miss(self) -> float:
        """N m."""
        return float(np.linalg.norm(self.held - self.needed))

    def check_hanging(self) -> None:
        extra = self.held - self.needed
        shares = np.linalg.lstsq(self.lever, extra)[0]
        explained = np.linalg.norm(extra - self.lever @ shares) < 0.7 * np.linalg.norm(extra)
        if explained and shares.sum() > CARRIED and self.agreement > UPSIDE_DOWN:
            raise UserError(
                f"the feet were on the ground: the joints' torques carry {shares.sum():.0%} of the robot's weight. "
                "A log of walking needs the IMU too, as imu/quat_w, imu/gyro_x, imu/accel_x and the rest. Without it, "
                "record the robot hanging, with its legs free."
            )

    def check(self) -> None:
        self.check_hanging()
        if len(self.held) < 2 or not self.needed.any() or self.agreement <= UPSIDE_DOWN:
            return  # train-rs itself says which tilt= a robot on its back needs
        large = np.minimum(abs(self.held), abs(self.needed)) > abs(self.needed).max() / 2
        if (opposed := large & self.moving & (self.held * self.needed < 0)).any():
            raise UserError(
                f"{', '.join(self.labels[opposed])} push the way that gravity pulls. Left and right are swapped, a "
                "sign is wrong, or the base was not level. Check the joints' names, joint_order= and tilt=."
            )
        scale = self.held @ self.needed / (self.needed @ self.needed)
        doubt = 2 * np.std(self.held - scale * self.needed, ddof=1) / np.linalg.norm(self.needed)
        if scale - doubt > GAIN_ERROR or abs(scale) + doubt < 1 / GAIN_ERROR:
            raise UserError(
                f"with these gains the joints hold {scale:.2g} times the weight of the legs. Its kp is not the one "
                "that the robot used, or the masses in the robot's MJCF are wrong. Give the true gains with kp=."
            )
