"""The quantities that rewards and observations are written in, worked out once a step in one Warp kernel."""

from typing import Any

import torch
import warp as wp
from torch import Tensor

from sinew.conf.robot import Robot
from sinew.tasks.physics.ground import CELL, HeightMap
from sinew.tasks.physics.names import scene_name
from sinew.tasks.physics.scene import CONTACTS
from sinew.tasks.physics.solver import contact_forces
from sinew.tasks.policies.runner import STANDING
from sinew.tasks.robots.anatomy import Anatomy

AHEAD = (0.0, 0.15, 0.3)  # m from each foot, the way that the robot is told to go, where the ground is sampled
UNEVEN = 0.25  # share of the robot's height by which those samples differ, on ground that counts as fully uneven
TOUCH = 1.0  # N, above which a foot is on the ground
FASTEST = 1000.0  # m/s or rad/s; beyond it the physics has blown up


@wp.struct
class Scene:
    pose: wp.array2d(dtype=wp.transform)  # type: ignore[valid-type]
    twist: wp.array2d(dtype=wp.spatial_vector)  # type: ignore[valid-type]
    com: wp.array2d(dtype=wp.vec3)  # type: ignore[valid-type]
    force: wp.array2d(dtype=wp.vec3)  # type: ignore[valid-type]
    age: wp.array(dtype=wp.int64)  # type: ignore[valid-type]
    heights: wp.array2d(dtype=float)  # type: ignore[valid-type]
    origin: wp.vec2
    command: wp.array(dtype=wp.vec3)  # type: ignore[valid-type]
    uneven: float
    bodies: wp.array(dtype=int)  # type: ignore[valid-type]
    sensors: wp.array(dtype=int)  # type: ignore[valid-type]
    points: wp.array(dtype=wp.vec4)  # type: ignore[valid-type]
    ahead: wp.array(dtype=float)  # type: ignore[valid-type]


@wp.func
def _ground(scene: Scene, point: wp.vec3) -> float:
    row = wp.clamp(int((point[0] - scene.origin[0]) / CELL), 0, scene.heights.shape[0] - 1)
    column = wp.clamp(int((point[1] - scene.origin[1]) / CELL), 0, scene.heights.shape[1] - 1)
    return scene.heights[row, column]


@wp.func
def _velocity(scene: Scene, env: int, body: int, point: wp.vec3) -> wp.vec3:
    """Of a point given in the body's frame; Newton's twists are taken at the centre of mass."""
    arm = wp.transform_vector(scene.pose[env, body], point - scene.com[env, body])
    return wp.spatial_top(scene.twist[env, body]) + wp.cross(wp.spatial_bottom(scene.twist[env, body]), arm)


@wp.kernel(enable_backward=False)
def _measure(  # type: ignore[no-untyped-def]
    scene: Scene,
    base: wp.array2d(dtype=wp.vec3),  # type: ignore[valid-type]
    feet: wp.array3d(dtype=wp.vec3),  # type: ignore[valid-type]
    terrain: wp.array3d(dtype=float),  # type: ignore[valid-type]
):
    env = wp.tid()
    origin, rotation = wp.transform_get_translation(scene.pose[env, 0]), wp.transform_get_rotation(scene.pose[env, 0])
    down = wp.quat_rotate_inv(rotation, wp.vec3(0.0, 0.0, -1.0))
    forward = wp.quat_rotate(rotation, wp.vec3(1.0, 0.0, 0.0))
    way = wp.vec3(scene.command[env][0], scene.command[env][1], 0.0)
    way = wp.where(wp.length(way) < STANDING, forward, wp.quat_rotate(rotation, way))
    heading = wp.normalize(wp.vec3(way[0], way[1], 0.0))
    lowest, highest = float(wp.inf), float(-wp.inf)
    ground = float(0.0)  # noqa: UP018 (Warp takes a bare literal for a constant)
    motion = float(0.0)  # noqa: UP018
    count = scene.bodies.shape[0]
    for foot in range(count):
        body, point = scene.bodies[foot], scene.points[foot]
        local = wp.vec3(point[0], point[1], point[2])
        sole = wp.transform_point(scene.pose[env, body], local) - wp.vec3(0.0, 0.0, point[3])
        under = _ground(scene, sole)
        ground += under / float(count)
        # The sensor still holds the last episode's forces until the next physics step.
        force = wp.where(scene.age[env] > wp.int64(0), scene.force[env, scene.sensors[foot]], wp.vec3())
        feet[0, env, foot] = _velocity(scene, env, body, local)
        feet[1, env, foot] = force
        side = wp.quat_rotate_inv(rotation, sole - origin)[1]
        feet[2, env, foot] = wp.vec3(sole[2] - under, wp.where(wp.length(force) > TOUCH, 1.0, 0.0), side)
        motion += wp.length(feet[0, env, foot]) + wp.length(scene.twist[env, body])
        for sample in range(scene.ahead.shape[0]):
            height = _ground(scene, sole + scene.ahead[sample] * heading)
            terrain[env, foot, sample] = height - sole[2]
            lowest, highest = wp.min(lowest, height), wp.max(highest, height)
    base[0, env] = wp.quat_rotate_inv(rotation, _velocity(scene, env, 0, wp.vec3()))
    base[1, env] = wp.quat_rotate_inv(rotation, wp.spatial_bottom(scene.twist[env, 0]))
    base[2, env] = down
    base[3, env] = wp.vec3(wp.atan2(-down[1], -down[2]), wp.asin(down[0]), wp.atan2(forward[1], forward[0]))
    sound = motion < FASTEST and wp.isfinite(origin) and wp.isfinite(down)
    base[4, env] = wp.vec3(
        origin[2] - ground, wp.where(sound, 0.0, 1.0), wp.min((highest - lowest) / scene.uneven, 1.0)
    )


class State:
    """Tensors with a row for each environment. The step's measuring stage rewrites them in place."""

    def __init__(self, env: Any, robot: Robot, ground: HeightMap) -> None:
        self.asset, self.sensor = env.scene["robot"], env.scene[CONTACTS]
        device, envs, count, data = env.device, env.num_envs, len(robot.feet), self.asset.data
        assert self.asset.body_names[0] == scene_name(robot.base)
        feet = [scene_name(foot.body) for foot in robot.feet]
        foot_sensors = [self.sensor.sensor_names.index(name) for name in feet]
        others = [index for index in range(self.sensor.num_sensors) if index not in foot_sensors]
        self.other_sensors = torch.tensor(others, dtype=torch.long, device=device)

        self.scene = scene = Scene()
        scene.pose, scene.twist = data.body_link_pose_w.warp, data.body_com_vel_w.warp
        scene.com, scene.force = data.body_com_pos_b.warp, contact_forces(self.sensor)
        self.forces = wp.to_torch(scene.force)
        self.command = torch.zeros(envs, 3, device=device)  # the command term writes it
        scene.command, scene.uneven = wp.from_torch(self.command, dtype=wp.vec3), UNEVEN * robot.height
        scene.age = wp.from_torch(env.episode_length_buf)
        scene.bodies = wp.array([self.asset.body_names.index(name) for name in feet], dtype=int, device=device)
        scene.sensors = wp.array(foot_sensors, dtype=int, device=device)
        scene.points = wp.array([[*foot.point, foot.radius] for foot in robot.feet], dtype=wp.vec4, device=device)
        scene.ahead = wp.array(AHEAD, dtype=float, device=device)
        base = wp.zeros((5, envs), dtype=wp.vec3, device=device)
        feet = wp.zeros((3, envs, count), dtype=wp.vec3, device=device)
        terrain = wp.zeros((envs, count, len(AHEAD)), dtype=float, device=device)
        self.outputs = [base, feet, terrain]
        self.set_ground(ground)

        # In the base's frame: m/s, rad/s, and the unit vector of gravity.
        self.base_lin_vel, self.base_ang_vel, self.projected_gravity, angles, rest = wp.to_torch(base)
        self.base_roll_pitch, self.heading = angles[:, :2], angles[:, 2]  # rad
        self.base_height, self.blown_up = rest[:, :1], rest[:, 1]  # m above the ground under the feet; 0 or 1
        self.uneven = rest[:, 2]  # from 0 on level ground to 1, under the feet and just ahead of them
        self.lost = torch.zeros(envs, dtype=torch.bool, device=device)  # it blew up in this step, and has been reset
        self.foot_vel, self.foot_force, rest = wp.to_torch(feet)  # (envs, feet, 3), in the world's frame
        self.foot_height, self.foot_contact, self.foot_side = rest.unbind(-1)  # m above the ground; 0 or 1; m, left
        self.air_time, self.landed = torch.zeros(2, envs, count, device=device)  # s; 1 in the step of a touchdown
        self.terrain_heights = wp.to_torch(terrain).flatten(1)  # m, relative to each sole
        self.joint_pos_rel = torch.zeros(envs, len(robot.joints), device=device)  # rad from home
        self.joint_vel = data.joint_vel.torch
        # Isaac Lab keeps an estimate here, which knows nothing of delay or the RS model. Its own terms get the truth.
        self.joint_torque = self.asset.actuators.applied_effort.torch

        # The robot's constants.
        anatomy, constant = Anatomy.of(robot), self.joint_pos_rel.new_tensor
        self.home, self.splays = constant(robot.column("home")), constant(anatomy.splay)
        self.foot_radius, self.home_foot_side = constant([foot.radius for foot in robot.feet]), constant(anatomy.sides)
        self.soft_limits = data.soft_joint_pos_limits.torch[0].T - self.home
        self.measure()

    def set_ground(self, ground: HeightMap) -> None:
        self.scene.heights, self.scene.origin = wp.from_torch(ground.heights), wp.vec2(*ground.origin)
        base = self.outputs[0]
        self.launch = wp.launch(
            _measure, base.shape[1], [self.scene, *self.outputs], device=base.device, record_cmd=True
        )

    def measure(self) -> None:
        data = self.asset.data
        _ = data.body_link_pose_w, data.joint_vel  # reading them brings them up to date
        self.launch.launch()
        torch.sub(data.joint_pos.torch, self.home, out=self.joint_pos_rel)

    def after_step(self, torque: Tensor, dt: float) -> None:
        self.measure()
        self.joint_torque.copy_(torque)
        torch.gt(self.blown_up, 0, out=self.lost)
        torch.mul(self.air_time > 0, self.foot_contact, out=self.landed)
        self.air_time.add_(dt).mul_(1 - self.foot_contact)

    def after_reset(self, mask: Tensor) -> None:
        self.measure()
        for values in (self.air_time, self.landed, self.joint_torque):
            values.masked_fill_(mask[:, None], 0)

    def body_forces(self) -> Tensor:
        """Newtons on every sensed body that is not a foot."""
        return self.forces.index_select(1, self.other_sensors).norm(dim=-1)
