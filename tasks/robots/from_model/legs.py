"""Finds a model's base, its legs, and which way is up and forward."""

import re
from dataclasses import dataclass

import mujoco
import numpy as np

from sinew.conf.errors import UserError, nearest
from sinew.conf.new_robot import NewRobot
from sinew.tasks.robots.from_model.shapes import geom_shape
from sinew.tasks.robots.model import joint_ranges

HINGE = mujoco.mjtJoint.mjJNT_HINGE
AXES = {f"{sign}{name}": int(f"{sign}1") * np.eye(3)[i] for i, name in reversed([*enumerate("xyz")]) for sign in "+-"}
LEFT = re.compile(r"left|(?<![a-z])(l|[frh]l|l[fhl])(?![a-z])")


class Tree:
    """The robot among a model's bodies: the tree with the most hinges, seen from its base."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        roots = model.body_rootid[model.jnt_bodyid]
        if HINGE not in model.jnt_type:
            raise UserError("it has no hinge joints.")
        root = np.bincount(roots[model.jnt_type == HINGE]).argmax()
        self.bodies = [int(body) for body in np.flatnonzero(model.body_rootid == root)]
        # The root's own joints, and a free joint under a dummy root, only say how the base moves.
        inner = (roots == root) & (model.jnt_bodyid != root) & (model.jnt_type != mujoco.mjtJoint.mjJNT_FREE)
        self.joints = [int(joint) for joint in np.flatnonzero(inner)]
        self.chains: dict[int, list[int]] = {0: []}  # the joints between the base and each body
        for body in self.bodies:
            own = [joint for joint in self.joints if model.jnt_bodyid[joint] == body]
            self.chains[body] = self.chains[model.body_parentid[body]] + own
        # Of the bodies that are fixed to the root, the last that every joint hangs on: not a sensor, nor a dummy.
        above = [_ancestors(model, model.jnt_bodyid[joint]) for joint in self.joints]
        self.base = max(body for body in self.bodies if not self.chains[body] and all(body in each for each in above))
        self.axes = np.eye(3)  # forward, left and up in the base body's frame, in the rows

    def pose(self, angles: dict[int, float]) -> mujoco.MjData:
        """Every frame, with the base level at the origin and these hinges at these angles."""
        model, data = self.model, self.data
        data.qpos = model.qpos0
        data.qpos[model.jnt_qposadr[list(angles)]] = list(angles.values())
        mujoco.mj_kinematics(model, data)
        origin, turn = data.xpos[self.base].copy(), self.axes @ data.xmat[self.base].reshape(3, 3).T
        for points in (data.xpos, data.xipos, data.xanchor, data.geom_xpos, data.site_xpos):
            points[:] = (points - origin) @ turn.T
        for frames in (data.ximat, data.geom_xmat):
            frames[:] = (turn @ frames.reshape(-1, 3, 3)).reshape(-1, 9)
        data.xaxis[:] = data.xaxis @ turn.T
        return data

    def rest(self) -> dict[int, float]:
        """Each hinge at zero, or as near as its range allows."""
        return {joint: float(np.clip(0, *self.range(joint))) for joint in self.hinges()}

    def keyframes(self) -> dict[str, dict[int, float]]:
        """The hinges' angles in each keyframe, those named for standing first."""
        keys = sorted(map(self.model.key, range(self.model.nkey)), key=lambda k: not re.search("home|stand", k.name))
        return {
            key.name or str(key.id): {j: float(key.qpos[self.model.jnt_qposadr[j]]) for j in self.hinges()}
            for key in keys
        }

    def hinges(self) -> list[int]:
        return [joint for joint in self.joints if self.model.jnt_type[joint] == HINGE]

    def range(self, joint: int) -> np.ndarray:
        return joint_ranges(self.model, [joint])[:, 0]

    def joint_name(self, joint: int) -> str:
        return self.model.joint(joint).name or f"joint{joint}"


@dataclass
class Limb:
    joints: list[int]  # from the base outward
    hip: np.ndarray  # where it starts
    tip: np.ndarray  # and ends
    length: float  # m, along its links
    stem: int  # the last of its joints that is at least a third of that length from its tip


def find_legs(tree: Tree, settings: NewRobot, notes: list[str]) -> list[list[int]]:
    """Each leg's joints, from the base outward. Turns `tree.axes` so that the robot is upright and faces along x."""
    poses = [_limbs(tree, angles, settings.feet) for angles in (tree.rest(), *tree.keyframes().values())]
    if len(poses[0]) < 2:
        raise UserError(f"a walking robot needs two legs of two or more hinges each, and it has {len(poses[0])}.")
    stances = {up: max((_stance(limbs, AXES[up], bool(settings.feet)) for limbs in poses), key=_rank) for up in AXES}
    up = max(stances, key=lambda name: _rank(stances[name], handicap=0.6 * (name != "+z")))
    legs = [limb.joints for limb in stances[up][0]]
    if len(legs) < 2:
        raise UserError("no two of its limbs reach the same floor. Name its feet, as in feet=[left_foot,right_foot].")
    _refuse_other_joints(tree, {joint for leg in legs for joint in leg})
    forward = settings.forward or _forward(tree, legs, up)
    if forward[1] == up[1]:
        raise UserError(f"forward={forward} is along its legs, which point away from {up}.")
    tree.axes = np.array([AXES[forward], np.cross(AXES[up], AXES[forward]), AXES[up]])
    turned = "" if (forward, up) == ("+x", "+z") else "; the new base frame is turned to have x forward and z up"
    notes.append(f"base: '{tree.model.body(tree.base).name}', with {forward} forward and {up} up{turned}")
    return legs


def _ancestors(model: mujoco.MjModel, body: int) -> list[int]:
    return [body, *_ancestors(model, model.body_parentid[body])] if body else []


def _limbs(tree: Tree, angles: dict[int, float], feet: list[str]) -> list[Limb]:
    model, data = tree.model, tree.pose(angles)
    names = {model.body(body).name: body for body in tree.bodies}
    if unknown := [name for name in feet if name not in names]:
        raise UserError(f"it has no body '{unknown[0]}'. {nearest(unknown[0], names)}")
    inner = {joint for chain in tree.chains.values() for joint in chain[:-1]}
    ends = [tree.chains[names[name]] for name in feet] or [c for c in tree.chains.values() if c and c[-1] not in inner]
    limbs = []
    for chain in sorted({tuple(chain) for chain in ends if len(chain) >= 2}):
        bodies = [body for body in tree.bodies if tree.chains[body] == list(chain)]
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, bodies))
        points = np.vstack([data.xipos[bodies], *(geom_shape(model, data, geom).points for geom in geoms)])
        path = data.xanchor[list(chain)]
        path = np.vstack([path, points[np.linalg.norm(points - path[-1], axis=1).argmax()]])
        left = np.linalg.norm(np.diff(path, axis=0), axis=1)[::-1].cumsum()[::-1] + 1e-9  # m from each joint to the tip
        limbs.append(Limb(list(chain), path[0], path[-1], float(left[0]), chain[np.sum(left >= left[0] / 3) - 1]))
    return limbs


def _stance(limbs: list[Limb], up: np.ndarray, every: bool) -> tuple[list[Limb], float]:
    """The limbs that end lowest, and how far below their hips, as a share of their length."""
    lowest = min(limbs, key=lambda limb: limb.tip @ up)
    legs = [limb for limb in limbs if every or (limb.tip - lowest.tip) @ up < 0.25 * lowest.length]
    return legs, float(np.mean([(leg.hip - leg.tip) @ up / leg.length for leg in legs]))


def _rank(stance: tuple[list[Limb], float], handicap: float = 0.0) -> float:
    """From one end a quadruped looks like a biped, so more legs count for more."""
    legs, drop = stance
    count = len({leg.stem for leg in legs})  # the fingers of a hand are one limb
    return (min(drop, 0.8) - handicap + 0.2 * min(count, 6)) if count >= 2 else -np.inf


def _forward(tree: Tree, legs: list[list[int]], up: str) -> str:
    """Most leg joints swing fore and aft. Which of the two is forward shows only in names such as 'left'."""
    data, joints = tree.pose(tree.rest()), [joint for leg in legs for joint in leg]
    first, second = (name for name in ("+x", "+y", "+z") if name[1] != up[1])
    along = [np.sum((data.xaxis[joints] @ AXES[name]) ** 2) for name in (first, second)]
    forward = second if along[0] > 1.3 * along[1] else first
    left = [joint for joint in joints if LEFT.search(tree.joint_name(joint).lower())]
    backward = np.sum(data.xanchor[left] @ np.cross(AXES[up], AXES[forward])) < -1e-3
    return forward.replace("+", "-") if backward else forward


def _refuse_other_joints(tree: Tree, joints: set[int]) -> None:
    model = tree.model
    for joint in sorted(joints):
        if model.jnt_type[joint] != HINGE:
            kind = mujoco.mjtJoint(model.jnt_type[joint]).name.removeprefix("mjJNT_").lower()
            raise UserError(f"its leg has a {kind} joint, '{tree.joint_name(joint)}'. Sinew drives only hinges.")
