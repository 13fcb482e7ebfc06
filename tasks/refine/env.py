"""The replay task (RSR 4.1): an Isaac Lab environment whose episode is one window of a joint log."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from isaaclab import managers
from isaaclab.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg
from isaaclab.envs.mdp.terminations import time_out
from torch import Tensor

from sinew.conf.robot import Robot
from sinew.tasks.physics.scene import open_env, scene_cfg, simulation_cfg
from sinew.tasks.physics.solver import Drive
from sinew.tasks.refine.model import RsModel
from sinew.tasks.refine.policy import HISTORY
from sinew.tasks.refine.replay import gravity
from sinew.tasks.refine.windows import LEAD, STEP, STEPS, Windows

SMOOTHNESS = 0.01  # Eq. 6


@dataclass
class ReplayTask:
    robot: Robot
    rs: RsModel  # its calibration is simulated, and its policy says what an action means
    windows: Windows
    sharpness: float  # 1 / rad^2, of the reward's kernel
    noise: tuple[float, float]  # rad and rad/s: half-widths of the policy's observation noise
    tilt: list[float]

    def open(self, envs: int, device: str = "cpu", seed: int = 0) -> AbstractContextManager[ManagerBasedRLEnv]:
        substeps = self.rs.hold
        cfg = ManagerBasedRLEnvCfg(
            sim=simulation_cfg(substeps * STEP, substeps, device),
            scene=scene_cfg(self.robot, envs, [self.rs.edit], fixed_base=True),
            decimation=1,
            seed=seed,
            episode_length_s=(STEPS // substeps - 0.5) * substeps * STEP,  # Isaac Lab rounds up to whole steps
            compute_final_obs=True,
            actions=SimpleNamespace(player=managers.ActionTermCfg(class_type=Player, asset_name="robot")),
            observations={"policy": _group(sensed, HISTORY), "critic": _group(privileged, 0)},
            rewards={
                # Isaac Lab multiplies by the period, and Eq. 6 is per step.
                "match": managers.RewardTermCfg(func=match, weight=1 / (substeps * STEP)),
                "jitter": managers.RewardTermCfg(func=jitter, weight=-SMOOTHNESS / (substeps * STEP)),
            },
            terminations={"time_out": managers.TerminationTermCfg(func=time_out, time_out=True)},
            events=SimpleNamespace(window=managers.EventTermCfg(func=draw_window, mode="reset")),
        )
        cfg.sim.gravity = tuple(gravity(self.tilt).tolist())
        return open_env(partial(ReplayEnv, task=self), cfg)


class ReplayEnv(ManagerBasedRLEnv):
    def __init__(self, cfg: Any, task: ReplayTask) -> None:
        self.task = task
        super().__init__(cfg)

    @property
    def player(self) -> "Player":
        return self.action_manager.get_term("player")


class Player(managers.ActionTerm):
    """Plays each environment's window into the PD loops, with the gains and the torque that the action asks for."""

    def __init__(self, cfg: Any, env: ReplayEnv) -> None:
        super().__init__(cfg, env)
        rs, windows = env.task.rs, env.task.windows
        assert rs.policy is not None
        tensor = partial(torch.tensor, dtype=torch.float32, device=env.device)
        self.policy, self.drive = rs.policy.to(env.device), Drive(rs.joints)
        calls = np.arange(STEPS // rs.hold + 1) * rs.hold
        self.sent = tensor(windows.target[:, LEAD + np.minimum(calls, STEPS - 1)])
        self.received = tensor(windows.delayed(rs.delay)[:, : calls[-1]]).unflatten(1, (-1, rs.hold))
        self.logged = tensor(windows.logged(calls * STEP))
        self.start, self.kp, self.kd = tensor(windows.start), tensor(windows.kp), tensor(windows.kd)
        self.parameters = tensor(np.r_[rs.damping, rs.armature])
        self.window = torch.zeros(env.num_envs, dtype=torch.long, device=env.device)
        self.multiplier = torch.ones(env.num_envs, len(rs.joints), device=env.device)
        self.change = torch.zeros_like(self.multiplier)
        self.action = torch.zeros(env.num_envs, self.action_dim, device=env.device)

    @property
    def action_dim(self) -> int:
        return self.policy.actions

    @property
    def raw_actions(self) -> Tensor:
        return self.action

    processed_actions = raw_actions

    @property
    def now(self) -> tuple[Tensor, Tensor]:
        return self.window, self._env.episode_length_buf

    @property
    def frame(self) -> tuple[Tensor, Tensor, Tensor]:
        position, velocity = self._asset.data.joint_pos.torch, self._asset.data.joint_vel.torch
        return position, velocity, self.kp[self.window] * (self.sent[self.now] - position)

    @property
    def error(self) -> Tensor:
        return self._asset.data.joint_pos.torch - self.logged[self.now]

    def play(self, env_ids: Tensor | slice, windows: Tensor) -> None:
        self.window[env_ids] = windows
        self.multiplier[env_ids] = 1.0
        position, velocity = self.start[windows].transpose(0, 1).contiguous()
        self._asset.write_joint_state_to_sim_index(position=position, velocity=velocity, env_ids=env_ids)

    def process_actions(self, actions: Tensor) -> None:
        self.action = actions
        multiplier, torque = self.policy.decode(actions, self.frame[2])
        self.change, self.multiplier = multiplier - self.multiplier, multiplier
        kp = multiplier * self.kp[self.window]
        self.drive.set_gains(kp, multiplier * self.kd[self.window])
        self.drive.set_targets(self.received[self.now].transpose(0, 1) + torque / kp)

    def apply_actions(self) -> None:
        """The drive already holds a target for every substep."""


def draw_window(env: ReplayEnv, env_ids: Tensor | slice) -> None:
    env.player.play(env_ids, torch.randint_like(env.player.window[env_ids], len(env.task.windows)))


def sensed(env: ReplayEnv) -> Tensor:
    position, velocity, load = env.player.frame
    noisy = [
        value + size * (2 * torch.rand_like(value) - 1)
        for value, size in zip((position, velocity), env.task.noise, strict=True)
    ]
    return torch.cat([*noisy, load], dim=1)


def privileged(env: ReplayEnv) -> Tensor:
    """Eq. 2, with the load and the error, on which the return depends most."""
    player = env.player
    error = player.error * env.task.sharpness**0.5
    return torch.cat([*player.frame, error, player.parameters.expand(env.num_envs, -1)], dim=1)


def match(env: ReplayEnv) -> Tensor:
    return torch.exp(-env.task.sharpness * env.player.error.square().sum(1))


def jitter(env: ReplayEnv) -> Tensor:
    return env.player.change.square().sum(1)


def _group(term: Any, history: int) -> Any:
    group = managers.ObservationGroupCfg()
    group.joints = managers.ObservationTermCfg(func=term, history_length=history)
    return group
