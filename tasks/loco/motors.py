"""From an action to joint torques: delayed targets, a PD loop, and the frozen RS model around it (RSR's Eq. 11)."""

import math
from typing import Any

import numpy as np
import torch
from isaaclab.managers import ActionTerm
from isaaclab.utils.math import sample_uniform

from sinew.conf.errors import UserError
from sinew.tasks.loco.layout import gains
from sinew.tasks.physics.solver import Drive
from sinew.tasks.refine.model import RsModel
from sinew.tasks.refine.policy import Refiner

TICK = 0.001  # s; periods are whole numbers of it


def physics_steps(period: float, rs: RsModel | None) -> int:
    """How many physics steps a control period needs, so that the RS policy can run at its own period."""
    if rs is None or rs.policy is None:
        return 1
    ticks = [round(seconds / TICK) for seconds in (period, rs.period)]
    if not all(map(math.isclose, (period, rs.period), (tick * TICK for tick in ticks))):
        raise UserError(f"The periods of the robot ({period} s) and the RS model ({rs.period} s) must be whole ms.")
    return ticks[0] // math.gcd(*ticks)


def delay_weights(delay: torch.Tensor, period: float, substeps: int) -> torch.Tensor:
    """The share of each substep that each recent target is in force for, shape (ages, substeps, envs)."""
    ages = torch.arange(math.ceil(float(delay.max()) / period) + 1, device=delay.device)
    arrival = (delay - ages[:, None] * period)[:, None]
    edges = torch.linspace(0, period, substeps + 1, device=delay.device)[:, None]
    overlap = torch.minimum(edges[1:], arrival + period) - torch.maximum(edges[:-1], arrival)
    return overlap.clamp(min=0) * substeps / period


class Motors(ActionTerm):
    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.robot, ranges, rs = self._asset, env.settings.randomise, env.rs
        shape = self.num_envs, len(env.robot.joints)

        def draw(low: float, high: float, *size: int) -> torch.Tensor:
            return sample_uniform(low, high, size or shape, self.device)

        # Some robots lie between the nominal model and the refined one, so the policy leans on neither.
        self.refined = draw(*ranges.refinement, self.num_envs, 1).clamp(0, 1)
        nominal = RsModel.nominal(env.robot)
        plain, fitted = (
            self.refined.new_tensor(np.array([m.armature, m.damping, m.friction])) for m in (nominal, rs or nominal)
        )
        armature, damping, friction = torch.lerp(plain[:, None], fitted[:, None], self.refined)
        self.robot.write_joint_armature_to_sim_index(armature=armature * draw(*ranges.armature))
        self.robot.write_joint_friction_coefficient_to_sim_index(joint_friction_coeff=friction)
        self.robot.write_joint_viscous_friction_coefficient_to_sim_index(
            joint_viscous_friction_coeff=damping + draw(*ranges.damping, self.num_envs, 1)
        )
        self.kp, self.kd = (
            self.refined.new_tensor(gain) * draw(*ranges.gains) for gain in gains(env.robot, env.settings)
        )
        self.robot.write_joint_stiffness_to_sim_index(stiffness=self.kp)
        self.robot.write_joint_damping_to_sim_index(damping=self.kd)
        self.drive = Drive(env.robot.names)

        self.offset = env.state.home + draw(-ranges.encoder_bias, ranges.encoder_bias)
        delay = draw(*ranges.delay, self.num_envs) + self.refined[:, 0] * (rs.delay if rs else 0.0)
        self.weights = delay_weights(delay, env.step_dt, env.cfg.decimation * self.drive.substeps)[..., None]
        self.targets = self.offset.repeat(len(self.weights), 1, 1)  # newest first
        self.backlash = draw(*ranges.backlash) if ranges.backlash[1] else None
        self.last, self.above = torch.tensor(env.layout.anatomy.ends, device=self.device).long().view(-1, 2).T
        self.coupling = draw(*ranges.coupling, self.num_envs, 1) if any(ranges.coupling) else None
        self.refiner = Refiner(rs.policy, self.num_envs, self.device) if rs and rs.policy else None
        self.refine_every = round(rs.period / env.physics_dt) if self.refiner else 0
        self.calls = 0
        self.action = torch.zeros(shape, device=self.device)

    @property
    def action_dim(self) -> int:
        return self.action.shape[1]

    @property
    def raw_actions(self) -> torch.Tensor:
        return self.action

    @property
    def processed_actions(self) -> torch.Tensor:
        return self.targets[0]

    def process_actions(self, actions: torch.Tensor) -> None:
        self.action = actions
        target = self.offset.add(actions, alpha=self._env.settings.control.action_scale)
        self.targets = torch.cat([target[None], self.targets[:-1]])
        schedule, state = (self.weights * self.targets[:, None]).sum(0), self._env.state
        if self.coupling is not None:
            schedule[..., self.last] += self.coupling * state.joint_pos_rel[:, self.above]
        if self.backlash is not None:
            schedule -= (schedule - state.home - state.joint_pos_rel).clamp(-self.backlash, self.backlash)
        self.schedule = schedule.split(self.drive.substeps)
        self.robot.actuators.target_command.position.torch[:] = target

    def apply_actions(self) -> None:
        self.drive.set_targets(self.schedule[self.calls % len(self.schedule)])
        if self.refiner and self.calls % self.refine_every == 0:
            position, velocity = self.robot.data.joint_pos.torch, self.robot.data.joint_vel.torch
            multiplier, torque = self.refiner(position, velocity, self.kp * (self.targets[0] - position))
            multiplier = 1 + self.refined * (multiplier - 1)
            self.drive.set_gains(multiplier * self.kp, multiplier * self.kd)
            self.robot.actuators.target_command.effort.torch[:] = self.refined * torque
        self.calls += 1

    def reset(self, env_ids: Any = None) -> None:
        self.targets[:, env_ids] = self.offset[env_ids]
        if self.refiner:
            self.refiner.reset(env_ids)
