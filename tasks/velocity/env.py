"""The velocity task's environment: what its terms share."""

import math
from typing import TYPE_CHECKING, Any

import torch
from isaaclab.managers import CurriculumManager
from torch import Tensor

from sinew.tasks.capture.stages import on_host
from sinew.tasks.mdp.actions import MotorAction
from sinew.tasks.mdp.commands import VelocityCommand
from sinew.tasks.mdp.curriculum import Lanes
from sinew.tasks.mdp.env import MaskedEnv
from sinew.tasks.mdp.state import State
from sinew.tasks.physics.ground import HeightMap
from sinew.tasks.physics.scene import ground_cfg, ground_spec
from sinew.tasks.velocity.terrain import Terrain

if TYPE_CHECKING:
    from sinew.tasks.velocity.env_cfg import VelocityEnvCfg

POSTURE_SPREAD = [0.1, 0.35]  # rad, standing and moving, for a group of joints that the config does not name


class VelocityEnv(MaskedEnv):
    """Besides Isaac Lab's scene and managers, a term may read `state`, `command`, `motors`, `ground` and `lanes`."""

    cfg: "VelocityEnvCfg"

    def __init__(self, cfg: "VelocityEnvCfg", render_mode: str | None = None, **kwargs: Any) -> None:
        self.terrain = cfg.terrain
        edits = [self.terrain.add_to] if self.terrain else []
        self.ground = HeightMap.of(ground_spec(edits).compile(), cfg.sim.device)
        cfg.scene.ground = ground_cfg(edits)
        super().__init__(cfg, render_mode, **kwargs)

    def load_managers(self) -> None:
        robot, terrain = self.cfg.robot, self.terrain
        self.state = State(self, robot, self.ground)
        self.lanes = Lanes(self.num_envs, self.device, terrain or Terrain(flat_share=1.0))
        travel = [self.cfg.travel.get(group, [-math.inf, math.inf]) for group in robot.column("group")]
        self.travel = torch.tensor(travel, device=self.device).T  # rad from home, the least and the most
        self.state.soft_limits.clamp_(*self.travel)
        self.friction = torch.zeros(self.num_envs, 1, device=self.device)
        self.ramp = torch.ones((), device=self.device)  # the share of the penalties that is in force
        spreads = [self.cfg.posture_spread.get(group, POSTURE_SPREAD) for group in robot.column("group")]
        self.posture_spread = torch.tensor(spreads, device=self.device).T
        super().load_managers()

        rewards = self.reward_manager
        weights = self.ramp.new_tensor([rewards.get_term_cfg(name).weight for name in rewards.active_terms])
        self.is_penalty, self.best_rewards = weights < 0, weights.clamp(min=0)
        waivers = self.cfg.on_uneven, self.cfg.off_balance
        self.waived = weights.new_tensor([[each.get(name, 0.0) for name in rewards.active_terms] for each in waivers])
        self.reward_scales = torch.ones(len(rewards.active_terms), device=self.device)
        self.schedule_manager = CurriculumManager(self.cfg.schedule, self)
        self.schedule_manager.compute()
        if self.motors.refiner and self.cfg.decimation % self.motors.refine_every:
            self.obstacles["the RS model"] = "has a period that does not divide the policy's"

    @property
    def command(self) -> VelocityCommand:
        return self.command_manager.get_term("base_velocity")

    @property
    def motors(self) -> MotorAction:
        return self.action_manager.get_term("joint_pos")

    def step(self, action: Tensor) -> Any:
        result = super().step(action)
        on_host(self._follow_schedule)
        return result

    def measure(self) -> None:
        self.state.after_step(self.motors.drive.torque, self.step_dt)
        self.command.follow()
        if self.has_own_terms:
            _ = self.state.sensor.data  # reading it keeps its air times

    def measure_after_reset(self, mask: Tensor) -> None:
        self.state.after_reset(mask)

    def reward_by_term(self) -> Tensor:
        """The last step's rewards per second, with their weights, the ramp and the waivers, shape (envs, terms)."""
        rewards = self.reward_manager._step_reward * self.reward_scales
        if self.cfg.on_uneven or self.cfg.off_balance:
            # A waived term moves toward its best value. Toward zero, a robot would gain by keeping off the stairs.
            excuses = torch.stack([self.state.uneven, self.command.off_balance], dim=1)
            rewards.lerp_(self.best_rewards, (excuses @ self.waived).clamp(max=1))
        return rewards.masked_fill_(self.state.lost[:, None], 0)

    def reward(self) -> Tensor:
        super().reward()
        reward = self.reward_by_term().sum(1) * self.step_dt
        return torch.where(self.reset_terminated, reward, reward.clamp(min=0)) if self.cfg.reward_floor else reward

    def state_dict(self) -> dict[str, Any]:
        """Where the curricula have got to."""
        return {"counter": self.common_step_counter, "share": self.command.share, "level": self.lanes.level.cpu()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.common_step_counter = state["counter"]
        self.step_count.fill_(state["counter"])
        self.schedule_manager.compute()
        self.command.set_share(state["share"])
        self.lanes.level.copy_(state["level"])

    def _follow_schedule(self) -> None:
        if self.common_step_counter % self.cfg.schedule_every == 0:
            self.schedule_manager.compute()
