"""Observation terms, each of shape (envs, width). conf/terms.yaml declares their names, mirrors and noise."""

from dataclasses import MISSING
from typing import TYPE_CHECKING, Any

import torch
from isaaclab.utils.configclass import configclass
from isaaclab.utils.noise import NoiseCfg, UniformNoiseCfg
from torch import Tensor

if TYPE_CHECKING:
    from sinew.tasks.velocity.env import VelocityEnv

ROUGH_OFFSET = 3.0  # sets the easiest rough level apart from flat ground


def base_ang_vel(env: "VelocityEnv") -> Tensor:
    return env.state.base_ang_vel


def projected_gravity(env: "VelocityEnv") -> Tensor:
    return env.state.projected_gravity


def base_roll_pitch(env: "VelocityEnv") -> Tensor:
    return env.state.base_roll_pitch


def velocity_commands(env: "VelocityEnv") -> Tensor:
    return env.command.velocity


def gait_phase(env: "VelocityEnv") -> Tensor:
    return env.command.phase


def joint_pos_rel(env: "VelocityEnv") -> Tensor:
    """As the encoders read it."""
    return env.state.joint_pos_rel + env.motors.encoder_bias


def joint_vel_rel(env: "VelocityEnv") -> Tensor:
    return env.state.joint_vel


def last_action(env: "VelocityEnv") -> Tensor:
    return env.action_manager.action


def base_lin_vel(env: "VelocityEnv") -> Tensor:
    return env.state.base_lin_vel


def terrain_heights(env: "VelocityEnv") -> Tensor:
    return env.state.terrain_heights


def base_height(env: "VelocityEnv") -> Tensor:
    return env.state.base_height


def terrain_level(env: "VelocityEnv") -> Tensor:
    return (env.lanes.rough * (ROUGH_OFFSET + env.lanes.level))[:, None]


def mean_error(env: "VelocityEnv") -> Tensor:
    return env.command.mean_error


def mean_speed(env: "VelocityEnv") -> Tensor:
    return env.command.mean_speed


def friction(env: "VelocityEnv") -> Tensor:
    return env.friction


def foot_height(env: "VelocityEnv") -> Tensor:
    return env.state.foot_height


def foot_contact(env: "VelocityEnv") -> Tensor:
    return env.state.foot_contact


def foot_air_time(env: "VelocityEnv") -> Tensor:
    return env.state.air_time


def foot_force(env: "VelocityEnv") -> Tensor:
    """Compressed by a logarithm."""
    force = env.state.foot_force.flatten(1)
    return force.sign() * force.abs().log1p()


def uniform_noise(values: Tensor, cfg: UniformNoiseCfg) -> Tensor:
    """Isaac Lab's, in half as many operations."""
    return torch.empty_like(values).uniform_(cfg.n_min, cfg.n_max).add_(values)


def noise_by_value(values: Tensor, cfg: "NoiseByValueCfg") -> Tensor:
    if not isinstance(cfg.half_widths, Tensor):
        cfg.half_widths = values.new_tensor(cfg.half_widths)
    return torch.addcmul(values, cfg.half_widths, torch.empty_like(values).uniform_(-1, 1))


@configclass
class NoiseByValueCfg(NoiseCfg):
    """Uniform noise with a width for each value. Isaac Lab's takes a tensor for that, which its tools cannot store."""

    func = noise_by_value
    half_widths: Any = MISSING
