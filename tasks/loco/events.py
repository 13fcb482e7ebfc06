"""Randomisation, resets and pushes."""

import math
from typing import Any

import torch
from isaaclab.utils.math import sample_uniform

from sinew.tasks.physics.solver import set_friction
from sinew.tasks.terrain import FLAT_ORIGIN, LENGTH, lane_centre


def randomise_body(env: Any, _: Any) -> None:
    """Give each environment its own robot, once. Nothing is drawn again at a reset, so nothing can pile up."""
    ranges, robot = env.settings.randomise, env.scene["robot"]
    env.friction[:, 0] = sample_uniform(*ranges.friction, env.num_envs, env.device)
    set_friction(robot, env.friction[:, 0])
    masses, inertias = robot.data.body_mass.torch.clone(), robot.data.body_inertia.torch.clone()
    nominal = masses[:, 0].clone()
    masses[:, 0] = (nominal + sample_uniform(*ranges.mass, env.num_envs, env.device)).maximum(0.5 * nominal)
    inertias[:, 0] *= (masses[:, 0] / nominal)[:, None]
    robot.set_masses_index(masses=masses)
    robot.set_inertias_index(inertias=inertias)
    centres = robot.data.body_com_pos_b.torch.clone()
    centres[:, 0] += sample_uniform(-ranges.com, ranges.com, (env.num_envs, 3), env.device)
    robot.set_coms_index(coms=centres)


def reset_robot(env: Any, env_ids: Any) -> None:
    """Stand at rest near the home pose: anywhere on flat ground, or on the lane that the curriculum names."""
    robot, curriculum, spread = env.scene["robot"], env.curriculum, env.settings.randomise.start_pose
    env_ids = torch.arange(env.num_envs, device=env.device)[env_ids]
    count = len(env_ids)
    draw = sample_uniform(-1.0, 1.0, (4, count), env.device)
    pose = torch.zeros(count, 7, device=env.device)
    yaw = math.pi * draw[2]
    pose[:, :2] = 0.5 * draw[:2].T
    if env.terrain:
        rough = curriculum.rough[env_ids]
        # Most start on the floor between flights, facing the longer part of their lane.
        x = (draw[0].sign() * torch.where(draw[3] > 0, 6.0, 2.0) + LENGTH / 2) + 0.2 * draw[0]
        y = lane_centre(curriculum.kind[env_ids], curriculum.level[env_ids]) + 1.5 * draw[1]
        bearing = math.pi * (draw[0] > 0)
        curriculum.bearing[env_ids] = bearing
        pose[:, :2] = torch.where(rough[:, None], torch.stack([x, y], 1), pose[:, :2] + pose.new_tensor(FLAT_ORIGIN))
        yaw = torch.where(rough, bearing + 0.3 * draw[2], yaw)
        pose[:, 2] = env.state.ground(pose[:, None, :2] + env.footprint).amax(1)
    pose[:, 2] += env.robot.height * (1.02 + 0.3 * spread)
    pose[:, 5], pose[:, 6] = (yaw / 2).sin(), (yaw / 2).cos()
    joints = env.state.home + sample_uniform(-spread, spread, (count, len(env.state.home)), env.device)
    robot.write_root_link_pose_to_sim_index(root_pose=pose, env_ids=env_ids)
    robot.write_root_com_velocity_to_sim_index(root_velocity=pose.new_zeros(count, 6), env_ids=env_ids)
    robot.write_joint_state_to_sim_index(position=joints, velocity=torch.zeros_like(joints), env_ids=env_ids)


def push(env: Any, env_ids: torch.Tensor) -> None:
    """Add to the base's velocity. The robot feels it in the next physics step."""
    size = torch.tensor(env.settings.randomise.push, device=env.device)
    # Written in place: Isaac Lab's writer would treat the push as a reset and drop the solver's warm start.
    velocity = env.scene["robot"].data.root_com_vel_w.torch
    velocity[env_ids] += size * sample_uniform(-1.0, 1.0, (len(env_ids), 6), env.device)
