"""Cruise control: the exported graph measures its own speed, and corrects the command that its actor is given.

A policy alone settles a few percent off its command, by an amount that depends on the motors. The odometer reads only
kinematics, never the command or the actions, so it holds on motors that it has not met.
"""

import torch
from torch import Tensor, nn

from sinew.conf.loco import TrainLoco
from sinew.lightning_modules.networks import Mlp
from sinew.tasks.velocity.layout import Layout

KINEMATICS = ("base_ang_vel", "projected_gravity", "base_roll_pitch", "gait_phase", "joint_pos_rel")
HIDDEN = (128, 64)
RATE = 2e-3
SAMPLES = 512  # of each minibatch
REACH = 0.3  # m/s, the largest correction


class Cruise(nn.Module):
    """Takes tapped frames that are standardised but for their command and clock."""

    reads: Tensor
    writes: Tensor

    def __init__(self, layout: Layout, settings: TrainLoco) -> None:
        super().__init__()
        self.gain, self.range = settings.control.cruise, settings.commands.vx
        self.command, self.clock = layout.span("velocity_commands").start, layout.span("gait_phase")
        self.register_buffer("reads", torch.tensor(layout.columns(KINEMATICS)), persistent=False)
        writes = torch.eye(layout.frame)[self.command].repeat(len(layout.taps))
        self.register_buffer("writes", writes, persistent=False)
        self.odometer = Mlp(len(self.reads), HIDDEN, 1)

    def rate(self, progress: float) -> float:
        """Falls to nothing, since the noise of the last steps would stay as a bias in the speed."""
        return RATE * max(1 - progress, 0.01)

    def speed(self, frames: Tensor) -> Tensor:
        """In m/s, forward, with the surge within a step smoothed away."""
        return self.odometer(frames.index_select(1, self.reads))

    def loss(self, frames: Tensor, speed: Tensor) -> Tensor:
        return nn.functional.smooth_l1_loss(self.speed(frames[:SAMPLES]), speed[:SAMPLES], beta=0.1)

    def forward(self, frames: Tensor, untrimmed: Tensor) -> Tensor:
        given, asked = (each[:, self.command : self.command + 1] for each in (frames, untrimmed))
        moving = frames[:, self.clock].square().sum(1, keepdim=True)
        boost = (self.gain * (asked - self.speed(frames))).clamp(-REACH, REACH) * moving
        return frames + self.writes * ((given + boost).clamp(*self.range) - given)
