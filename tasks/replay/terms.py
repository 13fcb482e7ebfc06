"""The replay task's terms (RSR, section 4.1)."""

from dataclasses import MISSING
from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.managers import ActionTermCfg
from isaaclab.utils.configclass import configclass
from torch import Tensor

from sinew.tasks.mdp.actions import RefinedPdAction
from sinew.tasks.mdp.env import EnvIds
from sinew.tasks.robots.imu import rotation
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.policy import LOAD, History
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import LEAD, STEP, Windows

if TYPE_CHECKING:
    from sinew.tasks.replay.env import ReplayEnv


class Player(RefinedPdAction):
    """Plays each environment's window into the PD loops, with the multiplier and torque that the action asks for."""

    cfg: "PlayerCfg"

    def __init__(self, cfg: "PlayerCfg", env: "ReplayEnv") -> None:
        super().__init__(cfg, env)
        rs, windows, tensor = env.rs, env.windows, self.lead.new_tensor
        assert rs.policy is not None
        self.policy = rs.policy.to(env.device)
        self.set_joints(*(tensor(values).repeat(self.num_envs, 1) for values in (rs.armature, rs.damping, rs.friction)))
        self.calibration = tensor(np.r_[rs.damping, rs.armature])
        self._load(rs, windows)
        self.window = torch.zeros(env.num_envs, dtype=torch.long, device=env.device)
        self.change = torch.zeros_like(self.multiplier)  # of the multiplier, in the last step
        self.action = torch.zeros(env.num_envs, self.policy.actions, device=env.device)
        self.history = History(env.num_envs, self.joints, env.device)
        self.noise = tensor([*cfg.noise, 0.0])[:, None]

    @property
    def action_dim(self) -> int:
        return self.policy.actions

    @property
    def raw_actions(self) -> Tensor:
        return self.action

    processed_actions = raw_actions

    @property
    def now(self) -> tuple[Tensor, Tensor]:
        """Indexes the logged arrays by each environment's window and its time in it."""
        return self.window, self._env.episode_length_buf

    @property
    def error(self) -> Tensor:
        return self._asset.data.joint_pos.torch - self.logged[self.now]

    def true_frame(self) -> Tensor:
        return self.frame(self.kp[self.window], self.sent[self.now])

    def sensed_frame(self) -> Tensor:
        frame = self.true_frame()
        return torch.addcmul(frame, self.noise, torch.empty_like(frame).uniform_(-1, 1))

    def process_actions(self, actions: Tensor) -> None:
        self.action.copy_(actions)
        multiplier, torque = self.policy.decode(actions, self.true_frame()[:, LOAD])
        torch.sub(multiplier, self.multiplier, out=self.change)
        self.refine(self.kp[self.window], self.kd[self.window], multiplier, torque)

    def apply_actions(self) -> None:
        self.send(self.received[self.now].transpose(0, 1))

    def reset(self, env_ids: EnvIds = None) -> None:
        self.multiplier.masked_fill_(self._env.as_mask(env_ids)[:, None], 1.0)

    def _load(self, rs: RsModel, windows: Windows) -> None:
        """The windows as tensors, with a row for each call of the policy."""
        tensor, calls = self.lead.new_tensor, np.arange(windows.steps // rs.hold + 1) * rs.hold
        self.sent = tensor(windows.target[:, LEAD + np.minimum(calls, windows.steps - 1)])
        self.received = tensor(windows.delayed(rs.delay)[:, : calls[-1]]).unflatten(1, (-1, rs.hold))
        self.logged = tensor(windows.logged(calls * STEP))
        self.start, self.kp, self.kd = tensor(windows.start), tensor(windows.kp), tensor(windows.kd)
        self.base = self.first_error = None
        if windows.walking:  # Isaac Lab has quaternions as x, y, z, w, and angular velocities in the world's frame
            place, quat, velocity, spin = np.split(windows.base, [3, 7, 10], axis=1)
            self.base = tensor(np.c_[place, rotation(quat).as_quat(), velocity, rotation(quat).apply(spin)])
            first_path = Replay(self._env.cfg.robot).trace(windows, rs).path
            self.first_error = tensor(first_path[:, calls]) - self.logged  # of the policy that training starts from


@configclass
class PlayerCfg(ActionTermCfg):
    class_type: type = Player
    asset_name: str = "robot"
    noise: tuple[float, float] = MISSING  # type: ignore[assignment]  # rad and rad/s, either way, on what is sensed


def draw_window(env: "ReplayEnv", env_ids: EnvIds) -> None:
    """Start from the logged state of a random window."""
    player, mask = env.player, env.as_mask(env_ids)
    torch.where(mask, torch.randint_like(player.window, len(player.start)), player.window, out=player.window)
    position, velocity = player.start[player.window].transpose(0, 1).contiguous()
    robot = env.scene["robot"]
    if player.base is not None:
        pose, twist = (part.contiguous() for part in player.base[player.window].split(7, dim=1))
        robot.write_root_link_pose_to_sim_mask(root_pose=pose, env_mask=mask, skip_forward=True)
        robot.write_root_link_velocity_to_sim_mask(root_velocity=twist, env_mask=mask, skip_forward=True)
    robot.write_joint_state_to_sim_mask(position=position, velocity=velocity, env_mask=mask)


def sensed_history(env: "ReplayEnv") -> Tensor:
    return env.player.history.frames.flatten(1)


def true_frame(env: "ReplayEnv") -> Tensor:
    """Eq. 2's state, with the load."""
    return env.player.true_frame().flatten(1)


def position_error(env: "ReplayEnv") -> Tensor:
    """Simulated less logged, on which the return depends most."""
    return env.player.error


def calibration(env: "ReplayEnv") -> Tensor:
    return env.player.calibration.expand(env.num_envs, -1)


def match(env: "ReplayEnv", sharpness: float) -> Tensor:
    """Eq. 6's first term. `sharpness` is in 1 / rad^2."""
    return torch.exp(-sharpness * env.player.error.square().sum(1))


def improvement(env: "ReplayEnv", sharpness: float) -> Tensor:
    """`match`, less the starting policy's at that moment of that window.

    Windows of walking differ far more than any action does, and that would drown what PPO learns from.
    """
    assert env.player.first_error is not None
    first = env.player.first_error[env.player.now]
    return match(env, sharpness) - torch.exp(-sharpness * first.square().sum(1))


def drift(env: "ReplayEnv") -> Tensor:
    """Radians from where the starting policy had the joints."""
    assert env.player.first_error is not None
    return env.player.error - env.player.first_error[env.player.now]


def jitter(env: "ReplayEnv") -> Tensor:
    """Eq. 6's second term."""
    return env.player.change.square().sum(1)
