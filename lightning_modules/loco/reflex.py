"""The stepping reflex: a standing robot that is shoved runs a gait clock of its own, and catches itself by walking.

A runner stops its clock at a stand, and keeps no state for a graph but the last action. So the graph counts down the
steps that are left in the last digits of its actions. `VelocityCommand` runs the same clock in training.
"""

import math

import torch
from torch import Tensor, nn

from sinew.conf.loco import REFLEX_CYCLES, REFLEX_INPUTS, REFLEX_REST, TrainLoco
from sinew.conf.robot import Robot
from sinew.tasks.velocity.layout import ACTIONS, Layout
from sinew.tasks.velocity.stride import first_steps, leg_odometry

GRAIN = 2.0**-8  # actions are rounded to this, and the count is added as a share of it
COUNTS = 512  # that a grain holds; float32 tells them apart in actions of up to 64
RECENT = 0.05  # s, the age of the oldest frame that the velocity is averaged over


class Reflex(nn.Module):
    """Takes tapped frames as a runner gives them, neither mirrored nor standardised."""

    def __init__(self, layout: Layout, settings: TrainLoco, robot: Robot) -> None:
        super().__init__()
        self.frame, self.clock, self.last = layout.frame, layout.span("gait_phase"), layout.span(ACTIONS)
        self.threshold, period = settings.control.reflex, settings.period(robot)
        cycle = settings.gait.period / period  # steps
        # The clock's signal at each count. It runs down to the end of a cycle, and is then silent while it rests.
        rest = round(REFLEX_REST * cycle)
        angles = 2 * math.pi * (rest - torch.arange(COUNTS)) / cycle
        self.signals = torch.stack([angles.sin(), angles.cos()], 1)
        self.signals[: rest + 1] = 0
        self.fewest = rest + round(REFLEX_CYCLES * cycle)
        self.longest = self.signals[self.fewest : self.fewest + math.ceil(cycle)].T
        starts = 2 * math.pi * torch.tensor(first_steps(robot))
        self.starts = torch.stack([starts.sin(), starts.cos()], 1)
        recent = torch.tensor([float(age * period <= RECENT) for age in layout.taps])
        odometry = torch.zeros(layout.frame, 2)
        odometry[layout.critic_columns(REFLEX_INPUTS[:2])] = torch.tensor(leg_odometry(robot).T).float()
        self.odometry = torch.kron((recent / recent.sum())[:, None], odometry)

    def with_clock(self, frames: Tensor) -> Tensor:
        """The frames, with the reflex's clock wherever the runner's has stopped."""
        frames = frames.unflatten(1, (-1, self.frame))
        given = frames[..., self.clock]
        clock = torch.where(_is_running(given), given, self.signals[self._count(frames)[..., 0]])
        return torch.cat([frames[..., : self.clock.start], clock, frames[..., self.clock.stop :]], -1).flatten(1)

    def forward(self, frames: Tensor, actions: Tensor) -> Tensor:
        """The actions, with the next step's count in them."""
        given, count, velocity = frames[:, self.clock], self._count(frames[:, : self.frame]), frames @ self.odometry
        is_shoved = (count == 0) & (velocity.square().sum(1, keepdim=True) > self.threshold**2)
        start = torch.where(velocity[:, 1:] > 0, self.starts[0], self.starts[1])
        # The count is also kept full while the robot walks, so that it stops with a few steps on the spot.
        full = self.fewest + (torch.where(_is_running(given), given, start) @ self.longest).argmax(1, keepdim=True)
        count = (torch.where(_is_running(given) | is_shoved, full, count) - 1).clamp(min=0)
        return GRAIN * ((actions / GRAIN).floor() + count / COUNTS)

    def _count(self, frames: Tensor) -> Tensor:
        """Zero unless every joint's last action has the same, as when a runner has rounded or filtered them."""
        grains = frames[..., self.last] / GRAIN
        counts = (grains * COUNTS).round().long() % COUNTS
        lowest, highest = counts.amin(-1, keepdim=True), counts.amax(-1, keepdim=True)
        return lowest * (lowest == highest)


def _is_running(clock: Tensor) -> Tensor:
    return clock.square().sum(-1, keepdim=True) > 0.5
