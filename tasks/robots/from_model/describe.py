"""Fills in a robot's YAML from its skeleton."""

from typing import NamedTuple

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Foot, Joint, Robot
from sinew.tasks.robots.from_model.skeleton import Link, Skeleton, foot_geom
from sinew.tasks.robots.from_model.stance import Stance


class Scale(NamedTuple):
    """A group's gains and torque, per N m of load: the weight on one leg in mid-stride, times the standing height."""

    kp: float
    effort: float
    lag: float  # s, kd / kp for a robot 1 m tall


# Close to the ratios of the Go2 and the X02, on which the presets were tuned.
BIPED = {"hip": Scale(0.38, 0.2, 0.022), "knee": Scale(0.38, 0.25, 0.022), "ankle": Scale(0.11, 0.11, 0.036)}
MANY_LEGS = {"hip": Scale(0.9, 1.1, 0.09), "knee": Scale(1.8, 2.0, 0.09), "ankle": Scale(0.3, 0.5, 0.09)}
DAMPING_RATIO = 0.1  # at least, with the limb in the air
SATURATION = 0.25  # rad; the motor's limit is reached no sooner than at this error
ARMATURE = 0.01 / 15  # kg m² for each kg of robot


def describe(skeleton: Skeleton, name: str, mjcf: str, notes: list[str]) -> Robot:
    """Also gives the skeleton the armature and stops that it lacks, and keeps its shapes off the ground."""
    stance = Stance(skeleton)
    home, mirror = stance.home(notes), stance.mirror()
    if mirror:
        home = (home + mirror[1] * home[mirror[0]]) / 2
    home = home.round(3) + 0.0
    height = stance.height(home)
    if not 0.03 < height < 5:
        raise UserError(f"it would stand {height:.3g} m tall. Its lengths must be in metres.")
    joints = _joints(stance, home, height, notes)
    if mirror:
        for joint, twin, sign in zip(joints, *mirror, strict=True):
            joint.mirror, joint.mirror_sign = skeleton.hinges[twin].name, int(sign)
            for key in ("kp", "kd"):
                setattr(joint, key, max(getattr(joint, key), getattr(joints[twin], key)))
    notes.append(
        "mirror: left and right swap, checked on the feet in random poses"
        if mirror
        else "mirror: none, since left and right do not match. Training will take longer"
    )
    _complete(skeleton, home, notes)
    _clear_ground(stance, home, height)
    return Robot(
        name=name,
        mjcf=mjcf,
        base=skeleton.links[0].name,
        height=round(height, 4),
        period=0.02,
        joints={hinge.name: joint for hinge, joint in zip(skeleton.hinges, joints, strict=True)},
        feet=_feet(stance, home, notes),
    )


def _joints(stance: Stance, home: np.ndarray, height: float, notes: list[str]) -> list[Joint]:
    skeleton = stance.skeleton
    scales = BIPED if len(skeleton.legs) == 2 else MANY_LEGS
    load = 9.81 * skeleton.mass / (len(skeleton.legs) / 2) * height
    torques = stance.torques(home)
    inertias = stance.model.dof_M0[6:]
    joints = []
    for link, angle, torque, inertia in zip(skeleton.links[1:], home, torques, inertias, strict=True):
        hinge, (part, group) = link.hinge, _role(stance, link)
        scale = scales[part]
        effort = hinge.effort or _rounded(max(scale.effort * load, 2.5 * torque))
        if effort < torque:
            raise UserError(
                f"'{hinge.name}' needs {torque:.3g} N m to hold up its {skeleton.mass:.3g} kg, and is limited to "
                f"{effort:.3g}. Correct the limit or the masses, or remove the limit to have it guessed."
            )
        kp = min(scale.kp * load, effort / SATURATION)
        kd = max(scale.lag * np.sqrt(height) * kp, 2 * DAMPING_RATIO * np.sqrt(kp * inertia))
        kd = max(kd - hinge.damping, kd / 4)  # the model's own damping does part of the job
        joints.append(Joint(group, float(angle), _rounded(kp), _rounded(kd), effort, hinge.speed or Joint.speed))
    gains = {joint.group: f"{joint.group} {joint.kp:g}/{joint.kd:g}" for joint in reversed(joints)}
    notes.append(f"kp/kd: {', '.join(reversed(gains.values()))}, from its weight, height and inertia")
    return joints


def _role(stance: Stance, link: Link) -> tuple[str, str]:
    """The part whose gains a link's hinge takes, and the group that it is reported under."""
    for leg, knee in zip(stance.skeleton.legs, stance.knees, strict=True):
        if link in leg:
            part = ("hip", "knee", "ankle")[np.sign(leg.index(link) - leg.index(knee)) + 1]
            three_links = len(leg) == 3 and knee is leg[2] and len(stance.knees) > 2
            return part, ("hip", "thigh", "calf")[leg.index(link)] if three_links else part
    return ("hip", "waist") if _carried(stance.skeleton, link) > 0.2 * stance.skeleton.mass else ("ankle", "arm")


def _carried(skeleton: Skeleton, link: Link) -> float:
    return link.mass + sum(_carried(skeleton, child) for child in skeleton.links if child.parent is link)


def _complete(skeleton: Skeleton, home: np.ndarray, notes: list[str]) -> None:
    hinges, armature = skeleton.hinges, _rounded(ARMATURE * skeleton.mass)
    lacking = {
        "effort: guessed from its weight": sum(hinge.effort is None for hinge in hinges),
        f"speed: {Joint.speed:g} rad/s": sum(hinge.speed is None for hinge in hinges),
        f"armature: {armature:g} kg m^2": sum(not hinge.armature for hinge in hinges),
        "range: a quarter turn each way from home": sum(np.isinf(hinge.range).any() for hinge in hinges),
    }
    notes += [f"{guess}, for the {count} joints that give none" for guess, count in lacking.items() if count]
    for hinge, angle in zip(hinges, home, strict=True):
        hinge.armature = hinge.armature or armature
        if np.isinf(hinge.range).any():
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


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
