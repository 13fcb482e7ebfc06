"""Slow offsets around a frozen policy: of the command that it hears, and of the posture that it walks in."""

import numpy as np
import torch
from onnx import ModelProto
from torch import nn

from sinew.conf.adapt import Regression
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.adapt.graph import splice
from sinew.tasks.adapt.importer import Policy
from sinew.tasks.runner import STANDING, Controller, joint_subset

INPUT = "modulation"
COMMAND_SIGNS = (1.0, -1.0, -1.0)  # of vx, vy and yaw rate, when left and right are swapped


class Offsets:
    """Each value of a modulation moves the observation and the action along one fixed direction.

    A posture offset is added to the targets and hidden from the policy, in the joint angles and the last action alike.
    Mirrored joints move together or against each other, so that swapping left and right only multiplies by `signs`.
    """

    def __init__(self, controller: Controller, robot: Robot, settings: Regression) -> None:
        postures, signs = _postures(robot)
        self.signs = torch.tensor([*COMMAND_SIGNS, *signs])
        command = np.eye(len(self.signs), 3) * settings.command
        posture = np.vstack([np.zeros((3, len(postures))), postures])[:, controller.joints] * settings.posture
        self.action = posture / controller.scale
        self.obs = np.zeros((len(self.signs), controller.width))
        self.command = np.zeros((controller.width, 3))  # reads the newest command out of an observation
        for term, slots in zip(controller.terms, controller.slots(), strict=True):
            if term.name.endswith("velocity_commands"):
                shift = command
                self.command[slots[-1], range(3)] = 1 / np.where(term.scale, term.scale, np.inf)
            elif term.name.startswith("joint_pos"):
                shift = -posture[:, joint_subset(term.params)]
            elif term.name == "last_action":
                shift = -self.action
            else:
                continue
            self.obs[:, slots] = (shift * term.scale)[:, None]
        if not self.command.any():
            raise UserError("The policy observes no velocity command, so it has no tracking to win back.")

    def open(self, policy: Policy) -> ModelProto:
        """The policy's graph with the modulation as a second input."""
        count, width = self.obs.shape
        model = splice(policy.model, policy.input, Shift(self.obs), {policy.input: width, INPUT: count})
        return splice(model, policy.output, Shift(self.action), {policy.output: self.action.shape[1], INPUT: count})

    def close(self, policy: Policy, modulator: "Modulator") -> ModelProto:
        """The policy's graph with `modulator` inside it."""
        return splice(self.open(policy), INPUT, modulator, {policy.input: len(self.command)})


class Shift(nn.Module):
    def __init__(self, directions: np.ndarray) -> None:
        super().__init__()
        self.directions = torch.tensor(directions, dtype=torch.float32)

    def forward(self, value: torch.Tensor, modulation: torch.Tensor) -> torch.Tensor:
        return value + modulation @ self.directions


class Modulator(nn.Module):
    """The modulation for each command: bounded, zero at first, and always zero for a robot told to stand."""

    def __init__(self, offsets: Offsets, limits: np.ndarray, reach: float) -> None:
        super().__init__()
        self.reach = reach
        self.reader = torch.tensor(offsets.command, dtype=torch.float32)
        self.low, self.high = torch.tensor(limits, dtype=torch.float32)
        last = nn.Linear(32, len(offsets.signs))
        self.net = nn.Sequential(nn.Linear(3, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), last)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)

    def choose(self, command: torch.Tensor) -> torch.Tensor:
        # Beyond the commands that were practised, it holds what it learned at their edge.
        command = command.maximum(self.low).minimum(self.high)
        moving = (command.square().sum(-1, keepdim=True) / STANDING**2).clamp(max=1.0)
        return moving * self.reach * torch.tanh(self.net(3 * command) / self.reach)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.choose(obs @ self.reader)


def _postures(robot: Robot) -> tuple[np.ndarray, list[float]]:
    """A basis of joint offsets, and the sign that each takes in a mirror."""
    unit = dict(zip(robot.names, np.eye(len(robot.joints)), strict=True))
    postures, signs = [], []
    for name, joint in robot.joints.items():
        if joint.mirror in (None, name):
            postures.append(unit[name])
            signs.append(float(joint.mirror_sign))
        else:
            signs.append(1.0 if name < joint.mirror else -1.0)
            postures.append(unit[name] + signs[-1] * joint.mirror_sign * unit[joint.mirror])
    return np.array(postures), signs
