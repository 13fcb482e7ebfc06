"""The velocity task: an Isaac Lab `ManagerBasedRLEnv` assembled from a robot's YAML and `train-loco`'s settings."""

import math
import re
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from isaaclab import managers
from isaaclab.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg
from isaaclab.utils.noise import UniformNoiseCfg

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.tasks.loco import events, rewards
from sinew.tasks.loco.commands import BATCH, Velocity
from sinew.tasks.loco.curriculum import Curriculum
from sinew.tasks.loco.layout import Layout
from sinew.tasks.loco.motors import Motors, physics_steps
from sinew.tasks.loco.state import State
from sinew.tasks.physics.scene import keep_geoms, open_env, scene_cfg, simulation_cfg
from sinew.tasks.refine.model import RsModel
from sinew.tasks.terrain import Terrain


class LocoEnv(ManagerBasedRLEnv):
    """Holds what several terms share. Terms read `state`, `command`, `motors` and `curriculum`."""

    def __init__(
        self, cfg: Any, layout: Layout, settings: TrainLoco, rs: RsModel | None, terrain: Terrain | None
    ) -> None:
        self.robot, self.layout, self.settings, self.rs, self.terrain = layout.robot, layout, settings, rs, terrain
        super().__init__(cfg)

    def load_managers(self) -> None:
        tensor = partial(torch.tensor, dtype=torch.float32, device=self.device)
        self.state = State(self, self.robot, self.terrain.heights() if self.terrain else np.zeros((1, 1)))
        self.state.measure()
        self.curriculum = Curriculum(self)
        self.friction = torch.zeros(self.num_envs, 1, device=self.device)
        self.air_time = torch.zeros(self.num_envs, len(self.robot.feet), device=self.device)  # s
        self.foot_radius = tensor([foot.radius for foot in self.robot.feet])
        self.foot_sides, self.splay = tensor(self.layout.anatomy.sides), tensor(self.layout.anatomy.splay)
        self.footprint = torch.cartesian_prod(*[tensor([-0.3, -0.15, 0, 0.15, 0.3])] * 2)  # m, around the base
        spreads = [self.settings.shaping.posture.get(group, [0.1, 0.35]) for group in self.robot.column("group")]
        self.posture_spread = tensor(spreads).T
        self.soft_limits = self.scene["robot"].data.soft_joint_pos_limits.torch[0].T - self.state.home
        self.others = [i for i in range(self.scene["contacts"].num_sensors) if i not in self.state.foot_sensors]
        super().load_managers()

    @property
    def command(self) -> Velocity:
        return self.command_manager.get_term("velocity")

    @property
    def motors(self) -> Motors:
        return self.action_manager.get_term("motors")

    def step(self, action: torch.Tensor) -> Any:
        limit = self.settings.control.action_clip
        observations, reward, fell, *rest = super().step(action.clamp(-limit, limit))
        if self.settings.shaping.floor:
            reward = torch.where(fell, reward, reward.clamp(min=0))
        return observations, reward, fell, *rest

    def body_forces(self) -> torch.Tensor:
        """Newtons on every body that is not a foot."""
        return self.scene["contacts"].data.net_forces_w.torch[:, self.others].norm(dim=-1)

    def _reset_idx(self, env_ids: Any) -> None:
        super()._reset_idx(env_ids)
        self.air_time[env_ids] = 0.0
        self.state.measure()


def blew_up(env: LocoEnv) -> torch.Tensor:
    """The first term that Isaac Lab calls after the physics, so it also takes the step's measurements."""
    env.state.measure()
    env.command.follow()
    env.landed = (env.air_time > 0) * env.state.foot_contact
    env.air_time = (env.air_time + env.step_dt) * (1 - env.state.foot_contact)
    return env.state.blown_up > 0


def fell_over(env: LocoEnv) -> torch.Tensor:
    limits, state = env.settings.physics, env.state
    if env.common_step_counter % limits.fall_every:
        return torch.zeros_like(env.reset_buf)
    fallen = state.projected_gravity[:, 2] > -math.cos(limits.max_tilt)
    fallen |= state.base_height[:, 0] < limits.min_height * env.robot.height
    if limits.max_body_force is not None:
        fallen |= (env.body_forces() > limits.max_body_force).any(1)
    return fallen


def time_out(env: LocoEnv) -> torch.Tensor:
    return (env.episode_length_buf >= env.max_episode_length) & (env.common_step_counter % BATCH == 0)


def observe(env: LocoEnv, name: str) -> torch.Tensor:
    match name:
        case "velocity_commands":
            return env.command.velocity
        case "gait_phase":
            return env.command.phase
        case "mean_error":
            return env.command.mean_error
        case "mean_speed":
            return env.command.mean_speed
        case "last_action":
            return env.action_manager.action
        case "friction":
            return env.friction
        case "terrain_level":
            return (env.curriculum.rough * (3.0 + env.curriculum.level))[:, None]
        case "foot_air_time":
            return env.air_time
        case "foot_force":
            force = env.state.foot_force.flatten(1)
            return force.sign() * force.abs().log1p()
    return getattr(env.state, name)


def open_task(
    robot: Robot, settings: TrainLoco, rs: RsModel | None = None, device: str = "cpu", seed: int = 0
) -> AbstractContextManager[LocoEnv]:
    physics, layout = settings.physics, Layout(robot, settings)
    terrain = Terrain(settings.shaping.step_height) if settings.terrain == "rough" else None
    feet = [geom for foot in robot.feet for geom in foot.geoms]
    edits = [partial(keep_geoms, names=feet)] if physics.collide == "feet" else []
    decimation = physics_steps(layout.period, rs)
    dt = layout.period / decimation
    contacts = (8 if terrain else 4) * len(feet) + (24 if physics.collide == "all" else 0)
    randomise, noise = settings.randomise, asdict(settings.noise)
    noise["joint_vel_rel"] *= torch.ones(layout.actions, device=device)
    noise["joint_vel_rel"][[last for last, _ in layout.anatomy.ends]] *= settings.noise.last_joint
    scene = scene_cfg(robot, settings.ppo.envs, edits, ground=[terrain.add_to] if terrain else [])
    if physics.collide == "feet":
        scene.contacts.prim_path += f"/({'|'.join(re.escape(foot.body) for foot in robot.feet)})"
    cfg = ManagerBasedRLEnvCfg(
        sim=simulation_cfg(dt, math.ceil(dt / physics.dt - 1e-6), device, physics.engine, contacts),
        scene=scene,
        decimation=decimation,
        seed=seed,
        episode_length_s=physics.episode,
        compute_final_obs=True,
        commands=SimpleNamespace(velocity=managers.CommandTermCfg(Velocity, tuple(settings.commands.resample))),
        actions=SimpleNamespace(motors=managers.ActionTermCfg(class_type=Motors, asset_name="robot")),
        observations=SimpleNamespace(policy=_group(layout.inputs, noise), critic=_group(layout.critic, {})),
        rewards={
            name: managers.RewardTermCfg(func=getattr(rewards, name), weight=weight)
            for name, weight in asdict(settings.rewards).items()
            if weight
        },
        terminations=SimpleNamespace(
            blew_up=managers.TerminationTermCfg(func=blew_up),
            fell_over=managers.TerminationTermCfg(func=fell_over),
            time_out=managers.TerminationTermCfg(func=time_out, time_out=True),
        ),
        events=SimpleNamespace(
            body=managers.EventTermCfg(func=events.randomise_body, mode="startup"),
            reset=managers.EventTermCfg(func=events.reset_robot, mode="reset"),
            push=managers.EventTermCfg(func=events.push, mode="interval", interval_range_s=tuple(randomise.push_every)),
        ),
        curriculum={"terrain": managers.CurriculumTermCfg(func=_grade)} if terrain else None,
    )
    return open_env(partial(LocoEnv, layout=layout, settings=settings, rs=rs, terrain=terrain), cfg)


def _grade(env: LocoEnv, env_ids: Any) -> None:
    env.curriculum.grade(env_ids)


def _group(names: list[str], noise: dict[str, Any]) -> Any:
    group = managers.ObservationGroupCfg(enable_corruption=bool(noise))
    for name in names:
        size = noise.get(name)
        added = UniformNoiseCfg(n_min=-size, n_max=size) if size is not None else None
        setattr(group, name, managers.ObservationTermCfg(func=observe, params={"name": name}, noise=added))
    return group
