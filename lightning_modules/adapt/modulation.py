"""Slow offsets around a frozen policy: of the command that it hears, of its posture and of its stride."""

import numpy as np
import torch
from onnx import ModelProto
from torch import nn

from sinew.conf.adapt import Regression
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import splice
from sinew.tasks.policies.observations import joint_subset
from sinew.tasks.policies.runner import STANDING, Controller
from sinew.tasks.robots.model import robot_spec

INPUT = "modulation"
AGES = (0, 2, 5, 8)  # of the frames that the velocity is estimated from, where the policy keeps them
MOST_FEEDBACK = 0.5  # m/s or rad/s
COMMAND_SIGNS = (1.0, -1.0, -1.0)  # of vx, vy and yaw rate, when left and right are swapped


class Offsets:
    """What each value of a modulation does: it offsets the command, the posture or, with a gait clock, the stride.

    Joint offsets are added to the targets and hidden from the policy, in the joint angles and the last action alike.
    The values are chosen so that swapping left and right only multiplies them by `signs`.
    """

    def __init__(self, controller: Controller, robot: Robot, settings: Regression) -> None:
        terms = list(zip(controller.terms, controller.slots(), strict=True))
        clock = next(((term, slots) for term, slots in terms if term.name == "gait_phase"), None)
        (postures, posture_signs), (strides, stride_signs) = _postures(robot), _strides(robot) if clock else ([], [])
        self.signs = torch.tensor([*COMMAND_SIGNS, *posture_signs, *stride_signs])
        count = len(self.signs)
        command = np.eye(count, 3) * settings.command
        # The steady part of each joint's offset, then the parts that follow the clock's sine and its cosine.
        joints = np.zeros((3, count, len(robot.joints)))
        joints[0, 3 : 3 + len(postures)] = settings.posture * postures
        for row, wave in enumerate(strides, 3 + len(postures)):
            joints[1:, row] = settings.stride * wave.real, settings.stride * wave.imag
        joints = joints[..., controller.joints]
        tick = 2 * np.pi * controller.period / clock[0].params["period"] if clock else 0.0
        earlier = (joints[1] + 1j * joints[2]) * np.exp(-1j * tick)  # a reading follows the step before
        seen = np.array([joints[0], earlier.real, earlier.imag])

        self.obs, self.action = np.zeros((3, count, controller.width)), joints / controller.scale
        self.command = np.zeros((controller.width, 3))  # reads the newest command out of an observation
        self.obs_clock, self.action_clock = np.zeros((2, controller.width), int), np.zeros((2, 1), int)
        for term, slots in terms:
            if term.name.endswith("velocity_commands"):
                self.obs[0][:, slots] = (command * term.scale)[:, None]
                self.command[slots[-1], range(3)] = 1 / np.where(term.scale, term.scale, np.inf)
            elif term.name.startswith("joint_pos"):
                self.obs[..., slots] = -(seen[..., joint_subset(term.params)] * term.scale)[..., None, :]
            elif term.name == "last_action":
                self.obs[..., slots] = -(seen / controller.scale * term.scale)[..., None, :]
            if clock:  # each frame takes the clock of its own age
                self.obs_clock[:, slots] = clock[1][np.arange(-len(slots), 0).clip(-len(clock[1]))].T[..., None]
                self.action_clock = clock[1][-1:].T
        if not self.command.any():
            raise UserError("The policy observes no velocity command, so it has no tracking to win back.")

    def open(self, policy: PolicyBundle) -> ModelProto:
        """The policy's graph with the modulation as a second input."""
        widths = {policy.input: len(self.command), INPUT: len(self.signs)}
        model = splice(policy.model, policy.input, Shift(self.obs, self.obs_clock), widths)
        widths[policy.output] = self.action.shape[-1]
        return splice(model, policy.output, Shift(self.action, self.action_clock), widths)

    def close(self, policy: PolicyBundle, modulator: nn.Module) -> ModelProto:
        """The policy's graph with `modulator` inside it."""
        return splice(self.open(policy), INPUT, modulator, {policy.input: len(self.command)})


class Shift(nn.Module):
    def __init__(self, directions: np.ndarray, clock: np.ndarray) -> None:
        super().__init__()
        self.steady, *self.waves = (torch.tensor(part, dtype=torch.float32) for part in directions)
        self.clock = [torch.tensor(index) for index in clock]

    def forward(self, obs: torch.Tensor, modulation: torch.Tensor, action: torch.Tensor | None = None) -> torch.Tensor:
        """`action` shifted, or without one, `obs`."""
        shift = modulation @ self.steady
        for wave, index in zip(self.waves, self.clock, strict=True):
            shift = shift + obs.index_select(1, index) * (modulation @ wave)
        return shift + (obs if action is None else action)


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
        return _moving(command) * self.reach * torch.tanh(self.net(3 * command) / self.reach)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.choose(obs @ self.reader)


class Feedback(nn.Module):
    """Raises the command by `gain` times the shortfall of an estimate of the robot's velocity over a stride.

    The estimate reads the sensors and the last actions but not the command, which it would otherwise learn to repeat.
    """

    mean: torch.Tensor
    std: torch.Tensor
    gain: torch.Tensor

    def __init__(self, offsets: Offsets, controller: Controller, settings: Regression) -> None:
        super().__init__()
        terms = zip(controller.terms, controller.slots(), strict=True)
        sensed = [slots[::-1] for term, slots in terms if not term.name.endswith("velocity_commands")]
        self.index = torch.tensor(np.concatenate([slots[age] for slots in sensed for age in AGES if age < len(slots)]))
        self.reader = torch.tensor(offsets.command, dtype=torch.float32)
        self.writer = torch.eye(3, len(offsets.signs)) / settings.command
        width = len(self.index)
        self.net = nn.Sequential(nn.Linear(width, 96), nn.SiLU(), nn.Linear(96, 64), nn.SiLU(), nn.Linear(64, 3))
        for name, value in {"mean": torch.zeros(width), "std": torch.ones(width), "gain": torch.zeros(1)}.items():
            self.register_buffer(name, value)

    def estimate(self, sensed: torch.Tensor) -> torch.Tensor:
        return self.net((sensed - self.mean) / self.std)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        command = obs @ self.reader
        shortfall = command - self.estimate(obs.index_select(1, self.index))
        return (_moving(command) * (self.gain * shortfall).clamp(-MOST_FEEDBACK, MOST_FEEDBACK)) @ self.writer


class Sum(nn.ModuleList):
    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self[0](obs) + self[1](obs)


def _moving(command: torch.Tensor) -> torch.Tensor:
    return (command.square().sum(-1, keepdim=True) / STANDING**2).clamp(max=1.0)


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


def _strides(robot: Robot) -> tuple[list[np.ndarray], list[float]]:
    """For each group of joints, two waves a quarter of a cycle apart, as complex amplitudes in step with each leg."""
    model, beats = robot_spec(robot).compile(), np.zeros(len(robot.joints), complex)
    carriers = [model.joint(name).bodyid[0] for name in robot.names]
    for foot in robot.feet:
        body = model.body(foot.body).id
        while body:
            beats[np.equal(carriers, body)] = np.exp(2j * np.pi * foot.phase)
            body = model.body_parentid[body]
    groups = {joint.group: float(joint.mirror_sign) for joint in robot.joints.values()}
    waves = [turn * beats * (np.array(robot.column("group")) == group) for group in groups for turn in (1, 1j)]
    return waves, [sign for sign in groups.values() for _ in range(2)]
