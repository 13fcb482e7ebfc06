"""Trim: the exported graph asks its actor for a little more, where training shows that it settles short.

A policy's steady error is a smooth function of its command. It is fitted to the last rollouts, so it costs no steps.
It is right for a robot as far as the simulation is, which is what an RS model is for.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sinew.conf.loco import TrainLoco
from sinew.tasks.velocity.layout import Layout

FEATURES = 10
MEMORY = 1500  # samples, after which one counts 1/e as much: the policy is still changing
OUTLIER = 0.15  # m/s off the fit, at which a sample counts half: that robot has been pushed
RIDGE = 0.5  # samples that say, of each feature, that there is no error
SHARE = 0.8  # of the error that is made up: the rest comes of training's noise and pushes, which an export lacks
REACH = 0.3  # m/s or rad/s, the largest correction
ROUNDS = 3  # of looking for the command whose error makes up the difference


def features(command: Tensor) -> Tensor:
    """Each way along an axis has its own slope, speed may level off, and a turn throws a moving robot outward."""
    forward, turn = command[..., :1], command[..., 2:]
    curves = [forward * forward.abs(), command[..., :2] * turn]
    return torch.cat([torch.ones_like(forward), command, command.abs(), *curves], dim=-1)


class Trim(nn.Module):
    """Takes tapped frames as a runner gives them, neither mirrored nor standardised."""

    products: Tensor  # the weighted sums of least squares: the features times themselves, then times the errors
    weights: Tensor  # from the features to the command less the velocity

    def __init__(self, layout: Layout, settings: TrainLoco) -> None:
        super().__init__()
        self.frame, self.command, self.clock = layout.frame, layout.span("velocity_commands"), layout.span("gait_phase")
        commands = settings.commands
        self.low, self.high = torch.tensor([commands.vx, commands.vy, commands.wz]).T
        self.register_buffer("products", torch.zeros(FEATURES, FEATURES + 3))
        self.register_buffer("weights", torch.zeros(FEATURES, 3))

    def update(self, command: Tensor, error: Tensor, settled: Tensor, pool: Callable[[Tensor], Tensor]) -> None:
        """One sample of each robot, which counts if it has `settled`. `pool` sums over the workers."""
        inputs = features(command)
        surprise = (error - inputs @ self.weights)[:, :2].norm(dim=1)
        counts = settled / (1 + (surprise / OUTLIER) ** 2)
        products = pool((counts[:, None] * inputs).T @ torch.cat([inputs, error], dim=1))
        self.products.mul_(torch.exp(-products[0, 0] / MEMORY)).add_(products)
        gram = self.products[:, :FEATURES] + RIDGE * torch.eye(FEATURES, device=command.device)
        self.weights.copy_(torch.linalg.solve_ex(gram, self.products[:, FEATURES:]).result)

    def forward(self, frames: Tensor) -> Tensor:
        frames = frames.unflatten(1, (-1, self.frame))
        asked = given = frames[..., self.command]
        moving = frames[..., self.clock].square().sum(-1, keepdim=True)
        for _ in range(ROUNDS):
            given = asked + moving * (SHARE * features(given) @ self.weights).clamp(-REACH, REACH)
            given = given.maximum(asked.minimum(self.low)).minimum(asked.maximum(self.high))
        return torch.cat([frames[..., : self.command.start], given, frames[..., self.command.stop :]], -1).flatten(1)
