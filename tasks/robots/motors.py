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
    rows = []
    for joint, motor in zip(joints, robot.joints.values(), strict=True):
        corner = motor.speed / 2 if motor.corner is None else motor.corner
        rows.append((joint, model.jnt_dofadr[joint], motor.effort, corner, motor.speed))
    return np.array(rows, MOTOR)


_available = njit(cache=True)(available)


@njit(nogil=True, cache=True)
def step_within_limits(model, data, motors, qvel, limits, count):  # type: ignore[no-untyped-def]
    """`mj_step`, `count` times. `model` and `data` are addresses; `limits` is the model's `jnt_actfrcrange`."""
    for _ in range(count):
        for motor in motors:
            limits[motor.joint, 0] = -_available(-qvel[motor.dof], motor.effort, motor.corner, motor.speed)
            limits[motor.joint, 1] = _available(qvel[motor.dof], motor.effort, motor.corner, motor.speed)
        mj_step(model, data)
