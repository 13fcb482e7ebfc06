"""What gets harder over a run: the terrain under each robot, the top speed and the penalties.

`terrain_levels` acts at resets. The others are the task's schedule, which runs between steps, once a rollout.
"""

from typing import TYPE_CHECKING

import torch
import torch.distributed
from torch import Tensor

from sinew.tasks.mdp.env import EnvIds
from sinew.tasks.velocity.terrain import Terrain

if TYPE_CHECKING:
    from sinew.tasks.velocity.env import VelocityEnv

GOLDEN = 0.618034  # its multiples spread evenly over any run of robots
FIRST_PENALTIES = 0.1  # share of their weights
FASTEST_COMMANDS = 0.7  # share of the top speed above which a command counts toward its growth


class Lanes:
    """Which ground each robot is on."""

    def __init__(self, envs: int, device: str, terrain: Terrain) -> None:
        weights, self.levels = [kind.weight or 0.0 for kind in terrain.kinds.values()], terrain.levels
        self.edges = torch.tensor(weights, device=device).cumsum(0)[:-1] / (sum(weights) or 1)
        self.rough = torch.zeros(envs, dtype=torch.bool, device=device)
        self.kind = torch.zeros(envs, dtype=torch.long, device=device)
        self.level = torch.randint_like(self.kind, self.levels // 3)  # robots start on the easiest third
        self.bearing = torch.zeros(envs, device=device)  # rad, the heading in which each crosses its lane
        # A robot keeps to one way of crossing, so that its level says how good the policy is at that.
        self.tail_first = torch.arange(envs, device=device) * GOLDEN % 1 < terrain.tail_first
        self.fell = torch.zeros_like(self.rough)  # in its last episode
        self.share_out(terrain.flat_share)

    def share_out(self, flat_share: float) -> None:
        """A robot moves to its own kind of ground at its next reset."""
        place = (torch.arange(len(self.kind), device=self.kind.device) + 0.5) / len(self.kind)
        self.rough.copy_(place < 1 - flat_share)
        self.kind.copy_(torch.bucketize(place, (1 - flat_share) * self.edges))


def terrain_levels(env: "VelocityEnv", env_ids: EnvIds, demote: float, promote: float, trial: float = 1.5) -> None:
    """Move robots whose episodes have just ended up or down a level, by the share of the commanded distance covered.

    The measure is distance along the commands, not from the start, which would stall a robot told to turn. It counts
    once `trial` metres have been asked for, and a fall within twice that demotes.
    """
    lanes, ended = env.lanes, env.as_mask(env_ids)
    asked, covered, level = env.command.asked, env.command.covered, lanes.level
    fell = env.termination_manager.terminated
    up = ~fell & (asked > trial) & (covered > promote * asked)
    down = torch.where(fell, covered < 2 * trial, (asked > trial) & (covered < demote * asked))
    moved = (level + up.long() - down.long()).clamp(min=0)
    # From the last level a robot returns to the upper half.
    moved = torch.where(moved < lanes.levels, moved, torch.randint_like(level, lanes.levels // 2, lanes.levels))
    torch.where(ended, moved, level, out=level)
    torch.where(ended, fell, lanes.fell, out=lanes.fell)


def ramp(env: "VelocityEnv", env_ids: EnvIds, steps: int) -> None:
    """Grow the penalties to their weights, and a foot's lift to what rough ground needs."""
    share = min(1.0, FIRST_PENALTIES + env.common_step_counter / steps)
    env.ramp.fill_(share)
    env.reward_scales.copy_(torch.where(env.is_penalty, share, 1.0))


def speeds_by_tracking(
    env: "VelocityEnv", env_ids: EnvIds, after: float, tolerance: float = 0.55, growth: float = 0.004
) -> None:
    """From step `after`, widen the range of speeds while the fastest commands are followed within `tolerance` m/s."""
    command = env.command
    if command.share == 1:
        return
    fast = ~env.lanes.rough & (command.velocity[:, 0] > FASTEST_COMMANDS * command.share * command.cfg.ranges.vx[1])
    count, error = _over_workers(torch.stack([fast.sum(), (fast * command.mean_error[:, 0].abs()).sum()])).tolist()
    if error < tolerance * count and env.common_step_counter > after:
        command.set_share(min(1.0, command.share + growth))


def speeds_by_step(env: "VelocityEnv", env_ids: EnvIds, at: int) -> None:
    """Open the whole range of speeds at step `at`."""
    env.command.set_share(1.0 if env.common_step_counter >= at else env.command.cfg.ranges.start)


def leave_flat_ground(env: "VelocityEnv", env_ids: EnvIds, at: int, flat_share: float) -> None:
    """From step `at`, keep only this share of the robots on flat ground."""
    if env.common_step_counter >= at:
        env.lanes.share_out(flat_share)


def _over_workers(sums: Tensor) -> Tensor:
    """Every worker takes the same step, since the evidence is pooled."""
    if torch.distributed.is_initialized():
        torch.distributed.all_reduce(sums)
    return sums
