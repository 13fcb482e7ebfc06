"""What the actor and the critic see, and how it maps onto itself when left and right are swapped.

Training and the exported graph both take their indices from here, so they cannot disagree.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
import torch
from torch import nn

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.tasks.model import at_home

AHEAD = (0.0, 0.15, 0.3)  # m in front of each foot, where the terrain's height is sampled


@dataclass
class Anatomy:
    """What the task needs to know of a robot's shape, measured on its model at the home pose."""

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


class Mirror(nn.Module):
    """Swaps left and right in the rows that are flagged."""

    order: torch.Tensor
    signs: torch.Tensor

    def __init__(self, order: Sequence[int], signs: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("order", torch.tensor(order), persistent=False)
        self.register_buffer("signs", torch.tensor(signs, dtype=torch.float32), persistent=False)

    def forward(self, values: torch.Tensor, flip: torch.Tensor) -> torch.Tensor:
        return torch.where(flip, values.index_select(-1, self.order) * self.signs, values)


class Layout:
    def __init__(self, robot: Robot, settings: TrainLoco) -> None:
        network = settings.network
        self.robot, self.anatomy = robot, Anatomy.of(robot)
        self.period = settings.control.period or robot.period  # s
        self.mirrored = network.mirror and self.anatomy.twins is not None and "gait_phase" in network.inputs
        self.history = 1 if settings.method == "ppo" else network.history
        self.taps = sorted({0, *(network.taps or range(self.history))} & set(range(self.history)))
        self.inputs = list(network.inputs)
        self.explicit = ["base_lin_vel", "terrain_heights"]  # what the encoder estimates
        plain = settings.method == "ppo" and settings.terrain == "flat"
        self.critic = [*self.inputs, *self.explicit[: 1 if plain else 2], *network.privileged]
        self.critic += ["mean_speed"] * bool(settings.control.cruise)  # last, as the odometer's target

        twins = self.anatomy.twins or range(len(robot.feet))
        joints = [(robot.names.index(joint.mirror or name), joint.mirror_sign) for name, joint in robot.joints.items()]

        def fixed(*signs: int) -> list[tuple[int, int]]:
            return list(enumerate(signs))

        def by_foot(*signs: int) -> list[tuple[int, int]]:
            return [(twin * len(signs) + index, sign) for twin in twins for index, sign in enumerate(signs)]

        # For each element of a term: the element that replaces it in the mirror, and its sign.
        self.terms = {
            "base_ang_vel": fixed(-1, 1, -1),
            "projected_gravity": fixed(1, -1, 1),
            "base_roll_pitch": fixed(-1, 1),
            "velocity_commands": fixed(1, -1, -1),
            "gait_phase": fixed(-1, -1),
            "joint_pos_rel": joints,
            "joint_vel_rel": joints,
            "last_action": joints,
            "base_lin_vel": fixed(1, -1, 1),
            "terrain_heights": by_foot(*[1] * len(AHEAD)),
            "base_height": fixed(1),
            "mean_error": fixed(1, -1, -1),
            "mean_speed": fixed(1),
            "friction": fixed(1),
            "terrain_level": fixed(1),
            "foot_height": by_foot(1),
            "foot_contact": by_foot(1),
            "foot_air_time": by_foot(1),
            "foot_force": by_foot(1, -1, 1),
        }
        self.frame = self.width(self.inputs)
        self.actions = len(robot.joints)
        self._phase = self.span("gait_phase").start if self.mirrored else 0
        # A runner's clock lands exactly on the half cycle, where rounding would pick the side: turn a little past it.
        self._lead = 0.5 * math.pi * self.period / settings.gait.period

    def width(self, names: Sequence[str]) -> int:
        return sum(len(self.terms[name]) for name in names)

    def span(self, name: str) -> slice:
        """Where an input lies in a frame."""
        return slice(start := self.width(self.inputs[: self.inputs.index(name)]), start + self.width([name]))

    def columns(self, names: Sequence[str]) -> list[int]:
        """Where these inputs lie in the tapped frames."""
        frame = [index for name in names if name in self.inputs for index in range(self.frame)[self.span(name)]]
        return [tap * self.frame + index for tap in range(len(self.taps)) for index in frame]

    def mirror(self, names: Sequence[str]) -> Mirror:
        """The mirror of these terms, laid end to end."""
        order: list[int] = []
        signs: list[float] = []
        for name in names:
            order += [len(signs) + source for source, _ in self.terms[name]]
            signs += [sign for _, sign in self.terms[name]]
        return Mirror(order, signs)

    def flip(self, frames: torch.Tensor) -> torch.Tensor:
        """Which rows are in the gait's second half, shape (rows, 1). Each row starts with its newest frame."""
        sin, cos = frames[:, self._phase : self._phase + 1], frames[:, self._phase + 1 : self._phase + 2]
        return sin * math.cos(self._lead) + cos * math.sin(self._lead) < 0

    def gather(self) -> list[int]:
        """Where the tapped frames, newest first, lie in a runner's input: term by term, oldest first."""
        starts = np.cumsum([0, *(len(self.terms[name]) * self.history for name in self.inputs)])
        return [
            int(start) + (self.history - 1 - age) * len(self.terms[name]) + index
            for age in self.taps
            for name, start in zip(self.inputs, starts, strict=False)
            for index in range(len(self.terms[name]))
        ]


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


def gains(robot: Robot, settings: TrainLoco) -> tuple[list[float], list[float]]:
    """The kp and kd that the policy is trained with and deployed with."""
    control, joints = settings.control, robot.joints.values()
    return [control.kp or j.kp for j in joints], [j.kd if control.kd is None else control.kd for j in joints]
