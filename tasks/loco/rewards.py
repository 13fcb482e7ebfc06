"""Reward terms, each of shape (envs,). Their weights are in conf/presets; docs/train-loco.md cites their sources."""

import math
from typing import Any

import torch
from isaaclab.utils.math import matrix_from_quat
from torch import Tensor


def _square(values: Tensor) -> Tensor:
    return torch.linalg.vecdot(values, values)


def track_velocity(env: Any) -> Tensor:
    return torch.exp(-4 * _square(env.command.error[:, :2]))


def track_velocity_wide(env: Any) -> Tensor:
    """Still has a slope where the robot is far from the command."""
    return torch.exp(-0.7 * _square(env.command.error[:, :2]))


def track_velocity_level(env: Any) -> Tensor:
    """Counts bouncing as error."""
    return torch.exp(-4 * (_square(env.command.error[:, :2]) + 2 * env.state.base_lin_vel[:, 2] ** 2))


def track_mean_velocity(env: Any) -> Tensor:
    """Keeps its slope down to zero error, where a Gaussian is flat: this sets the final accuracy."""
    return torch.exp(-4 * env.command.mean_error[:, :2].norm(dim=1))


def track_mean_speed(env: Any) -> Tensor:
    """Fore and aft alone, where a biped's sway does not blunt it, and with a tail that still pulls at a run."""
    return 1 / (1 + 6 * env.command.mean_error[:, 0].abs())


def track_yaw(env: Any) -> Tensor:
    return torch.exp(-4 * env.command.error[:, 2] ** 2)


def track_yaw_level(env: Any) -> Tensor:
    """Counts rocking as error."""
    return torch.exp(-2 * (env.command.error[:, 2] ** 2 + 0.05 * roll_pitch_rate(env)))


def track_mean_yaw(env: Any) -> Tensor:
    return torch.exp(-4 * env.command.mean_error[:, 2].abs())


def contact_match(env: Any) -> Tensor:
    """The share of feet that are down or up as the clock asks. Standing asks for all down."""
    return (env.state.foot_contact - env.command.swinging).abs().mean(1)


def foot_lift(env: Any) -> Tensor:
    """How closely the feet follow an arch in swing. On rough terrain, stepping higher than the arch is free."""
    command, gait = env.command, env.settings.gait
    lift = gait.lift
    if env.terrain:  # the robot is blind, so it lifts high wherever it might meet a step: at a walk
        walking = (2 * (env.settings.commands.rough_speed + 0.7 - command.speed)).clamp(0, 1)
        lift = (lift + walking * (env.curriculum.lift - lift))[:, None]
    short = torch.sin(math.pi * command.swing) * command.swinging - env.state.foot_height / lift
    if env.terrain:
        short = torch.maximum(short, -short * (1 - command.swinging))
    return torch.exp(-4 * short**2).mean(1)


def foot_clearance(env: Any) -> Tensor:
    """Height error of each foot's point, weighted by its speed over the ground."""
    error = env.state.foot_height + env.foot_radius - env.settings.gait.lift
    return (error.abs() * env.state.foot_vel[..., :2].norm(dim=-1)).sum(1) * env.command.moving


def foot_slip(env: Any) -> Tensor:
    return torch.linalg.vecdot(env.state.foot_contact, _square(env.state.foot_vel[..., :2]))


def foot_spacing(env: Any) -> Tensor:
    """Metres by which each foot comes inside half its distance from the midline: real legs cannot cross."""
    return (0.5 * env.foot_sides.abs() - env.state.foot_side * env.foot_sides.sign()).clamp(min=0).sum(1)


def swing_force(env: Any) -> Tensor:
    """RSR's Eq. 12."""
    return (env.command.swinging * (1 - torch.exp(-_square(env.state.foot_force) / 50))).sum(1)


def stance_speed(env: Any) -> Tensor:
    """RSR's Eq. 13."""
    return ((1 - env.command.swinging) * (1 - torch.exp(-4 * _square(env.state.foot_vel[..., :2])))).sum(1)


def landing_force(env: Any) -> Tensor:
    """Newtons on the feet that have just touched down."""
    return (env.state.foot_force.norm(dim=-1) * env.landed).sum(1) * env.command.moving


def landing_speed(env: Any) -> Tensor:
    """Squared speed of feet that are about to land. A rigid leg can let the ground stop it; an elastic one skids."""
    velocity = env.state.foot_vel
    near = (1 - env.state.foot_height / 0.06).clamp(0, 1) * (velocity[..., 2] < 0)
    along = _square(velocity[..., :2]) / (1 + env.command.speed[:, None] ** 2)  # a run is allowed more
    return torch.linalg.vecdot(near, velocity[..., 2] ** 2 + along)


def stumble(env: Any) -> Tensor:
    """Feet that push against a riser more than they press down."""
    force = env.state.foot_force
    return (_square(force[..., :2]) > 4 * force[..., 2] ** 2).sum(1).float()


def vertical_speed(env: Any) -> Tensor:
    return env.state.base_lin_vel[:, 2] ** 2


def roll_pitch_rate(env: Any) -> Tensor:
    return _square(env.state.base_ang_vel[:, :2])


def tilt(env: Any) -> Tensor:
    """Away from a lean that grows with speed, which gives the hips room to extend."""
    forward, sideways, _ = env.state.projected_gravity.unbind(1)
    return (forward - env.settings.gait.lean * (env.command.velocity[:, 0] - 1).clamp(min=0)) ** 2 + sideways**2


def height(env: Any) -> Tensor:
    return (env.state.base_height[:, 0] - env.robot.height) ** 2


def angular_momentum(env: Any) -> Tensor:
    """Squared, of the whole robot about its centre of mass."""
    data = env.scene["robot"].data
    mass, centre, twist = data.body_mass.torch[..., None], data.body_com_pos_w.torch, data.body_com_vel_w.torch
    arm = centre - (mass * centre).sum(1, keepdim=True) / mass.sum(1, keepdim=True)
    axes = matrix_from_quat(data.body_link_quat_w.torch)
    spin = axes @ data.body_inertia.torch.unflatten(-1, (3, 3)) @ axes.mT @ twist[..., 3:, None]
    return _square((spin[..., 0] + mass * arm.cross(twist[..., :3], dim=-1)).sum(1))


def posture(env: Any) -> Tensor:
    spread = torch.lerp(env.posture_spread[0], env.posture_spread[1], env.command.moving[:, None])
    return torch.exp(-((env.state.joint_pos_rel / spread) ** 2).mean(1))


def splay(env: Any) -> Tensor:
    """Squared angles of the joints that do not swing a leg fore and aft."""
    return env.state.joint_pos_rel**2 @ env.splay


def stand_still(env: Any) -> Tensor:
    return _square(env.state.joint_pos_rel) * (1 - env.command.moving)


def joint_limits(env: Any) -> Tensor:
    """Radians outside the central 90% of each joint's range."""
    angles = env.state.joint_pos_rel
    return (angles - angles.clamp(*env.soft_limits)).abs().sum(1)


def joint_acceleration(env: Any) -> Tensor:
    return _square(env.motors.drive.acceleration)


def power(env: Any) -> Tensor:
    """Watts, driving and braking alike."""
    return (env.motors.drive.torque * env.state.joint_vel_rel).abs().sum(1)


def action_rate(env: Any) -> Tensor:
    return _square(env.action_manager.action - env.action_manager.prev_action)


def collisions(env: Any) -> Tensor:
    """Bodies other than the feet that touch something."""
    return (env.body_forces() > 1.0).sum(1).float()


def fell(env: Any) -> Tensor:
    return env.termination_manager.terminated.float()
