"""method=paper and its PPO baselines: the shared PPO, training a correction and nothing of the frozen policy."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from sinew.conf.adapt import Adapt
from sinew.conf.robot import Robot
from sinew.lightning_modules.adapt.correction import Film, Residual, Site
from sinew.lightning_modules.adapt.method import Adaptation
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.safebox.rewards import tracking_reward
from sinew.tasks.safebox.walk import Row

CRITIC = (128, 128)


class CorrectionPpo(Ppo, Adaptation):
    """PPO's action is the delta to the frozen policy's output."""

    def __init__(self, settings: Adapt, policy: PolicyBundle, robot: Robot) -> None:
        site, choice = Site(policy, robot), settings.correction
        actor = Film(site, choice) if choice.film or choice.adapter else Residual(site, choice.bound)
        width = site.widths.frame + 3  # and the base's velocity
        super().__init__(settings.ppo, actor, Mlp(width, CRITIC, 1, head_gain=0.1), site.actions, {"critic": width})
        self.site, self.rollout = site, settings.ppo.rollout

    def on_train_epoch_start(self) -> None:
        # A copy, which a real robot can go on using while the weights change.
        self.acting = deepcopy(self.actor), self.log_std.detach().exp()

    @torch.no_grad()
    def behave(self, obs: np.ndarray, leg: int, explore: bool) -> tuple[np.ndarray, Row]:
        actor, std = self.acting
        features = self.site.features(obs)
        loc = actor(torch.from_numpy(features))
        delta = torch.normal(loc, std).numpy()
        # A real robot walks on during an update, so some of a rollout is drawn with the deviation from before it.
        drawn = {"loc": loc.numpy(), "scale": std.numpy(), "action": delta}
        return self.site.action(obs, delta), {"policy": features, **drawn}

    def training_step(self, walk: TensorDict, index: int) -> dict[str, Any]:
        rollout = walk.select("policy", "loc", "scale", "action").set("next", outcomes(walk, self.site.period))
        rollout["critic"] = torch.cat([self.site.frame(walk["obs"]), walk["velocity"]], 1)
        rollout["next", "critic"] = torch.cat([self.site.frame(walk["next_obs"]), walk["next_velocity"]], 1)
        return super().training_step(rollout[None], index)

    def export(self) -> PolicyBundle:
        return self.site.close(self.actor)


def outcomes(walk: TensorDict, period: float) -> TensorDict:
    """What followed each step, in TorchRL's layout. Being put back in the box is a time-out, and a fall is not."""
    reward = period * tracking_reward(walk["command"], walk["next_velocity"], walk["gyro"])
    reward = reward * ~walk["steadying"]  # or it learns to lean for ever, and be paid for standing
    columns = {"reward": reward, "terminated": walk["fell"], "done": walk["ended"]}
    return TensorDict({key: value[:, None] for key, value in columns.items()}, walk.batch_size)
