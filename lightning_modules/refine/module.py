"""The RS policy under PPO (RSR, section 4.1)."""

import math
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

from sinew.conf.files import read_yaml
from sinew.conf.refine import TrainRs
from sinew.conf.runs import CONFIG, run_robot
from sinew.conf.settings import Layer, as_settings
from sinew.lightning_modules.budget import log_iteration
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.rs.policy import HISTORY, POLICIES, RsPolicy

CRITIC = (256, 128)  # Table 2
GAIN = 0.005  # share of the error that `patience` iterations must take off


class Refine(Ppo):
    """Keeps, as `best`, the policy with the DataModule's lowest `validation_error`. The first one counts."""

    actor: RsPolicy
    critic: Mlp
    lowest: Tensor

    def __init__(self, settings: TrainRs | Layer, joints: int, critic_width: int) -> None:
        settings = as_settings(TrainRs, settings)
        policy, critic = POLICIES[settings.method](joints), Mlp(critic_width, CRITIC, 1, head_gain=0.1)
        super().__init__(settings.ppo, policy, critic, policy.actions, {"critic": critic_width})
        self.save_hyperparameters({"settings": settings.to_config(), "joints": joints, "critic_width": critic_width})
        self.best = deepcopy(policy).requires_grad_(False)
        self.register_buffer("lowest", torch.tensor(math.inf))
        self.patience = settings.patience
        self.lows: list[float] = []  # the lowest error so far, after each iteration

    @classmethod
    def arguments_in_run(cls, folder: Path, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        width = len(checkpoint["state_dict"]["normalisers.critic.mean"])
        return {"settings": read_yaml(folder / CONFIG), "joints": len(run_robot(folder).joints), "critic_width": width}

    def mean(self, batch: Any) -> Tensor:
        return self.actor(batch["policy"].unflatten(-1, (HISTORY, 3, -1)))

    @torch.no_grad()
    def prepare(self, rollout: TensorDict) -> dict[str, Tensor]:
        if self.current_epoch == 0:  # returns are far from zero, and a short run would end before the critic got there
            horizon = 1 / max(1 - self.settings.gamma, 1e-3)
            self.critic.head.bias[:] = horizon * self._average(rollout["next", "reward"].mean())
        return super().prepare(rollout)

    def on_train_start(self) -> None:
        if self.current_epoch == 0:
            self._keep_if_best()

    def training_step(self, rollout: TensorDict, index: int) -> dict[str, Any]:
        metrics = super().training_step(rollout, index)
        log_iteration(self, {"train/rmse": self._keep_if_best()})
        self.lows.append(float(self.lowest))
        if self.patience and len(self.lows) > self.patience:
            self.trainer.should_stop |= self.lows[-1] > (1 - GAIN) * self.lows[-1 - self.patience]
        return metrics

    def _keep_if_best(self) -> float:
        error = self.trainer.datamodule.validation_error(deepcopy(self.actor).cpu())  # type: ignore[attr-defined]
        if error < self.lowest:
            self.lowest.fill_(error)
            self.best.load_state_dict(self.actor.state_dict())
        return error
