"""What torque a motor has at its speed. Every simulation here sets its joints' limits by this before each step."""

from pathlib import Path

import llvmlite.binding
import mujoco
import numpy as np
from numba import njit, types

from sinew.conf.robot import Robot

llvmlite.binding.load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("libmujoco.*"))))
mj_step = types.ExternalFunction("mj_step", types.void(types.intp, types.intp))

# A motor, and where a compiled model keeps its torque limit and its velocity.
MOTOR = np.dtype([("joint", "i4"), ("dof", "i4"), ("effort", "f4"), ("corner", "f4"), ("speed", "f4")])


def available(velocity: float, effort: float, corner: float, speed: float) -> float:
    """The most torque forward: all of `effort` up to `corner`, falling in a line to none at `speed`."""
    return effort * min(max((speed - velocity) / max(speed - corner, 1e-6), 0.0), 1.0)


def motor_table(robot: Robot, model: mujoco.MjModel, actuators: np.ndarray | None = None) -> np.ndarray:
    """A `MOTOR` for each of the robot's joints. They are driven by `actuators`, or by the model's first ones."""
    joints = model.actuator_trnid[np.arange(len(robot.joints)) if actuators is None else actuators, 0]
    curves = zip(joints, _curves(robot), strict=True)
    return np.array([(joint, model.jnt_dofadr[joint], *curve) for joint, curve in curves], MOTOR)


def torque_limits(robot: Robot, velocity: np.ndarray) -> np.ndarray:
    """The least and the most torque at these velocities (..., J), shape (2, ..., J)."""
    forward, curves = np.vectorize(available), np.transpose(_curves(robot))
    return np.array([-forward(-velocity, *curves), forward(velocity, *curves)])


def _curves(robot: Robot) -> list[tuple[float, float, float]]:
    motors = robot.joints.values()
    return [(one.effort, one.speed / 2 if one.corner is None else one.corner, one.speed) for one in motors]


_available = njit(cache=True)(available)


@njit(nogil=True, cache=True)
def step_within_limits(model, data, motors, qvel, limits, count):  # type: ignore[no-untyped-def]
    """`mj_step`, `count` times. `model` and `data` are addresses; `limits` is the model's `jnt_actfrcrange`."""
    for _ in range(count):
        for motor in motors:
            limits[motor.joint, 0] = -_available(-qvel[motor.dof], motor.effort, motor.corner, motor.speed)
            limits[motor.joint, 1] = _available(qvel[motor.dof], motor.effort, motor.corner, motor.speed)
        mj_step(model, data)
