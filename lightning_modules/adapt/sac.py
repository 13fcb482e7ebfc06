"""method=residual_sac: TorchRL's `SACLoss` on a residual action."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal
from torchrl.objectives import SACLoss, SoftUpdate

from sinew.conf.adapt import Adapt
from sinew.conf.robot import Robot
from sinew.lightning_modules.adapt.correction import Residual, Site
from sinew.lightning_modules.adapt.method import Adaptation
from sinew.lightning_modules.adapt.ppo import CRITIC, outcomes
from sinew.lightning_modules.budget import log_iteration
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.safebox.walk import Row

MEMORY = 200_000  # steps; over an hour of a robot's time


class Spread(nn.Module):
    """The residual before its tanh, and a deviation that starts where PPO's does."""

    def __init__(self, residual: Residual, actions: int, std: float) -> None:
        super().__init__()
        self.residual, self.log_std = residual, nn.Parameter(torch.full((actions,), std / residual.bound).log())

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        loc = self.residual.net(inputs)
        return loc, self.log_std.exp().expand_as(loc)


class ResidualSac(Adaptation):
    def __init__(self, settings: Adapt, policy: PolicyBundle, robot: Robot) -> None:
        super().__init__()
        self.site = site = Site(policy, robot)
        self.settings, self.rollout = settings, settings.ppo.rollout
        actor = Spread(Residual(site, settings.correction.bound), site.actions, settings.ppo.std)
        self.current = lambda: actor  # not a child of this module, since the loss holds its weights
        critic = MLP(site.widths.frame + 2 * site.actions + 3, 1, num_cells=CRITIC, activation_class=nn.ELU)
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
        self.replay = ReplayBuffer(storage=LazyTensorStorage(MEMORY), batch_size=settings.sac.batch)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([p for p in self.parameters() if p.requires_grad], self.settings.ppo.lr, fused=True)

    def on_train_epoch_start(self) -> None:
        # A copy, which a real robot can go on using while the weights change. The tuple keeps it out of checkpoints.
        self.acting = (deepcopy(self.current()),)

    @torch.no_grad()
    def behave(self, obs: np.ndarray, leg: int, explore: bool) -> tuple[np.ndarray, Row]:
        actor, inputs = self.acting[0], self._inputs(obs)
        action = torch.normal(*actor(inputs)).tanh().numpy()
        return self.site.action(obs, actor.residual.bound * action), {"policy": inputs.numpy(), "action": action}

    def training_step(self, walk: TensorDict, _: int) -> None:
        after = outcomes(walk, self.site.period).set("velocity", walk["next_velocity"])
        after["policy"] = torch.stack([self._inputs(obs) for obs in walk["next_obs"].numpy()])
        self.replay.extend(walk.select("policy", "velocity", "action").set("next", after))
        optimiser: Any = self.optimizers()
        for _update in range(self.settings.sac.updates):
            losses = self.objective(self.replay.sample())
            optimiser.zero_grad()
            self.manual_backward(losses["loss_actor"] + losses["loss_qvalue"] + losses["loss_alpha"])
            optimiser.step()
            self.targets.step()
        log_iteration(self, {"reward/mean": after["reward"].mean(), "loss/critic": losses["loss_qvalue"]})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["replay"] = self.replay[:].clone().to_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.replay.extend(TensorDict(checkpoint["replay"], [len(checkpoint["replay"]["action"])]))

    def export(self) -> PolicyBundle:
        return self.site.close(self.current().residual)

    def _inputs(self, obs: np.ndarray) -> torch.Tensor:
        return self.current().residual.inputs(torch.from_numpy(self.site.features(obs)))
