"""PPO, once: TorchRL's `GAE` and `ClipPPOLoss` in a LightningModule. A batch is a rollout, and a step is its update."""

import math
from time import perf_counter
from typing import Any, NamedTuple, cast

import torch
from lightning.pytorch.core.optimizer import LightningOptimizer
from tensordict import TensorDict
from tensordict.nn import ProbabilisticTensorDictModule, TensorDictModule
from torch import Tensor, nn
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from sinew.conf.errors import UserError
from sinew.conf.training import PpoSettings
from sinew.lightning_modules.budget import log_iteration
from sinew.lightning_modules.learner import Learner
from sinew.lightning_modules.networks import Normaliser

LOWEST_RATE, HIGHEST_RATE = 1e-5, 1e-2
LOWEST_STD, HIGHEST_STD = 1e-3, 10.0
UNIT_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)  # of a Gaussian whose deviation is one


class Gaussian(torch.distributions.Independent):
    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        super().__init__(torch.distributions.Normal(loc, scale, validate_args=False), 1, validate_args=False)


class Estimators(NamedTuple):
    """TorchRL's modules, in a tuple so that their constants stay out of checkpoints."""

    loss: ClipPPOLoss
    advantage: GAE


class Ppo(Learner):
    """Trains `actor`, from `policy` observations to mean actions, and `critic`, from `critic` observations to values.

    A subclass changes what the actor is given (`mean`) or adds to what is minimised (`loss`).
    """

    def __init__(
        self, settings: PpoSettings, actor: nn.Module, critic: nn.Module, actions: int, normalise: dict[str, int]
    ) -> None:
        """`normalise` gives the width of each observation, of `policy` and `critic`, that is to be standardised."""
        super().__init__()
        self.settings, self.actor, self.critic = settings, actor, critic
        self.log_std = nn.Parameter(torch.full((actions,), math.log(settings.std)))
        self.normalisers = nn.ModuleDict({key: Normaliser(width) for key, width in normalise.items()})
        objective = ClipPPOLoss(
            ProbabilisticTensorDictModule(
                ["loc", "scale"], ["action"], distribution_class=Gaussian, return_log_prob=True
            ),
            TensorDictModule(self.value, ["critic"], ["state_value"]),
            clip_epsilon=settings.clip,
            clip_value=settings.clip if settings.clip_value else None,
            entropy_bonus=False,  # added below: TorchRL's reads a value back from the device
            critic_coeff=settings.value_weight,
            loss_critic_type="l2",
            normalize_advantage=False,  # done below, over every worker's samples
            log_explained_variance=False,
            functional=False,
        )
        gae = GAE(gamma=settings.gamma, lmbda=settings.lam, value_network=None, vectorized=False)
        self.torchrl = Estimators(objective, gae)

    def mean(self, batch: Any) -> Tensor:
        """Mean actions for a mapping of standardised observations."""
        return self.actor(batch["policy"])

    def loss(self, batch: TensorDict, losses: TensorDict) -> Tensor:
        """What a minibatch minimises. Whatever is added to `losses` is logged."""
        return losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]

    def normaliser(self, key: str) -> Normaliser:
        return cast(Normaliser, self.normalisers[key])

    @property
    def warming_up(self) -> bool:
        return self.current_epoch < self.settings.warmup

    def value(self, observation: Tensor) -> Tensor:
        with self._precision():
            return self.critic(observation).float()

    @torch.no_grad()
    def act(self, observation: dict[str, Tensor]) -> dict[str, Tensor]:
        with self._precision():
            loc = self.mean(observation | self._standardise(observation)).float()
        return {"loc": loc, "action": torch.addcmul(loc, torch.randn_like(loc), self.log_std.exp())}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        actor = [self.log_std, *(weight for weight in self.actor.parameters() if weight.requires_grad)]
        critic: dict[str, Any] = {
            "params": list(self.critic.parameters()),
            "lr": self.settings.critic_lr or self.settings.lr,
        }
        return torch.optim.Adam([{"params": actor}, critic], self.settings.lr, fused=True)

    def on_fit_start(self) -> None:
        for module in self.torchrl:
            module.to(self.device)

    def training_step(self, rollout: TensorDict, _: int) -> dict[str, Any]:
        start, settings = perf_counter(), self.settings
        samples = self.prepare(rollout)
        old_std = self.log_std.detach().exp()
        records = []
        for _epoch in range(settings.epochs):
            for rows in self.minibatches(len(samples["action"])):
                batch = TensorDict({key: value.index_select(0, rows) for key, value in samples.items()}, [len(rows)])
                records.append(self._descend(batch, old_std))
        self._bound_std()
        # Only now, so that the update saw the inputs that the rollout did.
        for key in self.normalisers:
            self.normaliser(key).update(rollout[key].flatten(0, 1), self._average, self.trainer.world_size)

        metrics = {key: torch.stack([record[key] for record in records]).mean() for key in records[0]}
        metrics["reward/mean"] = rollout["next", "reward"].mean()
        metrics["episode/falls"] = rollout["next", "terminated"].float().mean()  # a step
        metrics["ppo/std"] = self.log_std.detach().exp().mean()
        means = dict(zip(metrics, self._average(torch.stack(list(metrics.values()))).tolist(), strict=True))
        if broken := [key for key, value in means.items() if not math.isfinite(value)]:
            raise UserError(f"Training stopped, since {', '.join(broken)} overflowed. The last checkpoint is sound.")
        if not self.warming_up:
            self._steer(means["ppo/kl"])
        means |= {"ppo/lr": self.trainer.optimizers[0].param_groups[0]["lr"], "time/update": perf_counter() - start}
        log_iteration(self, means)
        return means

    @torch.no_grad()
    def prepare(self, rollout: TensorDict) -> dict[str, Tensor]:
        """The rollout's samples as rows, standardised, with their advantages and log-probabilities."""
        steps = rollout.clone(False).update(self._standardise(rollout))
        steps["state_value"] = self.value(steps["critic"])
        steps["next", "state_value"] = self.value(self._standardise(rollout["next"])["critic"])
        self.torchrl.advantage(steps)
        advantage = steps["advantage"] - self._average(steps["advantage"].mean())
        steps["advantage"] = advantage / (self._average(advantage.square().mean()).sqrt() + 1e-8)
        scale = steps.pop("scale", self.log_std.exp())  # the rollout's own, if it says what it acted with
        steps["action_log_prob"] = Gaussian(steps["loc"], scale).log_prob(steps["action"])
        return {key: value.flatten(0, 1) for key, value in steps.exclude("next").items()}

    def minibatches(self, count: int) -> tuple[Tensor, ...]:
        return torch.randperm(count, device=self.device).tensor_split(min(count, self.settings.minibatches))

    def _descend(self, batch: TensorDict, old_std: Tensor) -> dict[str, Tensor]:
        old_loc, std = batch["loc"], self.log_std.exp()
        with self._precision():
            loc = self.mean(batch).float()
        batch["loc"], batch["scale"] = loc, std.expand_as(loc)
        losses = self.torchrl.loss(batch)
        losses["loss_entropy"] = -self.settings.entropy * (self.log_std + UNIT_ENTROPY).sum()
        loss = self.loss(batch, losses)
        with torch.no_grad():
            kl = ((std / old_std).log() + (old_std**2 + (loc - old_loc).square().mean(0)) / (2 * std**2) - 0.5).sum()
        optimiser = cast(LightningOptimizer, self.optimizers())
        optimiser.zero_grad()
        self.manual_backward(loss)
        if self.warming_up:
            self.actor.zero_grad()
            self.log_std.grad = None
        # Apart, or the critic's large early gradients would shrink the actor's.
        for group in optimiser.param_groups:
            nn.utils.clip_grad_norm_(group["params"], self.settings.max_grad_norm, foreach=True)
        optimiser.step()
        logged = {
            key.replace("loss_", "loss/"): value.detach() for key, value in losses.items() if key.startswith("loss_")
        }
        return logged | {"ppo/kl": kl}

    @torch.no_grad()
    def _bound_std(self) -> None:
        start, final = self.settings.std, self.settings.std_final
        ceiling = start + self.progress * (final - start) if final else HIGHEST_STD
        self.log_std.clamp_(math.log(LOWEST_STD), math.log(ceiling))

    def _steer(self, kl: float) -> None:
        """Move the learning rate so that the next update changes the policy by about the target KL.

        Once an update and in proportion: the usual rule, 1.5 times each minibatch, swings the rate tenfold.
        """
        if (target := self.settings.kl) is not None:
            target *= ((self.settings.kl_final or target) / target) ** self.progress
            factor = min(max((target / max(kl, 1e-12)) ** 0.4, 0.5), 1.5)
            for group in self.trainer.optimizers[0].param_groups[: 1 if self.settings.critic_lr else 2]:
                group["lr"] = min(max(group["lr"] * factor, LOWEST_RATE), HIGHEST_RATE)

    def _standardise(self, observation: Any) -> dict[str, Tensor]:
        keys = [key for key in ("policy", "critic") if key in observation]
        return {
            key: self.normalisers[key](observation[key]) if key in self.normalisers else observation[key]
            for key in keys
        }

    def _average(self, values: Tensor) -> Tensor:
        return self.trainer.strategy.reduce(values, reduce_op="mean")

    def _precision(self) -> torch.autocast:
        native = self.device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.settings.bfloat16 and native)
