"""method=residual_sac: TorchRL's `SACLoss` on a residual action."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal
from torchrl.objectives import SACLoss, SoftUpdate

from sinew.conf.adapt import Adapt
from sinew.lightning_modules.adapt.ppo import CRITIC, outcomes
from sinew.tasks.adapt.correction import Residual, Site
from sinew.tasks.adapt.importer import Policy
from sinew.tasks.adapt.walk import Row


class Spread(nn.Module):
    """The residual before its tanh, and a deviation that starts where PPO's does."""

    def __init__(self, residual: Residual, actions: int, std: float) -> None:
        super().__init__()
        self.residual, self.log_std = residual, nn.Parameter(torch.full((actions,), std / residual.bound).log())

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        loc = self.residual.net(inputs)
        return loc, self.log_std.exp().expand_as(loc)


class ResidualSac(LightningModule):
    def __init__(self, site: Site, settings: Adapt) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.site, self.settings = site, settings
        actor = Spread(Residual(site, settings.correction.bound), site.actions, settings.ppo.std)
        self.actor = (actor,)  # in a tuple, since the loss holds its weights
        critic = MLP(site.widths[0] + 2 * site.actions + 3, 1, num_cells=CRITIC, activation_class=nn.ELU)
        self.objective = SACLoss(
            ProbabilisticActor(
                TensorDictModule(actor, ["policy"], ["loc", "scale"]), ["loc", "scale"], distribution_class=TanhNormal
            ),
            TensorDictModule(critic, ["policy", "velocity", "action"], ["state_action_value"]),
            alpha_init=settings.sac.alpha,
            target_entropy=-site.actions,
        )
        self.objective.make_value_estimator(gamma=settings.ppo.gamma)
        _ = self.objective.target_entropy  # makes its buffer now, so that a checkpoint of it loads
        self.targets = SoftUpdate(self.objective, tau=settings.sac.tau)
        self.replay: list[TensorDict] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([p for p in self.parameters() if p.requires_grad], self.settings.ppo.lr, fused=True)

    def on_train_epoch_start(self) -> None:
        self.acting = deepcopy(self.actor)  # a real robot goes on using it while the weights change

    @torch.no_grad()
    def behave(self, obs: np.ndarray, leg: int, explore: bool) -> tuple[np.ndarray, Row]:
        (actor,) = self.acting
        inputs = self._inputs(obs)
        action = torch.normal(*actor(inputs)).tanh().numpy()
        return self.site.action(obs, actor.residual.bound * action), {"policy": inputs.numpy(), "action": action}

    def training_step(self, walk: TensorDict, _: int) -> dict[str, Any]:
        after = outcomes(walk, self.site.period).set("velocity", walk["next_velocity"])
        after["policy"] = torch.stack([self._inputs(obs) for obs in walk["next_obs"].numpy()])
        self.replay = [TensorDict.cat([*self.replay, walk.select("policy", "velocity", "action").set("next", after)])]
        (replay,), (optimiser,) = self.replay, self.trainer.optimizers
        for rows in torch.randint(len(replay), (self.settings.sac.updates, self.settings.sac.batch)):
            losses = self.objective(replay[rows])
            optimiser.zero_grad()
            self.manual_backward(losses["loss_actor"] + losses["loss_qvalue"] + losses["loss_alpha"])
            optimiser.step()
            self.targets.step()
        return {"reward/mean": after["reward"].mean().item(), "loss/critic": losses["loss_qvalue"].item()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["replay"] = self.replay[0].to_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.replay = [TensorDict(checkpoint["replay"], [len(checkpoint["replay"]["action"])])]

    def export(self) -> Policy:
        return self.site.close(self.actor[0].residual)

    def _inputs(self, obs: np.ndarray) -> torch.Tensor:
        return self.actor[0].residual.inputs(torch.from_numpy(self.site.features(obs)))
