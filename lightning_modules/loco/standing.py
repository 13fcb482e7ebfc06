"""Losses for a robot that is told to stand, when there is no gait clock to shape what it does.

Each takes a minibatch's standardised observations, and the actor's mean actions for them.
"""

import torch
from torch import Tensor, nn

from sinew.lightning_modules.loco.actor import Actor
from sinew.lightning_modules.networks import Normaliser
from sinew.tasks.velocity.layout import ACTIONS, Layout

ONE_IN = 16  # of a minibatch's samples are looked at for their symmetry
# Shares of the catch's top speed. Taught any slower, it would answer its own rebound, and rock for ever.
TAUGHT_FROM, TAUGHT_FULLY = 0.5, 0.75
TAUGHT_UNTIL = 0.6  # share of the run; from then on the rewards alone shape it
SOLE_REACH = 0.05  # m, of the capture point: any farther out, and the ankles would lift the heels or the toes


class Square(nn.Module):
    """Makes the two sides act alike, as the mirror does for a walk. What is learned on one side then serves both."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.clock = layout.span("gait_phase")
        self.frames_mirror = layout.mirror(layout.inputs * len(layout.taps))
        self.action_mirror = layout.mirror([ACTIONS])

    def loss(self, actor: Actor, normaliser: Normaliser, frames: Tensor, actions: Tensor) -> Tensor:
        standing, rows = _standing(normaliser, frames, self.clock).topk(max(1, len(frames) // ONE_IN), sorted=False)
        mirrored = normaliser(self.frames_mirror.swap(normaliser.undo(frames.index_select(0, rows))))
        twins = actor(mirrored, actor.encoder(mirrored) if actor.encoder else None)
        return (standing * (self.action_mirror.swap(twins) - actions.index_select(0, rows)).square().mean(1)).mean()


class Catch(nn.Module):
    """Shows a robot that is moving sideways the step that stops it. PPO alone learns to brace, and topples."""

    poses: Tensor
    strength: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        assert layout.catch
        self.clock, self.velocity = layout.span("gait_phase"), layout.span("base_lin_vel")
        self.slowest, self.fastest = layout.catch["speeds"]
        poses = torch.tensor([layout.catch[name] for name in ("stand", "left", "right")])
        self.register_buffer("poses", poses, persistent=False)
        self.register_buffer("strength", torch.ones(()), persistent=False)

    def fade(self, progress: float) -> None:
        self.strength.fill_(max(0.0, 1 - progress / TAUGHT_UNTIL))

    def loss(self, normaliser: Normaliser, critic: Tensor, actions: Tensor) -> Tensor:
        leftward = normaliser.undo(critic[:, self.velocity], self.velocity)[:, 1:2]
        excess = (leftward.abs().clamp(max=self.fastest) - self.slowest).clamp(min=0)
        stand, left, right = self.poses
        wanted = stand + excess * torch.where(leftward > 0, left, right)
        urgency = (leftward[:, 0].abs() / self.fastest - TAUGHT_FROM) / (TAUGHT_FULLY - TAUGHT_FROM)
        weight = self.strength * _standing(normaliser, critic, self.clock) * urgency.clamp(0, 1)
        return (weight * (actions - wanted).square().mean(1)).mean()


class Balance(nn.Module):
    """Shows a standing biped how its ankles keep it still. PPO alone lets it topple until the reflex steps."""

    columns: Tensor
    weights: Tensor
    poses: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        assert layout.balance
        self.clock, (self.offset,) = layout.span("gait_phase"), layout.balance["offset"]
        forward = [layout.span(name).start for name in ("projected_gravity", "base_lin_vel")]
        self.register_buffer("columns", torch.tensor(forward + layout.critic_columns(["joint_pos_rel"])), False)
        self.register_buffer("weights", torch.tensor(layout.balance["weights"]), False)
        self.register_buffer("poses", torch.tensor([layout.balance["stand"], layout.balance["ankles"]]), False)

    def actions(self, critic: Tensor) -> Tensor:
        """For observations that are not standardised."""
        capture_point = self.offset + critic.index_select(1, self.columns) @ self.weights
        stand, ankles = self.poses
        return stand + ankles * capture_point.clamp(-SOLE_REACH, SOLE_REACH)[:, None]

    def loss(self, normaliser: Normaliser, critic: Tensor, actions: Tensor) -> Tensor:
        error = actions - self.actions(normaliser.undo(critic))
        return (_standing(normaliser, critic, self.clock) * error.square().mean(1)).mean()


def _standing(normaliser: Normaliser, observation: Tensor, clock: slice) -> Tensor:
    """1 where the clock's signal is zero, and 0 where it is a sine and a cosine."""
    return (normaliser.undo(observation[:, clock], clock).square().sum(1) < 0.5).float()
