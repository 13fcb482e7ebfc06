"""Velocity commands, the gait clock that goes with them, and how well they are being followed."""

import math
from typing import Any

import torch
from isaaclab.managers import CommandTerm
from isaaclab.utils.math import wrap_to_pi

from sinew.tasks.runner import STANDING

# Which of (vx, vy, wz) each kind of command uses: standing, straight, sideways, turning, all at once.
KINDS = ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1))
SMOOTHING = 0.2  # s, over which the velocity error is averaged, so that the sway within a stride cancels
CRUISING = 0.4  # s, the same for the speed that cruise control follows; any quicker and its loop rings
BATCH = 10  # steps; time-outs and new commands wait for one in this many, as serving one robot costs as much as many
RUNNING = 1.3  # m/s, above which sideways and turning commands shrink


class Velocity(CommandTerm):
    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.settings, self.gait = env.settings.commands, env.settings.gait
        envs, device = self.num_envs, self.device
        self.ranges = torch.tensor([self.settings.vx, self.settings.vy, self.settings.wz], device=device).T
        self.kinds = torch.tensor(KINDS, dtype=torch.float32, device=device)
        self.odds = torch.tensor(self.settings.kinds, device=device)
        self.leads = torch.tensor([foot.phase for foot in env.robot.feet], device=device)
        self.share = self.settings.start  # of the range of speeds, set by the curriculum
        self.velocity = torch.zeros(envs, 3, device=device)
        self.mean_error = torch.zeros(envs, 3, device=device)  # command less velocity, low-passed
        self.mean_speed = torch.zeros(envs, 1, device=device)  # m/s forward, low-passed
        self.goal = torch.zeros(envs, device=device)  # rad, the heading to steer to
        self.steered = torch.zeros(envs, dtype=torch.bool, device=device)
        self.clock_start = torch.zeros(envs, device=device)
        self.asked = torch.zeros(envs, device=device)  # m that this episode's commands add up to
        self.covered = torch.zeros(envs, device=device)  # m moved along them

    @property
    def command(self) -> torch.Tensor:
        return self.velocity

    def reset(self, env_ids: Any = None) -> dict[str, torch.Tensor]:
        self.mean_error[env_ids] = self.mean_speed[env_ids] = self.asked[env_ids] = self.covered[env_ids] = 0.0
        self.clock_start[env_ids] = torch.rand_like(self.clock_start[env_ids])
        return super().reset(env_ids)

    def compute(self, dt: float) -> None:
        if self._env.common_step_counter % BATCH == 0:
            super().compute(BATCH * dt)
        else:
            self._update_command()

    def follow(self) -> None:
        """Account for the step just taken, and work out what the gait asks of each foot now."""
        state, dt = self._env.state, self._env.step_dt
        actual = torch.cat([state.base_lin_vel[:, :2], state.base_ang_vel[:, 2:]], dim=1)
        self.error = self.velocity - actual
        self.mean_error.lerp_(self.error, dt / SMOOTHING)
        self.mean_speed.lerp_(actual[:, :1], dt / CRUISING)
        self.speed = self.velocity[:, :2].norm(dim=1)
        self.asked.add_(self.speed, alpha=dt)
        along = (actual[:, :2] * self.velocity[:, :2]).sum(1) / self.speed.clamp(min=1e-6)
        self.covered.add_(along, alpha=dt)
        self.moving = self._moving()
        share = (self.gait.swing + self.gait.swing_per_speed * self.speed).clamp(max=self.gait.swing_max)[:, None]
        # Each foot's swing is centred on three quarters of its cycle. `swing` runs from 0 to 1 through it.
        self.swing = ((self._cycle()[:, None] + self.leads) % 1 - 0.75) / share + 0.5
        self.swinging = ((self.swing - 0.5).abs() < 0.5) * self.moving[:, None]

    @property
    def phase(self) -> torch.Tensor:
        angle = 2 * math.pi * self._cycle()
        return torch.stack([angle.sin(), angle.cos()], dim=1) * self._moving()[:, None]

    def _cycle(self) -> torch.Tensor:
        return self.clock_start.add(self._env.episode_length_buf, alpha=self._env.step_dt / self.gait.period)

    def _moving(self) -> torch.Tensor:
        return (self.velocity.norm(dim=1) >= STANDING).float()

    def _resample_command(self, env_ids: Any) -> None:
        rough = self._env.curriculum.rough[env_ids]
        count = len(rough)
        kind = torch.multinomial(self.odds, count, replacement=True)
        # Both ends of a range shrink toward zero at first; the nearer end less, so that it is not lost.
        reach = self.ranges.abs().amax(0) * self.ranges.new_tensor([self.share, self.share, 1.0])
        if self.settings.grow_at is None:
            reach[1] = reach[0]
            low, high = self.ranges.clamp(-reach, reach)
        else:
            low, high = self.ranges * reach / self.ranges.abs().amax(0)
        velocity = torch.lerp(low, high, torch.rand(count, 3, device=self.device)) * self.kinds[kind]
        if self.settings.fast:
            pick, place = torch.rand(2, count, device=self.device)
            velocity[:, 0] = torch.where(
                pick < self.settings.fast, high[0] * (1 - 0.6 * place) * self.kinds[kind, 0], velocity[:, 0]
            )
        if not self.settings.heading:
            velocity[:, 1:] *= (RUNNING / velocity[:, :1].abs()).clamp(max=1.0) ** 2
        goal = (2 * torch.rand(count, device=self.device) - 1) * math.pi
        if self._env.terrain:
            # Off flat ground, most robots walk along their lane, so that they meet what is in it.
            crossing = rough & ((kind == 1) | (kind == 4))
            walk = self.settings.rough_speed * (0.35 + 0.65 * torch.rand(count, device=self.device))
            velocity[:, 0] = torch.where(crossing, walk, velocity[:, 0])
            velocity[:, 1] *= torch.where(rough, 0.3, 1.0)
            goal = torch.where(crossing, self._env.curriculum.bearing[env_ids] + 0.08 * goal, goal)
            self.steered[env_ids] = crossing | ((kind > 0) & self.settings.heading)
        else:
            self.steered[env_ids] = (kind > 0) & self.settings.heading
        self.velocity[env_ids], self.goal[env_ids] = velocity, goal

    def _update_command(self) -> None:
        if self.settings.heading or self._env.terrain:
            turn = (0.5 * wrap_to_pi(self.goal - self._env.state.heading)).clamp(*self.settings.wz)
            self.velocity[:, 2] = torch.where(self.steered, turn, self.velocity[:, 2])

    def _update_metrics(self) -> None:
        """`follow` does this before the rewards that need it; Isaac Lab would call it after them."""
