"""Friction, resets and pushes. Isaac Lab's own events randomise the base's mass and its centre."""

import math
from functools import partial
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import EventTermCfg, ManagerTermBase
from isaaclab.utils.math import sample_uniform
from torch import Tensor

from sinew.tasks.capture.stages import if_any
from sinew.tasks.mdp.commands import BATCH
from sinew.tasks.mdp.env import EnvIds
from sinew.tasks.physics.solver import set_friction
from sinew.tasks.velocity.terrain import FLAT_Y, STARTS

if TYPE_CHECKING:
    from sinew.tasks.velocity.env import VelocityEnv

SCATTER = 0.5  # m either way, on flat ground
ALONG, ACROSS, ASKEW = 0.2, 1.5, 0.3  # m, m and rad either way, at the start of a lane
STRETCH = STARTS[1][0] - STARTS[0][0]  # m
STOP = 0.07  # rad beyond the travel that is free of cost
FOOTPRINT = (-0.3, -0.15, 0.0, 0.15, 0.3)  # m from the base on each axis: the robot starts above the highest of these
CLEARANCE = 0.02  # share of the robot's height that it starts above the ground,
CLEARANCE_PER_RAD = 0.3  # and more for each rad that its joints may be off their home
SLIPPERY = 1 / 3  # of the range of frictions, at its low end
SOFTEST_SHOVE = 0.4  # share of the hardest


def randomise_friction(env: "VelocityEnv", env_ids: EnvIds, limits: list[float], slippery: float = 0.0) -> None:
    """One friction for all of a robot's geoms, which the critic is told. Isaac Lab's event draws one for each."""
    place = torch.rand(env.num_envs, device=env.device)
    if slippery:
        place = torch.where(torch.rand_like(place) < slippery, SLIPPERY * place, place)
    env.friction[:, 0] = limits[0] + place * (limits[1] - limits[0])
    set_friction(env.scene["robot"], env.friction[:, 0])


def add_stops(env: "VelocityEnv", env_ids: EnvIds, share: float) -> None:
    """Stop the joints of some robots just beyond `env.travel`, so that a policy needs neither room nor a stop."""
    robot = env.scene["robot"]
    own = robot.data.joint_pos_limits.torch
    low, high = env.state.home + env.travel + env.travel.new_tensor([[-STOP], [STOP]])
    stopped = torch.rand(env.num_envs, 1, 1, device=env.device) < share
    limits = torch.where(stopped, own.clamp(low[:, None], high[:, None]), own)
    robot.write_joint_position_limit_to_sim_index(limits=limits)


class ResetRobot(ManagerTermBase):
    """Stand at rest within `spread` rad of the home pose: on flat ground, or on the lane that the curriculum names."""

    def __init__(self, cfg: EventTermCfg, env: "VelocityEnv") -> None:
        super().__init__(cfg, env)
        self.footprint = torch.cartesian_prod(*[torch.tensor(FOOTPRINT, device=self.device)] * 2)
        self.starts, self.bearings = torch.tensor(STARTS, device=self.device).T

    def __call__(self, env: "VelocityEnv", env_ids: EnvIds, spread: float, anywhere: float = 0.0) -> None:
        mask, lanes = env.as_mask(env_ids), env.lanes
        first, second, turn = sample_uniform(-1.0, 1.0, (3, self.num_envs), self.device)
        x, y, yaw, ground = SCATTER * first, SCATTER * second, math.pi * turn, torch.zeros_like(first)
        if env.terrain:
            start = torch.randint_like(lanes.level, len(STARTS))
            torch.where(mask, self.bearings[start] + math.pi * lanes.tail_first, lanes.bearing, out=lanes.bearing)
            along = self.starts[start] + ALONG * first
            if anywhere:  # within the stretch up to the next start
                ahead = STRETCH * torch.rand_like(x) * self.bearings[start].cos()
                along = torch.where(torch.rand_like(x) < anywhere, along + ahead, along)
            x = torch.where(lanes.rough, along, x)
            middle = env.terrain.lane_centre(lanes.kind, lanes.level)
            y = torch.where(lanes.rough, middle + ACROSS * second, FLAT_Y + y)
            yaw = torch.where(lanes.rough, lanes.bearing + ASKEW * turn, yaw)
            ground = env.ground.height_at(torch.stack([x, y], 1)[:, None] + self.footprint).amax(1)
        z = ground + env.cfg.robot.height * (1 + CLEARANCE + CLEARANCE_PER_RAD * spread)
        level = torch.zeros_like(x)
        pose = torch.stack([x, y, z, level, level, (yaw / 2).sin(), (yaw / 2).cos()], 1)
        joints = env.state.home + sample_uniform(-spread, spread, env.state.joint_pos_rel.shape, self.device)
        robot = env.scene["robot"]
        robot.write_root_link_pose_to_sim_mask(root_pose=pose, env_mask=mask, skip_forward=True)
        robot.write_root_com_velocity_to_sim_mask(
            root_velocity=pose.new_zeros(self.num_envs, 6), env_mask=mask, skip_forward=True
        )
        # This last write has Isaac Lab recompute the bodies' poses and velocities.
        robot.write_joint_state_to_sim_mask(position=joints, velocity=torch.zeros_like(joints), env_mask=mask)


class Push(ManagerTermBase):
    """Every `interval` s, add up to `size` to the base's velocity: m/s on each axis, then rad/s."""

    _env: "VelocityEnv"

    def __init__(self, cfg: EventTermCfg, env: "VelocityEnv") -> None:
        super().__init__(cfg, env)
        self.size = torch.tensor(cfg.params["size"], device=self.device)
        self.time_left = self._draw_interval()

    def reset(self, env_ids: EnvIds = None) -> None:
        torch.where(self._env.as_mask(env_ids), self._draw_interval(), self.time_left, out=self.time_left)

    def __call__(self, env: "VelocityEnv", env_ids: EnvIds, size: list[float], interval: list[float]) -> None:
        self.time_left -= env.step_dt
        due = (self.time_left <= 0) & (env.step_count % BATCH == 0)
        if_any(due, partial(self._push, due))

    def _push(self, due: Tensor) -> None:
        # Written in place: Isaac Lab's writer would treat the push as a reset and drop the solver's warm start.
        velocity = self._env.scene["robot"].data.root_com_vel_w.torch
        velocity += due[:, None] * self.size * sample_uniform(-1.0, 1.0, velocity.shape, self.device)
        self.reset(due)

    def _draw_interval(self) -> Tensor:
        return sample_uniform(*self.cfg.params["interval"], self.num_envs, self.device)


class Shove(ManagerTermBase):
    """Knock robots on flat ground off their balance. `size` in m/s and `every` in s are for standing, and walking.

    A shove comes from the side, where a quadruped is weakest, with a standard deviation of `askew` rad.
    """

    _env: "VelocityEnv"

    def reset(self, env_ids: EnvIds = None) -> None:
        """Shoves come at random, so there is no timer to restart."""

    def __call__(
        self, env: "VelocityEnv", env_ids: EnvIds, size: list[float], every: list[float], askew: float
    ) -> None:
        due = env.step_count % BATCH == 0
        if_any(due, partial(self._shove, due, size, every, askew))

    def _shove(self, due: Tensor, size: list[float], every: list[float], askew: float) -> None:
        env, walking = self._env, self._env.command.moving
        chance, strength, side = torch.rand(3, self.num_envs, device=self.device)
        hit = due & ~env.lanes.rough & (chance * (every[0] + walking * (every[1] - every[0])) < BATCH * env.step_dt)
        hardest = env.ramp * (size[0] + walking * (size[1] - size[0]))
        speed = hit * hardest * (SOFTEST_SHOVE + (1 - SOFTEST_SHOVE) * strength)
        angle = env.state.heading + math.pi * (side.round() - 0.5) + askew * torch.randn_like(side)
        velocity = env.scene["robot"].data.root_com_vel_w.torch
        velocity[:, :2] += speed[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)
