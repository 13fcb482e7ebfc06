"""Fills in a robot's YAML from its skeleton."""

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Foot, Robot
from sinew.tasks.robots.from_model.check import check_stands
from sinew.tasks.robots.from_model.gains import Gains, rounded
from sinew.tasks.robots.from_model.mirror import find_mirror
from sinew.tasks.robots.from_model.skeleton import Skeleton, foot_geom
from sinew.tasks.robots.from_model.stance import Stance

ARMATURE = 0.01 / 15  # kg m² for each kg of robot


def describe(skeleton: Skeleton, name: str, mjcf: str, notes: list[str]) -> Robot:
    """Also gives the skeleton the armature and stops that it lacks, and keeps its shapes off the ground."""
    stance = Stance(skeleton)
    home, mirror = stance.home(notes), find_mirror(stance, notes)
    if mirror:
        home = (home + mirror.signs * home[mirror.twins]) / 2
    home = home.round(3) + 0.0
    height = stance.height(home)
    if not 0.03 < height < 5:
        raise UserError(f"it would stand {height:.3g} m tall. Its lengths must be in metres.")
    gains = Gains(skeleton, height)
    joints, held = gains.driven(stance, home), gains.held()
    notes += gains.notes()
    if mirror:
        for joint, twin, sign in zip(joints, *mirror, strict=True):
            joint.mirror, joint.mirror_sign = skeleton.hinges[twin].name, int(sign)
            for key in ("kp", "kd"):
                setattr(joint, key, max(getattr(joint, key), getattr(joints[twin], key)))
    _complete(skeleton, home, notes)
    _clear_ground(stance, home, height)
    robot = Robot(
        name=name,
        mjcf=mjcf,
        base=skeleton.links[0].name,
        height=round(height, 4),
        period=0.02,
        joints={hinge.name: joint for hinge, joint in zip(skeleton.hinges, joints, strict=True)},
        feet=_feet(stance, home, notes),
        held=held,
    )
    notes.append(check_stands(robot, skeleton.spec(height), stance.holding(home)))
    return robot


def _complete(skeleton: Skeleton, home: np.ndarray, notes: list[str]) -> None:
    hinges, armature = skeleton.hinges, rounded(ARMATURE * skeleton.mass)
    is_free = [np.ptp(hinge.range) > 2.1 * np.pi for hinge in hinges]  # stops over a turn apart are placeholders
    lacking = {
        f"armature: {armature:g} kg m^2": sum(not hinge.armature for hinge in hinges),
        "range: a quarter turn each way from home": sum(is_free),
    }
    notes += [f"{guess}, for the {count} joints that give none" for guess, count in lacking.items() if count]
    for hinge, angle, free in zip(hinges, home, is_free, strict=True):
        hinge.armature = hinge.armature or armature
        if free:
            hinge.range = angle + np.array([-np.pi, np.pi]) / 2


def _clear_ground(stance: Stance, home: np.ndarray, height: float) -> None:
    """Only feet may bear weight, so a shape that all but touches the ground at home stops colliding."""
    stance.feet(home)
    for link in stance.skeleton.links[1:]:
        body = stance.data.body(link.name)
        down = -body.xmat[6:]
        for shape in link.shapes:
            shape.mesh = None  # it is the box that collides
        limit = 0.95 * height + body.xpos[2] + link.origin @ down
        link.clear = [shape for shape in link.shapes if shape.reach(down) > limit]
        link.shapes = [shape for shape in link.shapes if shape.reach(down) <= limit]


def _feet(stance: Stance, home: np.ndarray, notes: list[str]) -> list[Foot]:
    """Neighbours along a side, and across the body, are half a cycle apart: a walk, a trot or a tripod gait."""
    positions = stance.feet(home)
    right = positions[:, 1] < positions[:, 1].mean()
    feet = []
    for leg, geom, radius, (x, _, _), side in zip(
        stance.skeleton.legs, stance.geoms, stance.radii, positions, right, strict=True
    ):
        ahead = int(np.sum((right == side) & (positions[:, 0] > x)))
        point = (stance.model.geom_pos[geom].round(5) + 0.0).tolist()
        phase = (ahead + int(side)) % 2 / 2
        feet.append(Foot(leg[-1].name, [foot_geom(leg[-1])], point, round(float(radius), 5), phase))
    notes.append(f"gait: {' with '.join(foot.body for foot in feet if not foot.phase)}, then the rest")
    return feet
