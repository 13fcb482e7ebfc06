"""What the actor and the critic see, and how it maps onto itself when left and right are swapped.

Training and the exported graph both take their indices from here, so they cannot disagree.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from sinew.conf.errors import UserError
from sinew.conf.loco import BALANCE_INPUTS, EXPLICIT, TrainLoco
from sinew.conf.robot import Robot
from sinew.conf.user_code import resolve
from sinew.tasks.robots.anatomy import Anatomy
from sinew.tasks.velocity.stride import ankle_balance, catch_step, stride_weights

ACTIONS = "last_action"  # the term that has the actions' width and their mirror
MIRROR_FORMS = "1, -1, a list of signs, joints, {feet: [signs]}, {order: [...], signs: [...]} or module:function"


class Mirror(nn.Module):
    """Swaps left and right in the rows that are flagged."""

    order: Tensor
    signs: Tensor

    def __init__(self, order: Sequence[int], signs: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("order", torch.tensor(order), persistent=False)
        self.register_buffer("signs", torch.tensor(signs, dtype=torch.float32), persistent=False)

    def forward(self, values: Tensor, flip: Tensor) -> Tensor:
        return torch.where(flip, self.swap(values), values)

    def swap(self, values: Tensor) -> Tensor:
        return values.index_select(-1, self.order) * self.signs


@dataclass
class Layout:
    """Plain values only, so that a checkpoint can hold it."""

    inputs: list[str]  # the terms of one frame of the actor's
    critic: list[str]  # the critic's terms, which start with those
    order: dict[str, list[int]]  # for each value of a term, the one that takes its place in the mirror,
    signs: dict[str, list[float]]  # and its sign there
    history: int  # frames that a runner keeps
    taps: list[int]  # the ages of those that the actor reads
    mirrored: bool  # whether the gait's second half is presented as the mirror of its first
    lead: float  # rad of the gait clock by which that switch comes early
    stride: list[list[float]] | None  # the weights of the gait that the actor starts with,
    stand: list[float] | None  # and the actions that bear the robot's weight
    catch: dict[str, list[float]] | None = None  # the step that stops a shove, as `catch_step` gives it
    balance: dict[str, list[float]] | None = None  # how the ankles keep it standing, as `ankle_balance` gives it

    @classmethod
    def of(cls, robot: Robot, settings: TrainLoco, widths: Mapping[str, int] | None = None) -> Self:
        """`widths` are those that the terms' functions give. They are needed unless `widths_are_declared`."""
        network, anatomy, widths = settings.network, Anatomy.of(robot), widths or {}
        order, signs = {}, {}
        for name in dict.fromkeys([*settings.critic_inputs, *EXPLICIT, ACTIONS]):
            declared = settings.observation_term(name).mirror
            order[name], signs[name] = _read_mirror(name, declared, widths.get(name), robot, anatomy)
        history = 1 if settings.method == "ppo" else network.history
        stride, stand = (each.tolist() for each in stride_weights(robot, settings)) if network.stride else (None, None)
        symmetric = anatomy.twins is not None and "gait_phase" in network.inputs
        return cls(
            list(network.inputs),
            settings.critic_inputs,
            order,
            signs,
            history,
            sorted({0, *(network.taps or range(history))} & set(range(history))),
            network.mirror and symmetric and not inputs_without_mirror(settings),
            # A runner's clock lands exactly on the half cycle, where rounding would pick the side.
            0.5 * math.pi * settings.period(robot) / settings.gait.period,
            stride,
            stand,
            catch_step(robot, settings) if network.catch and "gait_phase" in network.inputs else None,
            ankle_balance(robot, settings) if network.balance and set(BALANCE_INPUTS) <= set(network.inputs) else None,
        )

    @property
    def frame(self) -> int:
        return self.width(self.inputs)

    @property
    def actions(self) -> int:
        return self.width([ACTIONS])

    def width(self, names: Sequence[str]) -> int:
        return sum(len(self.order[name]) for name in names)

    def span(self, name: str) -> slice:
        """Where a term lies in the critic's observation. An input lies in the same place in a frame."""
        start = self.width(self.critic[: self.critic.index(name)])
        return slice(start, start + self.width([name]))

    def critic_columns(self, names: Sequence[str]) -> list[int]:
        return [index for name in names for index in range(self.span(name).start, self.span(name).stop)]

    def columns(self, names: Sequence[str]) -> list[int]:
        """Where those of these terms that are inputs lie in the tapped frames."""
        frame = self.critic_columns([name for name in names if name in self.inputs])
        return [tap * self.frame + index for tap in range(len(self.taps)) for index in frame]

    def mirror(self, names: Sequence[str]) -> Mirror:
        """The mirror of these terms, laid end to end."""
        order: list[int] = []
        signs: list[float] = []
        for name in names:
            order += [len(signs) + source for source in self.order[name]]
            signs += self.signs[name]
        return Mirror(order, signs)

    def flip(self, frames: Tensor) -> Tensor:
        """Which rows are in the gait's second half, shape (rows, 1). Each row starts with its newest frame."""
        clock = frames[:, self.span("gait_phase")]
        return clock[:, :1] * math.cos(self.lead) + clock[:, 1:] * math.sin(self.lead) < 0

    def gather(self) -> list[int]:
        """Where the tapped frames, newest first, lie in a runner's input: term by term, oldest first."""
        widths = [self.width([name]) for name in self.inputs]
        starts = np.cumsum([0, *widths])[:-1] * self.history
        return [
            int(start) + (self.history - 1 - age) * width + index
            for age in self.taps
            for start, width in zip(starts, widths, strict=True)
            for index in range(width)
        ]


def widths_are_declared(settings: TrainLoco) -> bool:
    """The width of a user's term is taken from what it returns, so it is known only once the task runs."""
    return not any(term.func or term.mirror is not None for term in settings.observations.values())


def inputs_without_mirror(settings: TrainLoco) -> list[str]:
    return [name for name in settings.network.inputs if settings.observation_term(name).mirror is None]


def _read_mirror(
    name: str, declared: Any, width: int | None, robot: Robot, anatomy: Anatomy
) -> tuple[list[int], list[float]]:
    key = f"observations.{name}.mirror"
    match declared:
        case "joints":
            order = [robot.names.index(joint.mirror or own) for own, joint in robot.joints.items()]
            signs = robot.column("mirror_sign")
        case {"feet": list(each)}:
            twins = anatomy.twins or range(len(robot.feet))
            order, signs = [twin * len(each) + i for twin in twins for i in range(len(each))], each * len(twins)
        case {"order": list(order)}:
            signs = declared.get("signs", [1] * len(order))
        case list(signs):
            order = list(range(len(signs)))
        case None | 1 | -1 if width:
            order, signs = list(range(width)), [declared or 1] * width
        case str() if width:
            image = resolve(declared, key)(torch.eye(width))  # row i is where value i goes
            order, signs = image.abs().argmax(0).tolist(), image.sum(0).tolist()
        case _:
            raise UserError(f"{key} is {MIRROR_FORMS}, not {declared}.")
    if len(order) != len(signs) or len(order) != (width or len(order)):
        raise UserError(f"{key} has {len(signs)} entries, and the term has {width or len(order)} values.")
    swaps = all(isinstance(source, int) for source in order) and sorted(order) == list(range(len(order)))
    if not swaps or any(signs[i] not in (1, -1) or (order[j], signs[j]) != (i, signs[i]) for i, j in enumerate(order)):
        raise UserError(f"{key} may only swap values in pairs and change their signs, so that twice undoes it.")
    return order, [float(sign) for sign in signs]
