"""The RS policy under PPO (RSR, section 4.1)."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

from sinew.conf.training import PpoSettings
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.refine.policy import HISTORY, Policy

CRITIC = (256, 128)  # Table 2


class Refine(Ppo):
    """Keeps, as `best`, the policy that `validate` has scored lowest; the one that it starts from counts."""

    actor: Policy
    critic: Mlp
    lowest: Tensor

    def __init__(self, settings: PpoSettings, policy: Policy, width: int, validate: Callable[[Policy], float]) -> None:
        """`width` is that of the critic's observation."""
        super().__init__(settings, policy, Mlp(width, CRITIC, 1, head_gain=0.1), policy.actions, {"critic": width})
        self.validate = validate
        self.best = deepcopy(policy).requires_grad_(False)
        self.register_buffer("lowest", torch.tensor(self._score()))

    def mean(self, batch: Any) -> Tensor:
        return self.actor(batch["policy"].unflatten(-1, (HISTORY, 3, -1)))

    @torch.no_grad()
    def prepare(self, rollout: TensorDict) -> dict[str, Tensor]:
        if self.current_epoch == 0:  # returns are far from zero, and a short run would end before the critic got there
            horizon = 1 / max(1 - self.settings.gamma, 1e-3)
            self.critic.head.bias[:] = horizon * self._average(rollout["next", "reward"].mean())
        return super().prepare(rollout)

    def training_step(self, rollout: TensorDict, index: int) -> dict[str, Any]:
        figures, score = super().training_step(rollout, index), self._score()
        if score < self.lowest:
            self.lowest.fill_(score)
            self.best.load_state_dict(self.actor.state_dict())
        return figures | {"train/rmse": score}

    def _score(self) -> float:
        return self.validate(deepcopy(self.actor).cpu())
