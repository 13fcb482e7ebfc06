"""The SafeBox task as an Isaac Lab config.

Its command and its rewards are thin terms over steering.py and rewards.py, which `adapt` applies in the same way to a
robot in this environment, in plain MuJoCo or on a link.
"""

from collections.abc import Sequence
from dataclasses import MISSING, replace

import numpy as np
import torch
from isaaclab.envs import mdp
from isaaclab.managers import (
    CommandTerm,
    CommandTermCfg,
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TerminationTermCfg,
)
from isaaclab.utils.configclass import configclass
from torch import Tensor

from sinew.conf.adapt import Box
from sinew.conf.loco import Randomise
from sinew.conf.robot import Robot, load_robot
from sinew.tasks.mdp.actions import MotorActionCfg
from sinew.tasks.mdp.env import EnvIds, MaskedEnv, MaskedEnvCfg, terms_cfg
from sinew.tasks.physics.names import scene_name
from sinew.tasks.physics.scene import CONTACTS, scene_cfg, simulation_cfg
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import DAMPING, FALLEN_TILT, Plant, feet_friction
from sinew.tasks.robots.shoes import shoe_edit
from sinew.tasks.safebox import rewards
from sinew.tasks.safebox.steering import SafeBox

ROOM_FOR_CONTACTS = 48  # a box on a floor makes four
EPISODE = 60.0  # s
ACTION_SCALE = 0.25  # rad
TOUCH = 1.0  # N
ANY_COMMAND = np.array([[-np.inf] * 3, [np.inf] * 3])


class SafeBoxCommand(CommandTerm):
    """Steers each robot inside its box. It works on the host, as it must for a real robot."""

    cfg: "SafeBoxCommandCfg"

    def __init__(self, cfg: "SafeBoxCommandCfg", env: MaskedEnv) -> None:
        super().__init__(cfg, env)
        randoms = np.random.default_rng(env.cfg.seed).spawn(self.num_envs)
        self.boxes = [SafeBox(cfg.box, env.step_dt, ANY_COMMAND, random) for random in randoms]
        self.velocity = torch.zeros(self.num_envs, 3, device=self.device)

    @property
    def command(self) -> Tensor:
        return self.velocity

    def reset(self, env_ids: EnvIds = None) -> dict[str, Tensor]:
        for index in self._env.as_mask(env_ids).nonzero()[:, 0].tolist():
            self.boxes[index].reset()
            self.velocity[index] = 0
        return {}

    def compute(self, dt: float) -> None:
        data = self._env.scene["robot"].data
        states = (
            values.torch.cpu().numpy() for values in (data.root_link_pos_w, data.heading_w, data.root_link_lin_vel_b)
        )
        commands = [box.command(*state) for box, *state in zip(self.boxes, *states, strict=True)]
        self.velocity.copy_(torch.from_numpy(np.array(commands)))

    def _unused(self, *_: object) -> None:
        """Isaac Lab's timer plays no part: SafeBox decides when a leg ends."""

    _update_metrics = _resample_command = _update_command = _unused


@configclass
class SafeBoxCommandCfg(CommandTermCfg):
    class_type: type = SafeBoxCommand
    resampling_time_range: tuple[float, float] = (EPISODE, EPISODE)
    box: Box = MISSING  # type: ignore[assignment]


def track_linear(env: MaskedEnv) -> Tensor:
    velocity = env.scene["robot"].data.root_link_lin_vel_b.torch
    return rewards.linear_tracking(env.command_manager.get_command("base_velocity"), velocity)


def track_angular(env: MaskedEnv) -> Tensor:
    gyro = env.scene["robot"].data.root_link_ang_vel_b.torch
    return rewards.angular_tracking(env.command_manager.get_command("base_velocity"), gyro)


def left_box(env: MaskedEnv) -> Tensor:
    box, position = env.command_manager.get_term("base_velocity").cfg.box, env.scene["robot"].data.root_link_pos_w.torch
    return (position[:, 0].abs() > box.half_length) | (position[:, 1].abs() > box.half_width)


@configclass
class ObservationsCfg:
    @configclass
    class PolicyCfg(ObservationGroupCfg):
        base_ang_vel = ObservationTermCfg(func=mdp.base_ang_vel)
        projected_gravity = ObservationTermCfg(func=mdp.projected_gravity)
        velocity_commands = ObservationTermCfg(func=mdp.generated_commands, params={"command_name": "base_velocity"})
        joint_pos_rel = ObservationTermCfg(func=mdp.joint_pos_rel)
        joint_vel_rel = ObservationTermCfg(func=mdp.joint_vel_rel)
        last_action = ObservationTermCfg(func=mdp.last_action)

    @configclass
    class CriticCfg(PolicyCfg):
        base_lin_vel = ObservationTermCfg(func=mdp.base_lin_vel)

    policy: PolicyCfg = PolicyCfg()
    critic: CriticCfg = CriticCfg()


@configclass
class RewardsCfg:
    track_linear = RewardTermCfg(func=track_linear, weight=rewards.LINEAR_WEIGHT)
    track_angular = RewardTermCfg(func=track_angular, weight=rewards.ANGULAR_WEIGHT)


@configclass
class TerminationsCfg:
    tilted = TerminationTermCfg(func=mdp.bad_orientation, params={"limit_angle": FALLEN_TILT})
    on_trunk = TerminationTermCfg(
        func=mdp.illegal_contact, params={"threshold": TOUCH, "sensor_cfg": SceneEntityCfg(CONTACTS)}
    )
    # Being put back in the box is no failure of the gait.
    left_box = TerminationTermCfg(func=left_box, time_out=True)
    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)


@configclass
class EventsCfg:
    to_centre = EventTermCfg(func=mdp.reset_scene_to_default, mode="reset")


@configclass
class SafeBoxEnvCfg(MaskedEnvCfg):
    decimation: int = 1
    episode_length_s: float = EPISODE
    observations: ObservationsCfg = ObservationsCfg()
    rewards: RewardsCfg = RewardsCfg()
    terminations: TerminationsCfg = TerminationsCfg()
    events: EventsCfg = EventsCfg()

    def configure(self, robot: Robot, edits: Sequence[Edit], period: float, box: Box | None = None) -> "SafeBoxEnvCfg":
        """The robot that the protocols score on, with its step size, friction and joint damping. `edits` shoe it."""
        plant = Plant(robot, edits)
        self.robot, self.seed = robot, 0
        self.scene = scene_cfg(replace(robot, height=float(plant.position[2])), 1, [feet_friction(robot), *edits])
        self.scene.contact_forces.prim_path = f"{{ENV_REGEX_NS}}/Robot/(.*/)?{scene_name(robot.base)}"
        self.sim = simulation_cfg(period, round(period / plant.model.opt.timestep), contacts=ROOM_FOR_CONTACTS)
        gains = {"kp": robot.column("kp"), "kd": robot.column("kd")}
        motors = MotorActionCfg(scale=ACTION_SCALE, ranges=Randomise(damping=[DAMPING, DAMPING]), **gains)
        self.actions = terms_cfg(joint_pos=motors)
        self.commands = terms_cfg(base_velocity=SafeBoxCommandCfg(box=box or Box()))
        return self


@configclass
class Go2SafeBoxEnvCfg(SafeBoxEnvCfg):
    """One Go2 in flat shoes."""

    def __post_init__(self) -> None:
        robot = load_robot("go2")
        self.configure(robot, [shoe_edit("flat", robot)], robot.period)
