"""From an action to joint torques: delayed targets, a PD loop, and the RS model around it (RSR's Eq. 11)."""

import math
from dataclasses import MISSING

import numpy as np
import torch
from isaaclab.managers import ActionTerm, ActionTermCfg
from isaaclab.utils.configclass import configclass
from isaaclab.utils.math import sample_uniform
from torch import Tensor

from sinew.conf.errors import UserError
from sinew.conf.loco import Randomise
from sinew.tasks.mdp.env import EnvIds, MaskedEnv
from sinew.tasks.physics.solver import Drive
from sinew.tasks.robots.anatomy import Anatomy
from sinew.tasks.rs.model import RsModel, load_rs
from sinew.tasks.rs.policy import Refiner, rs_frame

TICK = 0.001  # s; periods are whole numbers of it


class RefinedPdAction(ActionTerm):
    """The one motor law of Sinew's tasks. tasks/rs/reference.py is the same in plain MuJoCo.

    torque = multiplier * (kp * (target - q) - kd * dq) + added torque, all of it within the motor's limit.
    """

    _env: MaskedEnv

    def __init__(self, cfg: ActionTermCfg, env: MaskedEnv) -> None:
        super().__init__(cfg, env)
        self.drive = Drive(env.cfg.robot)
        self.joints = len(env.cfg.robot.joints)
        self.multiplier = torch.ones(self.num_envs, self.joints, device=self.device)
        self.lead = torch.zeros_like(self.multiplier)  # rad

    def set_joints(self, armature: Tensor, damping: Tensor, friction: Tensor) -> None:
        """What an RS model's calibration changes, each of shape (envs, joints)."""
        self._asset.write_joint_armature_to_sim_index(armature=armature)
        self._asset.write_joint_viscous_friction_coefficient_to_sim_index(joint_viscous_friction_coeff=damping)
        self._asset.write_joint_friction_coefficient_to_sim_index(joint_friction_coeff=friction)

    def refine(self, kp: Tensor, kd: Tensor, multiplier: Tensor, torque: Tensor) -> None:
        """Apply the RS policy's outputs until the next call."""
        self.multiplier.copy_(multiplier)
        self.drive.set_gains(multiplier * kp, multiplier * kd)
        # The torque goes in as a lead of the target, which puts it inside the motor's limit.
        torch.div(torque, multiplier * kp, out=self.lead)

    def send(self, targets: Tensor) -> None:
        """Give the PD loops their targets for the next physics step, shape (substeps, envs, joints)."""
        self.drive.set_targets(targets + self.lead)

    def frame(self, kp: Tensor, target: Tensor) -> Tensor:
        """What the RS policy senses now. `target` is the newest that was sent, before any delay."""
        return rs_frame(self._asset.data.joint_pos.torch, self._asset.data.joint_vel.torch, kp, target)


class MotorAction(RefinedPdAction):
    """An action is a scaled offset from the home pose. Each environment has its own motors, drawn once."""

    cfg: "MotorActionCfg"

    def __init__(self, cfg: "MotorActionCfg", env: MaskedEnv) -> None:
        super().__init__(cfg, env)
        robot, ranges = env.cfg.robot, cfg.ranges
        nominal = RsModel.nominal(robot)
        rs = load_rs(cfg.rs, robot) if cfg.rs else nominal

        def draw(limits: list[float], width: int = self.joints) -> Tensor:
            return sample_uniform(*limits, (self.num_envs, width), self.device)

        # Some robots lie between the nominal model and the refined one, so the policy leans on neither.
        self.refined = draw(ranges.refinement, width=1).clamp(0, 1)
        plain, fitted = (self.lead.new_tensor(np.array([m.armature, m.damping, m.friction])) for m in (nominal, rs))
        armature, damping, friction = torch.lerp(plain[:, None], fitted[:, None], self.refined)
        self.set_joints(armature * draw(ranges.armature), damping + draw(ranges.damping, width=1), friction)
        self.kp, self.kd = (self.lead.new_tensor(gain) * draw(ranges.gains) for gain in (cfg.kp, cfg.kd))
        self._asset.write_joint_stiffness_to_sim_index(stiffness=self.kp)
        self._asset.write_joint_damping_to_sim_index(damping=self.kd)

        # An encoder reads the angle plus its bias, so a PD loop that closes on it holds the joint that much short.
        self.encoder_bias = draw([-ranges.encoder_bias, ranges.encoder_bias])
        self.home = self.lead.new_tensor(robot.column("home"))
        self.offset = self.home - self.encoder_bias
        delay = (draw(ranges.delay, width=1) + self.refined * rs.delay)[:, 0]
        self.weights = delay_weights(delay, env.step_dt, env.cfg.decimation * self.drive.substeps)[..., None]
        self.targets = self.offset.repeat(len(self.weights), 1, 1)  # newest first
        self.schedule = self.offset.repeat(self.weights.shape[1], 1, 1)  # for each substep of a control period
        self.backlash = draw(ranges.backlash) if ranges.backlash[1] else None
        self.coupling = draw(ranges.coupling, width=1) if any(ranges.coupling) else None
        self.last, self.above = torch.tensor(Anatomy.of(robot).ends, device=self.device).long().view(-1, 2).T

        self.refiner = Refiner(rs.policy, self.num_envs, self.device) if rs.policy else None
        self.refine_every = round(rs.period / env.physics_dt)  # physics steps
        self.physics_steps = 0
        self.action = torch.zeros_like(self.lead)

    @property
    def action_dim(self) -> int:
        return self.joints

    @property
    def raw_actions(self) -> Tensor:
        return self.action

    @property
    def processed_actions(self) -> Tensor:
        return self.targets[0]

    def process_actions(self, actions: Tensor) -> None:
        self.action.copy_(actions)
        target = self.offset.add(actions, alpha=self.cfg.scale)
        self.targets.copy_(torch.cat([target[None], self.targets[:-1]]))
        torch.sum(self.weights * self.targets[:, None], dim=0, out=self.schedule)
        position = self._asset.data.joint_pos.torch
        if self.coupling is not None:
            self.schedule[..., self.last] += self.coupling * (position - self.home)[:, self.above]
        if self.backlash is not None:
            self.schedule -= (self.schedule - position).clamp(-self.backlash, self.backlash)
        self._asset.actuators.target_command.position.torch.copy_(target)  # for terms that read it

    def apply_actions(self) -> None:
        if self.refiner and self.physics_steps % self.refine_every == 0:
            multiplier, torque = self.refiner(self.frame(self.kp, self.targets[0]))
            self.refine(self.kp, self.kd, 1 + self.refined * (multiplier - 1), self.refined * torque)
        self.send(self.schedule.split(self.drive.substeps)[self.physics_steps % self._env.cfg.decimation])
        self.physics_steps += 1

    def reset(self, env_ids: EnvIds = None) -> None:
        mask = self._env.as_mask(env_ids)
        torch.where(mask[:, None], self.offset, self.targets, out=self.targets)
        if self.refiner:
            self.refiner.reset(mask)


@configclass
class MotorActionCfg(ActionTermCfg):
    class_type: type = MotorAction
    asset_name: str = "robot"
    scale: float = 1.0  # rad
    kp: list[float] = MISSING  # type: ignore[assignment]
    kd: list[float] = MISSING  # type: ignore[assignment]
    rs: str | None = None  # a run of train-rs
    ranges: Randomise = Randomise()  # of which this term draws those that concern motors


def physics_steps(period: float, rs: RsModel | None) -> int:
    """How many physics steps a control period needs, so that the RS policy can run at its own period."""
    if rs is None or rs.policy is None:
        return 1
    ticks = [round(seconds / TICK) for seconds in (period, rs.period)]
    if not all(map(math.isclose, (period, rs.period), (tick * TICK for tick in ticks))):
        raise UserError(f"The periods of the robot ({period} s) and the RS model ({rs.period} s) must be whole ms.")
    return ticks[0] // math.gcd(*ticks)


def delay_weights(delay: Tensor, period: float, substeps: int) -> Tensor:
    """The share of each substep that each recent target is in force for, shape (ages, substeps, envs)."""
    ages = torch.arange(math.ceil(float(delay.max()) / period) + 1, device=delay.device)
    arrival = (delay - ages[:, None] * period)[:, None]
    edges = torch.linspace(0, period, substeps + 1, device=delay.device)[:, None]
    overlap = torch.minimum(edges[1:], arrival + period) - torch.maximum(edges[:-1], arrival)
    return overlap.clamp(min=0) * substeps / period
