"""Velocity commands, the gait clock that goes with them, and how well they are being followed."""

import math
from functools import partial
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CommandTerm, CommandTermCfg
from isaaclab.utils.configclass import configclass
from isaaclab.utils.math import sample_uniform, wrap_to_pi
from torch import Tensor

from sinew.conf.loco import REFLEX_CYCLES, REFLEX_REST, Commands, Gait
from sinew.tasks.capture.stages import if_any
from sinew.tasks.mdp.env import EnvIds
from sinew.tasks.policies.runner import STANDING
from sinew.tasks.velocity.stride import first_steps

if TYPE_CHECKING:
    from sinew.tasks.velocity.env import VelocityEnv

# Which of (vx, vy, wz) each kind of command uses: standing, straight, sideways, turning, all at once.
KINDS = ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1))
SMOOTHING = 0.2  # s, over which the velocity error is averaged, so that the sway within a stride cancels
CRUISING = 0.4  # s, the same for the speed that cruise control follows; any quicker and its loop rings
BATCH = 10  # steps; time-outs, pushes and new commands wait for one in this many: one robot costs as much as many
OFF_BALANCE = 0.2  # m/s, from which a standing robot counts as catching itself; at twice this, fully
NERVES = (0.8, 1.3)  # factors on the speed that starts the reflex, since an export can only estimate it
WAIT = 0.7  # s, of a stand at the start of an episode
FAST = 0.4  # share of the top speed, above which a forward speed counts as fast
# Off flat ground:
SLOWEST_CROSSING = 0.35  # share of `rough_speed`
SIDESTEP = 0.3  # share of vy that is kept


class VelocityCommand(CommandTerm):
    cfg: "VelocityCommandCfg"
    _env: "VelocityEnv"

    def __init__(self, cfg: "VelocityCommandCfg", env: "VelocityEnv") -> None:
        super().__init__(cfg, env)
        ranges, feet = cfg.ranges, env.cfg.robot.feet

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(self.num_envs, *shape, device=self.device)

        self.velocity = env.state.command  # vx, vy in m/s and the yaw rate in rad/s, in the base's frame
        self.limits = self.velocity.new_zeros(2, 3)  # the lowest and the highest that are drawn
        self.set_share(ranges.start)
        self.kinds = self.velocity.new_tensor(KINDS)
        self.kind_edges = self.velocity.new_tensor(ranges.kinds).cumsum(0)[:-1] / sum(ranges.kinds)
        self.leads = self.velocity.new_tensor([foot.phase for foot in feet])
        self.goal, self.steered = zeros(), zeros().bool()  # rad, the heading to steer to, and whether to
        self.clock_start = zeros()  # cycles
        self.steps_until = zeros()  # the cycle at which the stepping reflex stops
        self.first_steps = first_steps(env.cfg.robot)
        self.startled_at = cfg.reflex * sample_uniform(*NERVES, self.num_envs, self.device)  # m/s
        self.given_at = zeros().long()  # the step at which each command was drawn

        # `follow` keeps these up to date.
        self.error = zeros(3)  # command less velocity
        self.mean_error = zeros(3)  # the same, low-passed
        self.mean_speed = zeros(1)  # m/s forward, low-passed
        self.speed, self.moving = zeros(), zeros()  # m/s that are asked for; 0 or 1
        self.catching = zeros()  # 1 while the stepping reflex runs
        self.along = zeros()  # m/s, in the direction that is asked for
        self.off_balance = zeros()  # from 0 to 1: told to stand, and moving all the same
        self.asked, self.covered = zeros(), zeros()  # m that this episode's commands add up to, and m moved along them
        self.swing, self.swinging = zeros(len(feet)), zeros(len(feet))  # from 0 to 1 through a foot's swing; 0 or 1

    @property
    def command(self) -> Tensor:
        return self.velocity

    @property
    def phase(self) -> Tensor:
        """The sine and cosine of the gait clock, or zeros at a stand."""
        angle = 2 * math.pi * self._cycle()
        return torch.stack([angle.sin(), angle.cos()], dim=1) * self._is_moving()[:, None]

    def set_share(self, share: float) -> None:
        """Draw from this share of the range of speeds. The curriculum calls it between steps."""
        self.share = share
        self.limits.copy_(torch.tensor(self.cfg.ranges.ranges(share)).T)

    def reset(self, env_ids: EnvIds = None) -> dict[str, Tensor]:
        mask = self._env.as_mask(env_ids)
        for average in (self.mean_error, self.mean_speed):
            average.masked_fill_(mask[:, None], 0)
        for distance in (self.asked, self.covered):
            distance.masked_fill_(mask, 0)
        torch.where(mask, torch.rand_like(self.clock_start), self.clock_start, out=self.clock_start)
        self.steps_until.masked_fill_(mask, -1)
        self._resample_command(mask)
        if self.cfg.ranges.wait:
            waits = mask & (torch.rand_like(self.speed) < self.cfg.ranges.wait)
            self.velocity.masked_fill_(waits[:, None], 0)
            self.steered &= ~waits
            self.time_left.masked_fill_(waits, WAIT)
        return {}

    def compute(self, dt: float) -> None:
        self.time_left -= dt
        expired = (self.time_left <= 0) & (self._env.step_count % BATCH == 0)
        if_any(expired, partial(self._resample_command, expired))
        self._update_command()

    def follow(self) -> None:
        """Account for the step just taken, and work out what the gait asks of each foot now."""
        state, dt, gait = self._env.state, self._env.step_dt, self.cfg.gait
        actual = torch.cat([state.base_lin_vel[:, :2], state.base_ang_vel[:, 2:]], dim=1)
        torch.sub(self.velocity, actual, out=self.error)
        self.mean_error.lerp_(self.error, dt / SMOOTHING)
        self.mean_speed.lerp_(actual[:, :1], dt / CRUISING)
        self.speed.copy_(self.velocity[:, :2].norm(dim=1))
        self.asked.add_(self.speed, alpha=dt)
        torch.div((actual[:, :2] * self.velocity[:, :2]).sum(1), self.speed.clamp(min=1e-6), out=self.along)
        self.covered.add_(self.along, alpha=dt)
        if self.cfg.reflex:
            self._step_if_shoved()
        self.moving.copy_(self._is_moving())
        if self.cfg.reflex:
            torch.mul(self.moving, ~self._is_told_to_move(), out=self.catching)
        drift = torch.maximum(self.error[:, :2].norm(dim=1), self.mean_error[:, :2].norm(dim=1))
        torch.mul((drift / OFF_BALANCE - 1).clamp(0, 1), 1 - self.moving, out=self.off_balance)
        share = (gait.swing + gait.swing_per_speed * self.speed).clamp(max=gait.swing_max)[:, None]
        # Each foot's swing is centred on three quarters of its cycle.
        from_middle = ((self._cycle()[:, None] + self.leads) % 1 - 0.75) / share
        torch.add(from_middle, 0.5, out=self.swing)
        torch.mul(from_middle.abs() < 0.5, self.moving[:, None], out=self.swinging)

    def _cycle(self) -> Tensor:
        return self.clock_start.add(self._env.episode_length_buf, alpha=self._env.step_dt / self.cfg.gait.period)

    def _is_told_to_move(self) -> Tensor:
        return self.velocity.norm(dim=1) >= STANDING

    def _is_moving(self) -> Tensor:
        told = self._is_told_to_move()
        return told | (self._cycle() < self.steps_until) if self.cfg.reflex else told

    def _step_if_shoved(self) -> None:
        """The clock of lightning_modules/loco/reflex.py: it runs on after a walk, and starts after a shove."""
        has_rested = ~self._is_told_to_move() & (self._cycle() > self.steps_until + REFLEX_REST)
        is_shoved = has_rested & (self.error[:, :2].norm(dim=1) > self.startled_at)
        to_left, to_right = self.first_steps
        start = to_right + (to_left - to_right) * (self.error[:, 1] < 0)
        self.clock_start += is_shoved * ((start - self._cycle()) % 1)
        # Less a little, so that rounding does not add a cycle to one that has just begun.
        end = (self._cycle() - 0.01).ceil() + REFLEX_CYCLES
        torch.where(is_shoved | self._is_told_to_move(), end, self.steps_until, out=self.steps_until)

    def _resample_command(self, mask: Tensor) -> None:
        """Draw for every environment, and keep the draws where `mask` is set."""
        ranges = self.cfg.ranges

        def draw(low: float = 0.0, high: float = 1.0) -> Tensor:
            return sample_uniform(low, high, self.num_envs, self.device)

        used = self.kinds[torch.bucketize(draw(), self.kind_edges, right=True)]
        low, high = self.limits
        places = torch.rand_like(self.velocity)
        if ranges.ends:
            places = ((places - ranges.ends / 2) / (1 - ranges.ends)).clamp(0, 1)
        velocity = torch.lerp(low, high, places)
        if ranges.fast:
            velocity[:, 0] = torch.where(draw() < ranges.fast, high[0] * draw(FAST), velocity[:, 0])
        velocity *= used
        if not ranges.heading:
            velocity[:, 1:] *= (ranges.running / velocity[:, :1].abs()).clamp(max=1.0) ** 2
        if ranges.reverse:
            reverses = (draw() < ranges.reverse) & self._is_told_to_move() & ~self.steered
            velocity = torch.where(reverses[:, None], (-self.velocity).clamp(low, high), velocity)
        goal, steered = draw(-math.pi, math.pi), used.any(1) & ranges.heading
        if self._env.terrain:
            # Off flat ground, most robots walk along their lane, so that they meet what is in it.
            lanes, top = self._env.lanes, ranges.rough_speed
            if ranges.roam is None:
                in_lane, crossing = lanes.rough, lanes.rough & (used[:, 0] > 0)
            else:
                in_lane = crossing = lanes.rough & (draw() >= ranges.roam)
            ahead = top * draw(SLOWEST_CROSSING)
            velocity[:, 0] = torch.where(crossing, torch.where(lanes.tail_first, -ahead, ahead), velocity[:, 0])
            velocity[:, 1] = torch.where(in_lane, SIDESTEP * velocity[:, 1], velocity[:, 1])
            velocity[:, :2] = torch.where(lanes.rough[:, None], velocity[:, :2].clamp(-top, top), velocity[:, :2])
            goal = torch.where(crossing, lanes.bearing + draw(-ranges.veer, ranges.veer), goal)
            steered = steered | crossing
        torch.where(mask[:, None], velocity, self.velocity, out=self.velocity)
        torch.where(mask, self._env.step_count, self.given_at, out=self.given_at)
        torch.where(mask, goal, self.goal, out=self.goal)
        torch.where(mask, steered, self.steered, out=self.steered)
        torch.where(mask, draw(*self.cfg.resampling_time_range), self.time_left, out=self.time_left)

    def _update_command(self) -> None:
        if self.cfg.ranges.heading or self._env.terrain:
            off = wrap_to_pi(self.goal - self._env.state.heading)
            turn = (self.cfg.ranges.steering * off).clamp(*self.cfg.ranges.wz)
            self.velocity[:, 2] = torch.where(self.steered, turn, self.velocity[:, 2])

    def _update_metrics(self) -> None:
        """`follow` does this before the rewards that need it; Isaac Lab would call it after them."""


@configclass
class VelocityCommandCfg(CommandTermCfg):
    class_type: type = VelocityCommand
    ranges: Commands = Commands()
    gait: Gait = Gait()
    reflex: float = 0.0  # m/s at which a standing robot steps; 0 never does
