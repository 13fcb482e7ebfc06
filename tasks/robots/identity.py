"""Whether two models are of one robot. A name is only a label, so this goes by where the joints are."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import robot_spec

NEAR = 0.01  # m
PARALLEL = 0.99  # the cosine between two joints' axes


def difference(robot: Robot, joints: Sequence[str], other: Robot, others: Sequence[str]) -> str | None:
    """How `joints` of `robot` differ from `others` of `other`, taken in pairs, when both have the same angles."""
    angles = [other.joints[name].home for name in others]
    (points, axes), (other_points, other_axes) = _skeleton(robot, joints, angles), _skeleton(other, others, angles)
    apart = np.linalg.norm(points - other_points, axis=1)
    if apart.max() > NEAR:
        return f"{joints[apart.argmax()]} is {100 * apart.max():.1f} cm from where {others[apart.argmax()]} is"
    aligned = (axes * other_axes).sum(1)
    if aligned.min() < PARALLEL:
        return f"{joints[aligned.argmin()]} turns about another axis than {others[aligned.argmin()]}"
    return None


def _skeleton(robot: Robot, joints: Sequence[str], angles: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each joint's place, from the middle of them all, and its axis."""
    model = robot_spec(robot).compile()
    data = mujoco.MjData(model)
    data.qpos[3:7] = 1, 0, 0, 0
    for name, angle in zip(joints, angles, strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)
    ids = [model.joint(name).id for name in joints]
    return data.xanchor[ids] - data.xanchor[ids].mean(0), data.xaxis[ids]
