"""What gets harder over a run: the terrain under each robot, the top speed and the penalties."""

from collections.abc import Callable
from typing import Any

import torch

from sinew.tasks.terrain import LEVELS, SHARES

type Pool = Callable[[torch.Tensor], torch.Tensor]
"""Sums a tensor over all workers."""

PROMOTE, DEMOTE = 0.7, 0.45  # shares of the commanded distance
TRIAL = 1.5  # m that must have been asked for, before distance says anything; a fall within twice that demotes
TRACKED = 0.55  # m/s: the top speed grows while the fastest commands are followed this closely
GROWTH = 0.004  # of the range of speeds, each iteration


class Curriculum:
    def __init__(self, env: Any) -> None:
        self.env = env
        self._assign(env.settings.shaping.flat_share)
        self.level = torch.randint_like(self.kind, LEVELS // 3)
        self.bearing = torch.zeros(env.num_envs, device=env.device)  # rad, the way along its lane that each set off
        self.lift = env.settings.gait.lift  # m, that a walking foot should clear

    def grade(self, env_ids: Any) -> None:
        """Move robots whose episodes have just ended up or down a level.

        The measure is distance along the commands, not from the start, which would stall a robot told to turn.
        """
        command = self.env.command
        asked, covered = command.asked[env_ids], command.covered[env_ids]
        fell = self.env.termination_manager.terminated[env_ids]
        up = ~fell & (asked > TRIAL) & (covered > PROMOTE * asked)
        down = torch.where(fell, covered < 2 * TRIAL, (asked > TRIAL) & (covered < DEMOTE * asked))
        level = (self.level[env_ids] + up.long() - down.long()).clamp(min=0)
        # Those who pass the last level return to a random one, so that none is forgotten.
        self.level[env_ids] = torch.where(level < LEVELS, level, torch.randint_like(level, LEVELS // 3, LEVELS))

    def advance(self, pool: Pool) -> dict[str, float]:
        """Called between rollouts. Every worker takes the same step, since the evidence is pooled."""
        env, command, settings = self.env, self.env.command, self.env.settings
        fast = ~self.rough & (command.velocity[:, 0] > 0.7 * command.share * settings.commands.vx[1])
        sums = [fast, fast * command.mean_error[:, 0].abs(), self.rough, self.rough * self.level]
        count, error, rough, levels = pool(torch.stack([values.float().sum() for values in sums])).tolist()
        if settings.commands.grow_at is not None:
            command.share = 1.0 if env.common_step_counter >= settings.commands.grow_at else settings.commands.start
        elif error < TRACKED * count and env.common_step_counter > settings.shaping.ramp / 4:
            command.share = min(1.0, command.share + GROWTH)
        level = levels / max(rough, 1)
        self._apply()
        figures = {"command/top_speed": command.share * settings.commands.vx[1]}
        return figures | {"terrain/level": level} if env.terrain else figures

    def state_dict(self) -> dict[str, Any]:
        counter, share = self.env.common_step_counter, self.env.command.share
        return {"counter": counter, "share": share, "level": self.level.cpu()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.common_step_counter, self.env.command.share = state["counter"], state["share"]
        self.level.copy_(state["level"])
        self._apply()

    def _assign(self, flat_share: float) -> None:
        """Share out the kinds of ground. A robot moves to its own at its next reset."""
        env = self.env
        share = 1 - flat_share if env.terrain else 0.0
        place = (torch.arange(env.num_envs, device=env.device) + 0.5) / env.num_envs
        self.rough = place < share
        edges = share * torch.tensor(SHARES, device=env.device).cumsum(0)
        self.kind = torch.bucketize(place, edges).clamp(max=len(SHARES) - 1)

    def _apply(self) -> None:
        settings = self.env.settings
        if (late := settings.shaping.late_at) is not None and self.env.common_step_counter >= late:
            self._assign(settings.shaping.flat_share_late)
        ramp = min(1.0, 0.1 + self.env.common_step_counter / settings.shaping.ramp) if settings.shaping.ramp else 1.0
        self.lift = settings.gait.lift + ramp * (settings.gait.lift_rough - settings.gait.lift)
        for name in self.env.reward_manager.active_terms:
            if (weight := getattr(settings.rewards, name)) < 0:
                self.env.reward_manager.get_term_cfg(name).weight = ramp * weight
