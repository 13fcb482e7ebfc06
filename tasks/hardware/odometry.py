"""Where the base is and how fast it moves, which a robot under low-level control does not say."""

from collections import deque

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.model import GRAVITY, robot_spec
from sinew.tasks.robots.plant import roll_pitch_yaw

LIGHTEST = 0.1  # share of the robot's weight that a foot must carry to count as planted
TRUST = 0.03  # s in which the estimate follows the planted feet; anything faster comes from the accelerometer
SLIPPING = 0.07  # m/s of disagreement at which a foot counts for half
BIAS_TIME = 1.0  # s in which the accelerometer's bias is learned
DRIFT_FLOOR, DRIFT_GROWTH = 0.15, 7.0  # m and s/m, fitted to the errors of the simulated shoes
BASELINE = 0.03  # s over which a tracker's positions are differenced


class Legs:
    """Leg odometry in the IMU's world frame. Loads come from the motors' torques: shoes cover the foot sensors."""

    def __init__(self, robot: Robot) -> None:
        self.feet = robot.feet
        self.model = robot_spec(robot).compile()
        self.data = mujoco.MjData(self.model)
        self.qpos_ids = [self.model.joint(name).qposadr[0] for name in robot.names]
        self.dof_ids = [self.model.joint(name).dofadr[0] for name in robot.names]
        self.base = self.model.body(robot.base).id
        self.bodies = [self.model.body(foot.body).id for foot in robot.feet]
        self.points = np.array([foot.point for foot in robot.feet])
        self.soles = np.array([(0, 0, -foot.radius) for foot in robot.feet])
        self.weight = -GRAVITY[2] * self.model.body_mass.sum()
        self.jacobians = np.zeros((len(self.bodies), 3, self.model.nv))
        self.carried = 0.0  # share of the robot's weight that is on its feet
        self.centre()

    def centre(self) -> None:
        self.position = np.zeros(3)  # its z is the height above the lowest foot
        self.velocity = np.zeros(3)
        self.bias = np.zeros(3)  # of the accelerometer
        self.slid = 0.0  # m^2/s, the integral of the planted feet's squared disagreement

    @property
    def drift(self) -> float:
        """An estimate of the position's error, in m."""
        return DRIFT_FLOOR + DRIFT_GROWTH * self.slid

    def update(self, reading: Reading, torque: np.ndarray, acceleration: np.ndarray, dt: float) -> None:
        model, data = self.model, self.data
        data.qpos[:3], data.qpos[3:7], data.qpos[self.qpos_ids] = 0, reading.quat, reading.joint_pos
        data.qvel[3:6], data.qvel[self.dof_ids] = reading.gyro, reading.joint_vel
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        axes = data.xmat[self.bodies].reshape(-1, 3, 3)
        # A round foot rolls: it is the point under its centre that stands still.
        points = data.xpos[self.bodies] + (axes @ self.points[..., None])[..., 0] + self.soles
        for jacobian, point, body in zip(self.jacobians, points, self.bodies, strict=True):
            mujoco.mj_jac(model, data, jacobian, None, point, body)
        legs = self.jacobians[..., self.dof_ids]
        forces = np.linalg.solve(legs @ legs.swapaxes(1, 2) + 1e-6 * np.eye(3), -(legs @ torque)[..., None])
        self.carried = forces[:, 2, 0].sum() / self.weight
        loads = np.maximum(forces[:, 2, 0] / self.weight - LIGHTEST, 0)

        rotation = data.xmat[self.base].reshape(3, 3)
        self.velocity += (rotation @ (acceleration - self.bias) + GRAVITY) * dt
        errors = -(self.jacobians @ data.qvel) - self.velocity
        squares = (errors * errors).sum(1)
        # A foot that disagrees with the accelerometer is landing or slipping.
        weights = loads / (1 + squares / SLIPPING**2)
        correction = weights @ errors * min(dt / TRUST, 1 / max(weights.sum(), 1))
        self.velocity += correction
        self.bias -= correction @ rotation / BIAS_TIME
        self.position[:2] += self.velocity[:2] * dt
        self.position[2] = -points[:, 2].min()
        self.slid += weights @ np.hypot(errors[:, 0], errors[:, 1]) ** 2 * dt


class Tracker:
    """Poses from motion capture, in its own world frame, whose z must point up."""

    def __init__(self) -> None:
        self.poses: deque[tuple[float, np.ndarray]] = deque()
        self.position, self.velocity, self.origin = np.zeros((3, 3))
        self.yaw = 0.0

    def centre(self) -> None:
        self.origin, self.position = self.poses[-1][1], np.zeros(3)

    def update(self, stamp: float, point: np.ndarray, quat: np.ndarray) -> None:
        self.poses.append((stamp, point))
        while len(self.poses) > 2 and not 0 <= stamp - self.poses[1][0] < BASELINE:
            self.poses.popleft()
        then, before = self.poses[0]
        if stamp > then:
            self.velocity = (point - before) / (stamp - then)
        self.position, self.yaw = point - self.origin, roll_pitch_yaw(quat)[2]
