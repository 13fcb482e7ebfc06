"""Stands the finished robot up in simulation."""

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.robots.model import add_floor, add_motors
from sinew.tasks.robots.plant import roll_pitch_yaw, tilt

SECONDS, STEP = 2.0, 0.002  # s
SINKING, TILT, STILL = 0.15, 0.2, 0.1  # the most: a share of its height, rad, and m/s at the end
HAND_LAG = 0.05  # s, the damping of the hand that steadies a biped, over its stiffness


def check_stands(robot: Robot, spec: mujoco.MjSpec, holding: np.ndarray) -> str:
    """Raises unless it stands on its feet alone, and gives a note if it does. `holding` are the torques that takes.

    Without a policy no biped balances, so a hand keeps its trunk upright and in place. That hand bears no weight.
    """
    add_floor(spec)
    add_motors(robot, spec)
    spec.option.timestep = STEP
    model = spec.compile()
    data, base, is_biped = mujoco.MjData(model), model.body(robot.base).id, len(robot.feet) == 2
    data.qpos[7:] = robot.column("home")
    data.ctrl = data.qpos[7:] + holding / robot.column("kp")
    weight = 9.81 * model.body_subtreemass[base]
    for _ in range(round(SECONDS / STEP)):
        if is_biped:
            data.qfrc_applied[:2] = -2 * weight / robot.height * (data.qpos[:2] + HAND_LAG * data.qvel[:2])
            data.qfrc_applied[3:6] = -2 * weight * robot.height * roll_pitch_yaw(data.qpos[3:7])
            model.dof_damping[3:6] = 2 * weight * robot.height * HAND_LAG
        mujoco.mj_step(model, data)
    feet = {model.geom(geom).id for foot in robot.feet for geom in foot.geoms}
    touching = {model.body(model.geom_bodyid[geom]).name for geom in data.contact.geom.ravel() if geom not in feet}
    sunk = robot.height - data.qpos[2]
    faults = {
        "its physics blows up": data.time < SECONDS / 2 or data.warning.number.any(),
        f"it sinks by {100 * sunk:.0f} cm": not sunk < SINKING * robot.height,
        "it tips over": not tilt(data.qpos[3:7]) < TILT,
        f"it rests on {', '.join(sorted(touching - {'world'}))}": touching - {"world"},
        "it does not come to rest": not np.abs(data.qvel[:3]).max() < STILL,
    }
    if fault := next((text for text, found in faults.items() if found), None):
        raise UserError(
            f"it does not stand in simulation: {fault}. Check its masses, limits and keyframe, or name feet=."
        )
    return f"checked: it stands for {SECONDS:g} s in simulation{', steadied as a biped must be' * is_biped}"
