"""One robot in plain MuJoCo, standing in for the real one. No policy trains on it."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.driven import DrivenRobot, Reading
from sinew.tasks.robots.model import Edit, add_floor, imu_frame, robot_spec
from sinew.tasks.robots.motors import motor_table, step_within_limits

FALLEN_TILT = 1.0  # rad
NEAR_TOP_SPEED = 0.9
STEP = 0.002  # s
FRICTION = 0.8  # of the feet
DAMPING = 0.05  # N m s / rad, added to each joint's


class Plant(DrivenRobot):
    """A rigid robot on a floor. Its step size, friction and joint damping are not those of the training model."""

    def __init__(
        self,
        robot: Robot,
        edits: Sequence[Edit] = (),
        *,
        fixed_base: bool = False,
        dt: float = STEP,
        friction: float = FRICTION,
        damping: float = DAMPING,
    ) -> None:
        """`friction` is the feet's, and `damping` (N m s / rad) adds to each joint's. `edits` come after both."""
        self.robot = robot
        self.fixed_base = fixed_base
        spec = robot_spec(robot, fixed_base=fixed_base)
        spec.option.timestep = dt
        if fixed_base:
            spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        add_floor(spec)
        for edit in (feet_friction(robot, friction), *edits):
            edit(spec)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.base = self.model.body(robot.base).id
        self.geom_bodies = self.model.geom_bodyid.tolist()
        self.qpos_ids = np.array([self.model.joint(name).qposadr[0] for name in robot.names])
        self.dof_ids = np.array([self.model.joint(name).dofadr[0] for name in robot.names])
        self.model.dof_damping[self.dof_ids] += damping
        self.motors = motor_table(robot, self.model)
        self.reset()

    def reset(self, position: Sequence[float] = (0, 0, 0), yaw: float = 0.0, pose: np.ndarray | None = None) -> None:
        """Stand at rest, level, on ground whose surface passes through `position`."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self.qpos_ids] = self.robot.column("home") if pose is None else pose
        if not self.fixed_base:
            self.data.qpos[3:7] = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
            self.data.qpos[:3] = position[0], position[1], position[2] + self._standing_height()
        mujoco.mj_forward(self.model, self.data)
        self._hold_still()

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None:
        count = len(self.dof_ids)
        self.model.actuator_gainprm[:count, 0] = kp
        self.model.actuator_biasprm[:count, 1] = np.negative(kp)
        self.model.actuator_biasprm[:count, 2] = np.negative(kd)

    def step(self, target: np.ndarray, seconds: float) -> None:
        """Hold the PD loop's `target` for a whole number of physics steps."""
        self.data.ctrl[: len(target)] = target
        model, data, count = self.model, self.data, max(1, round(seconds / self.model.opt.timestep))
        step_within_limits(model._address, data._address, self.motors, data.qvel, model.jnt_actfrcrange, count)

    def at_limits(self, torque: np.ndarray, limits: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """Whether any motor gives all the torque that it has, and whether any is near its top speed, shape (..., 2).

        It takes `qfrc_actuator`, `jnt_actfrcrange` and `qvel`, of one moment or of many.
        """
        joints, dofs = self.motors["joint"], self.motors["dof"]
        saturated = (limits[..., joints, :] == torque[..., dofs, None]).any((-1, -2))
        return np.stack([saturated, (abs(velocity[..., dofs]) > NEAR_TOP_SPEED * self.motors["speed"]).any(-1)], -1)

    def read(self) -> Reading:
        qpos, qvel = self.data.qpos, self.data.qvel
        quat, gyro = (self.data.xquat[self.base], np.zeros(3)) if self.fixed_base else (qpos[3:7], qvel[3:6])
        return Reading(qpos[self.qpos_ids], qvel[self.dof_ids], quat.copy(), gyro.copy())

    def accelerometer(self) -> np.ndarray:
        """In m/s^2 in the IMU's frame, as of the last physics step."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        twist = np.empty(6)
        mujoco.mj_objectAcceleration(self.model, self.data, *imu_frame(self.model, self.robot), twist, True)
        return twist[3:]

    @property
    def position(self) -> np.ndarray:
        return self.data.qpos[:3].copy()

    @property
    def velocity(self) -> np.ndarray:
        """The base's linear velocity in its own frame, which no sensor gives."""
        return into_base(self.data.qpos[3:7], self.data.qvel[:3])

    @property
    def fallen(self) -> bool:
        """Toppled, or with its base on the ground."""
        contact, bodies = self.data.contact, self.geom_bodies
        return self.toppled or any(
            {bodies[one], bodies[other]} == {0, self.base} for one, other in contact.geom.tolist()
        )

    @property
    def toppled(self) -> bool:
        return not tilt(self.data.qpos[3:7]) < FALLEN_TILT

    def _hold_still(self) -> None:
        """Until the first target has made its way through its delay, each motor stays where it is."""
        model, data = self.model, self.data
        for index in np.flatnonzero(model.actuator_delay):
            count = model.actuator_history[index, 0]
            times = model.opt.timestep * np.arange(-count, 0)
            mujoco.mj_initCtrlHistory(model, data, index, times, np.full((count, 1), data.actuator_length[index]))

    def _standing_height(self) -> float:
        """The base height at which the lowest geom, a shoe's too, just clears the floor."""
        model, data = self.model, self.data
        data.qpos[2] = above = 3 * self.robot.height
        mujoco.mj_kinematics(model, data)
        solid = np.flatnonzero((model.body_rootid[model.geom_bodyid] == self.base) & (model.geom_contype > 0))
        floor = model.geom("floor").id
        gap = min(mujoco.mj_geomDistance(model, data, floor, geom, 2 * above, None) for geom in solid)
        return above - gap - data.geom_xpos[floor, 2] + 0.002


def feet_friction(robot: Robot, friction: float = FRICTION) -> Edit:
    """Give the feet this friction, whatever the ground's."""

    def edit(spec: mujoco.MjSpec) -> None:
        for name in (geom for foot in robot.feet for geom in foot.geoms):
            spec.geom(name).friction[0] = friction
            spec.geom(name).priority = 1

    return edit


def into_base(quat: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """A world-frame vector in the frame whose orientation is `quat` (w, x, y, z)."""
    result = np.empty(3)
    mujoco.mju_rotVecQuat(result, vector, quat * (1.0, -1.0, -1.0, -1.0))
    return result


def tilt(quat: np.ndarray) -> float:
    """Radians between the base's z and the vertical."""
    return 2 * math.atan2(math.hypot(quat[1], quat[2]), math.hypot(quat[0], quat[3]))


def roll_pitch_yaw(quat: np.ndarray) -> np.ndarray:
    w, x, y, z = quat
    return np.array(
        [
            np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
            np.arcsin(np.minimum(np.maximum(2 * (w * y - z * x), -1.0), 1.0)),
            np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
        ]
    )
