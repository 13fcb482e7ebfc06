"""Reward terms, each of shape (envs,). conf/terms.yaml names them, and conf/presets weighs them."""

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.utils.math import matrix_from_quat
from torch import Tensor

if TYPE_CHECKING:
    from sinew.tasks.velocity.env import VelocityEnv

LEAN_FROM = 1.0  # m/s
SLOWEST_PROGRESS = 0.3  # m/s; a slower command counts as this one
HIGH_STEP_MARGIN = 0.7  # m/s above the speed of rough ground, by which a robot no longer steps high,
HIGH_STEP_FADE = 0.5  # and m/s over which that fades
NO_EDGE, AN_EDGE = 0.05, 0.25  # shares of the robot's height, by which the ground ahead of a foot bends


def _square(values: Tensor) -> Tensor:
    return torch.linalg.vecdot(values, values)


def track_velocity(env: "VelocityEnv", std: float, vertical: float = 0.0) -> Tensor:
    """A Gaussian of the planar error, in m/s. `vertical` is the weight of bouncing in it."""
    error = _square(env.command.error[:, :2])
    if vertical:
        error = error + vertical * vertical_speed(env)
    return torch.exp(error / -(std**2))


def track_mean_velocity(env: "VelocityEnv", scale: float) -> Tensor:
    """Keeps its slope down to zero error, where a Gaussian is flat: this sets the final accuracy."""
    return torch.exp(env.command.mean_error[:, :2].norm(dim=1) / -scale)


def track_mean_speed(env: "VelocityEnv", scale: float) -> Tensor:
    """Fore and aft alone, where a biped's sway does not blunt it, and with a tail that still pulls at a run."""
    return scale / (scale + env.command.mean_error[:, 0].abs())


def track_yaw(env: "VelocityEnv", std: float, rocking: float = 0.0) -> Tensor:
    """A Gaussian of the yaw rate's error, in rad/s. `rocking` is the weight of the roll and pitch rates in it."""
    error = env.command.error[:, 2] ** 2
    if rocking:
        error = error + rocking * roll_pitch_rate(env)
    return torch.exp(error / -(std**2))


def track_mean_yaw(env: "VelocityEnv", scale: float) -> Tensor:
    return torch.exp(env.command.mean_error[:, 2].abs() / -scale)


def progress(env: "VelocityEnv") -> Tensor:
    """On uneven ground, the share of the commanded speed that is made. It still pulls where a Gaussian is flat."""
    return env.state.uneven * (env.command.along / env.command.speed.clamp(min=SLOWEST_PROGRESS)).clamp(-1, 1)


def contact_match(env: "VelocityEnv") -> Tensor:
    """The share of feet that are down or up as the clock asks. Standing asks for all down."""
    return (env.state.foot_contact - env.command.swinging).abs().mean(1)


def foot_lift(env: "VelocityEnv", std: float) -> Tensor:
    """How closely the feet follow an arch in swing, in shares of its height. On rough terrain, higher is free."""
    command, gait = env.command, env.command.cfg.gait
    lift: Tensor | float = gait.lift
    if env.terrain:  # the robot is blind, so it lifts high wherever it might meet a step: at a walk
        walking = ((command.cfg.ranges.rough_speed + HIGH_STEP_MARGIN - command.speed) / HIGH_STEP_FADE).clamp(0, 1)
        walking = walking * (1 - command.catching)
        lift = (gait.lift + walking * env.ramp * (gait.lift_rough - gait.lift))[:, None]
    return _arch(env, lift, std)


def foot_over(env: "VelocityEnv", std: float, margin: float) -> Tensor:
    """As `foot_lift`, but the arch is high only among steps. It clears what is ahead by `margin` heights.

    A slope, however steep, has no edge to clear, and high steps there cost grip.
    """
    state, gait, height = env.state, env.command.cfg.gait, env.cfg.robot.height
    ground = state.terrain_heights.unflatten(1, (state.foot_height.shape[1], -1))
    bend = ground.diff(n=2).abs().amax((1, 2)) / height
    stepped = ((bend - NO_EDGE) / (AN_EDGE - NO_EDGE)).clamp(0, 1)[:, None]
    over = (ground.amax(-1) - ground[..., 0] + margin * height).clamp(min=gait.lift_rough)
    return _arch(env, gait.lift + stepped * (over - gait.lift), std)


def _arch(env: "VelocityEnv", lift: Tensor | float, std: float) -> Tensor:
    command = env.command
    short = torch.sin(math.pi * command.swing) * command.swinging - env.state.foot_height / lift
    if env.terrain:
        short = torch.maximum(short, -short * (1 - command.swinging))
    return torch.exp(short**2 / -(std**2)).mean(1)


def foot_clearance(env: "VelocityEnv") -> Tensor:
    """Height error of each foot's point, weighted by its speed over the ground."""
    error = env.state.foot_height + env.state.foot_radius - env.command.cfg.gait.lift
    return (error.abs() * env.state.foot_vel[..., :2].norm(dim=-1)).sum(1) * env.command.moving


def foot_slip(env: "VelocityEnv") -> Tensor:
    return torch.linalg.vecdot(env.state.foot_contact, _square(env.state.foot_vel[..., :2]))


def foot_spacing(env: "VelocityEnv", share: float) -> Tensor:
    """Metres by which each foot comes inside this share of its distance from the midline: real legs cannot cross."""
    home = env.state.home_foot_side
    return (share * home.abs() - env.state.foot_side * home.sign()).clamp(min=0).sum(1)


def swing_force(env: "VelocityEnv", variance: float) -> Tensor:
    """RSR's Eq. 12. `variance` is in N^2."""
    return (env.command.swinging * (1 - torch.exp(_square(env.state.foot_force) / -variance))).sum(1)


def stance_speed(env: "VelocityEnv", std: float) -> Tensor:
    """RSR's Eq. 13."""
    return ((1 - env.command.swinging) * (1 - torch.exp(_square(env.state.foot_vel[..., :2]) / -(std**2)))).sum(1)


def landing_force(env: "VelocityEnv") -> Tensor:
    """Newtons on the feet that have just touched down."""
    return (env.state.foot_force.norm(dim=-1) * env.state.landed).sum(1) * env.command.moving


def landing_speed(env: "VelocityEnv", height: float) -> Tensor:
    """Squared speed of feet that come down within `height` m. The ground stops a rigid leg; an elastic one skids."""
    velocity = env.state.foot_vel
    near = (1 - env.state.foot_height / height).clamp(0, 1) * (velocity[..., 2] < 0)
    along = _square(velocity[..., :2]) / (1 + env.command.speed[:, None] ** 2)  # a run is allowed more
    return torch.linalg.vecdot(near, velocity[..., 2] ** 2 + along)


def stumble(env: "VelocityEnv", ratio: float) -> Tensor:
    """Feet that push against a riser `ratio` times as hard as they press down."""
    force = env.state.foot_force
    return (_square(force[..., :2]) > ratio**2 * force[..., 2] ** 2).sum(1).float()


def vertical_speed(env: "VelocityEnv") -> Tensor:
    return env.state.base_lin_vel[:, 2] ** 2


def roll_pitch_rate(env: "VelocityEnv") -> Tensor:
    return _square(env.state.base_ang_vel[:, :2])


def tilt(env: "VelocityEnv") -> Tensor:
    """Away from a lean that grows with speed, which gives the hips room to extend."""
    forward, sideways, _ = env.state.projected_gravity.unbind(1)
    lean = env.command.cfg.gait.lean * (env.command.velocity[:, 0] - LEAN_FROM).clamp(min=0)
    return (forward - lean) ** 2 + sideways**2


def roll(env: "VelocityEnv") -> Tensor:
    return env.state.projected_gravity[:, 1] ** 2


def height(env: "VelocityEnv") -> Tensor:
    return (env.state.base_height[:, 0] - (env.cfg.robot.height + env.command.cfg.gait.rise)) ** 2


def crouch(env: "VelocityEnv", share: float) -> Tensor:
    """Metres by which the base is under this share of its height."""
    return (share * env.cfg.robot.height - env.state.base_height[:, 0]).clamp(min=0)


def angular_momentum(env: "VelocityEnv") -> Tensor:
    """Squared, of the whole robot about its centre of mass."""
    data = env.scene["robot"].data
    mass, centre, twist = data.body_mass.torch[..., None], data.body_com_pos_w.torch, data.body_com_vel_w.torch
    arm = centre - (mass * centre).sum(1, keepdim=True) / mass.sum(1, keepdim=True)
    axes = matrix_from_quat(data.body_link_quat_w.torch)
    spin = axes @ data.body_inertia.torch.unflatten(-1, (3, 3)) @ axes.mT @ twist[..., 3:, None]
    return _square((spin[..., 0] + mass * arm.cross(twist[..., :3], dim=-1)).sum(1))


def posture(env: "VelocityEnv") -> Tensor:
    """A Gaussian of the joints' angles from home, with the spreads of `shaping.posture`."""
    standing, moving = env.posture_spread
    return torch.exp(-((env.state.joint_pos_rel / standing.lerp(moving, env.command.moving[:, None])) ** 2).mean(1))


def splay(env: "VelocityEnv") -> Tensor:
    """Squared angles of the joints that do not swing a leg fore and aft."""
    return env.state.joint_pos_rel**2 @ env.state.splays


def stand_still(env: "VelocityEnv") -> Tensor:
    return _square(env.state.joint_pos_rel) * (1 - env.command.moving)


def stepping(env: "VelocityEnv") -> Tensor:
    """1 while a robot that is told to stand steps. If that is free, it never learns to balance."""
    return env.command.catching


def joint_limits(env: "VelocityEnv") -> Tensor:
    """Radians outside the central 90% of each joint's range, or outside its `shaping.travel`."""
    angles = env.state.joint_pos_rel
    return (angles - angles.clamp(*env.state.soft_limits)).abs().sum(1)


def joint_acceleration(env: "VelocityEnv") -> Tensor:
    return _square(env.motors.drive.acceleration)


def power(env: "VelocityEnv") -> Tensor:
    """Watts, driving and braking alike."""
    return (env.state.joint_torque * env.state.joint_vel).abs().sum(1)


def collisions(env: "VelocityEnv", threshold: float) -> Tensor:
    """Bodies other than the feet that something presses on with over `threshold` N."""
    return (env.state.body_forces() > threshold).sum(1).float()
