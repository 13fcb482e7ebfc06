"""What the tasks need to know of a robot's shape, measured on its model at the home pose."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home


@dataclass
class Anatomy:
    twins: list[int] | None  # for each foot, the one that it mirrors, half a cycle away
    sides: list[float]  # m, of each foot to the left of the base
    splay: list[float]  # 0 for a leg joint that swings fore and aft, up to 1 for any other
    ends: list[tuple[int, int]]  # of each leg, its last joint and the one above

    @classmethod
    def of(cls, robot: Robot) -> "Anatomy":
        model, data = at_home(robot)
        legs = [_chain(model, foot.body) for foot in robot.feet]
        sides = [
            float((data.body(f.body).xpos + data.body(f.body).xmat.reshape(3, 3) @ f.point)[1]) for f in robot.feet
        ]
        splay = [1 - data.joint(name).xaxis[1] ** 2 * any(name in leg for leg in legs) for name in robot.names]
        depth = {name: model.joint(name).id for name in robot.names}
        chains = [[robot.names.index(name) for name in sorted(leg, key=depth.__getitem__)] for leg in legs]
        ends = [(chain[-1], chain[-2]) for chain in chains if len(chain) > 1]
        return cls(_twins(robot, legs), sides, np.round(splay, 3).tolist(), ends)


def _chain(model: mujoco.MjModel, name: str) -> set[str]:
    """The hinges between the base and a body."""
    joints, body = set(), model.body(name)
    while body.parentid[0]:
        joints |= {model.joint(body.jntadr[0] + index).name for index in range(body.jntnum[0])}
        body = model.body(body.parentid[0])
    return joints


def _twins(robot: Robot, legs: list[set[str]]) -> list[int] | None:
    if not robot.symmetric:
        return None
    joints = robot.joints
    if any(abs(joint.home - joint.mirror_sign * joints[str(joint.mirror)].home) > 0.02 for joint in joints.values()):
        return None
    mirrored = [{joints[name].mirror for name in leg if name in joints} for leg in legs]
    if not all(leg in legs for leg in mirrored):
        return None
    twins = [legs.index(leg) for leg in mirrored]  # type: ignore[arg-type]
    phases = [foot.phase for foot in robot.feet]
    return twins if all(math.isclose(abs(phases[a] - phases[b]), 0.5) for a, b in enumerate(twins)) else None
