"""Writes a `deploy.yaml`, as Unitree's runners read it, from joints that are given by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import Robot
from sinew.tasks.policies.held import HELD
from sinew.tasks.policies.observations import CONSTANT, KNOWN, term_width

UNKNOWN = "???"  # OmegaConf's mark for a value that the user must give
AXES = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
STICKS = [[-1.0, 1.0]] * 3  # the commands of a policy that records no ranges


@dataclass
class Description:
    """All that a runner must know of a policy. Lists have an entry for each joint, in the policy's order."""

    joints: list[str]
    period: Any  # s
    kp: Sequence[Any]
    kd: Sequence[Any]
    default: Sequence[Any]  # rad
    scale: Sequence[Any]
    observations: dict[str, Any] = field(default_factory=dict)
    ranges: Sequence[Sequence[float]] = field(default_factory=lambda: STICKS)
    offset: Sequence[Any] | None = None  # rad, the target for a zero action; by default the default pose
    clip: list[list[float]] | None = None  # rad, of the targets

    def add(self, name: str, scale: Any = 1.0, history: int = 1, clip: Any = None, **params: Any) -> None:
        """Observe a term after those that are there. For one that Sinew cannot measure, fixed values are asked for."""
        if name in self.observations:
            raise UserError(f"the policy observes {name} twice, which a deploy.yaml cannot say.")
        params |= {"command_name": "base_velocity"} if name == "velocity_commands" else {}
        if name in KNOWN:
            scale = spread(scale, term_width(name, params, len(self.joints)))
        else:
            params, scale = {CONSTANT: UNKNOWN}, None if np.all(np.equal(scale, 1)) else scale
        self.observations[name] = {"params": params, "clip": clip, "scale": scale, "history_length": history}

    def deploy(self, robot: Robot) -> dict[str, Any]:
        motors = [robot.slots.index(name) for name in own_joints(self.joints, robot)]
        kp, kd = (dict(zip(motors, gains, strict=True)) for gains in (self.kp, self.kd))
        ranges = {axis: list(limits) for axis, limits in zip(AXES, self.ranges, strict=True)}
        offset = list(self.offset or self.default)
        action = {"clip": self.clip, "joint_names": [".*"], "scale": list(self.scale), "offset": offset}
        return {
            "joint_ids_map": motors,
            "step_dt": self.period,
            **by_motor(kp, kd, robot),
            "default_joint_pos": list(self.default),
            "commands": {"base_velocity": {"ranges": ranges | {"heading": None}}},
            "actions": {"JointPositionAction": action | {"joint_ids": None}},
            "observations": self.observations,
        }


def by_motor(kp: Mapping[int, Any], kd: Mapping[int, Any], robot: Robot) -> dict[str, Any]:
    """The keys that give each motor its gains, and have those that `robot` holds stay still."""
    held = {robot.slots.index(name): joint for name, joint in robot.held.items()}
    gains = {slot: (kp[slot], kd[slot]) for slot in kp} | {slot: (joint.kp, joint.kd) for slot, joint in held.items()}
    # The runner gives motor i entry i, so a slot with no motor needs one too.
    stiffness, damping = zip(*(gains.get(slot, (0.0, 0.0)) for slot in range(max(gains) + 1)), strict=True)
    angles = {HELD: {slot: joint.angle for slot, joint in held.items()}} if held else {}
    return {"stiffness": list(stiffness), "damping": list(damping), **angles}


def own_joints(names: Sequence[str], robot: Robot) -> list[str]:
    """The robot's names for a policy's joints, which must be those that it drives."""
    if sorted(names) == sorted(robot.names):
        return list(names)
    own = {label(name): name for name in robot.names}
    for name in names:
        if label(name) in map(label, robot.held):
            raise UserError(f"the policy drives {name}, which {robot.name} holds still. Use new-robot arms=drive.")
        if label(name) not in own:
            raise UserError(f"the policy drives {name}, which {robot.name} lacks. {nearest(name, robot.names)}".strip())
    if idle := sorted(own.keys() - set(map(label, names))):
        raise UserError(f"the policy does not drive {own[idle[0]]}, which {robot.name} has.")
    return [own[label(name)] for name in names]


def label(joint: str) -> str:
    return joint.lower().removesuffix("_joint")


def spread(value: Any, width: int) -> list[float]:
    """One number, or one for each."""
    return np.broadcast_to(np.array(value, float), width).tolist()


def unknown_keys(tree: Any, path: str = "") -> list[str]:
    """Those that are still UNKNOWN, or hold a list with such an entry."""
    if isinstance(tree, Mapping):
        return [key for name, value in tree.items() for key in unknown_keys(value, f"{path}.{name}".lstrip("."))]
    return [path] if tree == UNKNOWN or (isinstance(tree, list) and UNKNOWN in tree) else []
