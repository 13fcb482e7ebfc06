"""PPO, once: TorchRL's `GAE` and `ClipPPOLoss` in a LightningModule. A batch is a rollout, and a step is its update."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, cast

import torch
from lightning import Callback
from lightning.pytorch.core.optimizer import LightningOptimizer
from lightning.pytorch.utilities.model_helpers import is_overridden
from tensordict import TensorDict
from tensordict.nn import ProbabilisticTensorDictModule, TensorDictModule
from torch import Tensor, nn
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from sinew.conf.errors import UserError
from sinew.conf.training import PpoSettings
from sinew.conf.user_code import is_sinews
from sinew.lightning_modules.budget import log_iteration
from sinew.lightning_modules.gradients import backward
from sinew.lightning_modules.learner import Learner
from sinew.lightning_modules.networks import Normaliser
from sinew.tasks.capture.captured import Captured, say_not_captured

LOWEST_RATE, HIGHEST_RATE = 1e-5, 1e-2
LOWEST_STD, HIGHEST_STD = 1e-3, 10.0
UNIT_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)  # of a Gaussian whose deviation is one
ACTOR, CRITIC = range(2)  # the optimiser's first groups
UPDATE = "An update"
UPDATE_HOOKS = ("on_before_backward", "on_after_backward", "on_before_optimizer_step")  # which a replay would not call


class Gaussian(torch.distributions.Independent):
    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        super().__init__(torch.distributions.Normal(loc, scale, validate_args=False), 1, validate_args=False)


class Estimators(NamedTuple):
    """TorchRL's modules, in a tuple so that their constants stay out of checkpoints."""

    loss: ClipPPOLoss
    advantage: GAE


class Update(NamedTuple):
    """One step of descent, and the tensors that it reads."""

    descend: Callable[[], dict[str, Tensor]]
    minibatch: dict[str, Tensor]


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

    @property
    def phase(self) -> Hashable:
        """Steps and updates are replayed for as long as this stays the same."""
        return self.warming_up

    @property
    def may_be_changed(self) -> bool:
        """Whether the user's code runs between iterations, and so might change a value that a replay has fixed."""
        own = [code for code in (self, *self.trainer.callbacks) if not is_sinews(code)]  # type: ignore[attr-defined]
        return any(not code.__module__.startswith(("lightning.", "ray.")) for code in own)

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
        self.updates: dict[tuple[Hashable, int], Update] = {}  # by phase and size
        self.rates = [torch.zeros((), device=self.device) for _ in self.trainer.optimizers[0].param_groups]
        self.old_std = torch.ones_like(self.log_std)  # before the update; a replay reads this tensor
        self.replayable = is_sinews(self)  # a subclass's `loss` may do anything
        for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
            hooks = [hook for hook in UPDATE_HOOKS if is_overridden(hook, callback, Callback)]
            if hooks and self.replayable:
                self.replayable = False
                say_not_captured(UPDATE, f"{type(callback).__name__} has the hook {hooks[0]}")

    def on_fit_end(self) -> None:
        self.updates = {}

    def training_step(self, rollout: TensorDict, _: int) -> dict[str, Any]:
        start, metrics = perf_counter(), self.learn(rollout)
        # The host waits for the device only here, once an iteration.
        means = dict(zip(metrics, torch.stack(list(metrics.values())).tolist(), strict=True))
        if broken := [key for key, value in means.items() if not math.isfinite(value)]:
            raise UserError(f"Training stopped, since {', '.join(broken)} overflowed. The last checkpoint is sound.")
        means["time/update"] = perf_counter() - start
        log_iteration(self, means)
        return means

    def learn(self, rollout: TensorDict) -> dict[str, Tensor]:
        """The update. Gives its metrics, averaged over the workers."""
        samples, optimiser = self.prepare(rollout), cast(LightningOptimizer, self.optimizers())
        self._hold_rates()
        self._refresh_updates()
        records = []
        for _epoch in range(self.settings.epochs):
            for rows in self.minibatches(len(samples["action"])):
                update = self._update_for(samples, len(rows))
                for key, value in samples.items():
                    torch.index_select(value, 0, rows, out=update.minibatch[key])
                optimiser._on_before_step()  # these two count Lightning's global_step
                record = update.descend()
                optimiser._on_after_step()
                records.append(torch.stack(list(record.values())))
        self._bound_std()
        # Only now, so that the update saw the inputs that the rollout did.
        for key in self.normalisers:
            self.normaliser(key).update(rollout[key].flatten(0, 1), self._average, self.trainer.world_size)

        metrics = dict(zip(record, torch.stack(records).mean(0), strict=True))
        metrics["reward/mean"] = rollout["next", "reward"].mean()
        metrics["episode/falls"] = rollout["next", "terminated"].float().mean()  # a step
        metrics["ppo/std"] = self.log_std.detach().exp().mean()
        metrics = dict(zip(metrics, self._average(torch.stack(list(metrics.values()))), strict=True))
        if not self.warming_up:
            self._steer(metrics["ppo/kl"])
        return metrics | {"ppo/lr": self.rates[0]}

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

    def _hold_rates(self) -> None:
        """A replay reads each rate from its tensor. A number from a checkpoint or a callback goes into that."""
        for group, rate in zip(self.trainer.optimizers[0].param_groups, self.rates, strict=True):
            group["lr"], group["capturable"] = rate.fill_(group["lr"]), rate.is_cuda

    def _refresh_updates(self) -> None:
        torch.exp(self.log_std.detach(), out=self.old_std)
        self.updates = {key: update for key, update in self.updates.items() if key[0] == self.phase}
        for update in self.updates.values():
            if isinstance(update.descend, Captured) and self.may_be_changed:
                update.descend.doubt()

    def _update_for(self, samples: dict[str, Tensor], rows: int) -> Update:
        if (self.phase, rows) not in self.updates:
            minibatch = {key: value.new_empty(rows, *value.shape[1:]) for key, value in samples.items()}
            descend: Callable[[], dict[str, Tensor]] = partial(self._descend, minibatch)
            descend = Captured(descend, self.device, UPDATE) if self.replayable else descend
            self.updates[self.phase, rows] = Update(descend, minibatch)
        return self.updates[self.phase, rows]

    def _descend(self, minibatch: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = TensorDict(minibatch, minibatch["action"].shape[:1])
        old_loc, old_std, std = batch["loc"], self.old_std, self.log_std.exp()
        with self._precision():
            loc = self.mean(batch).float()
        batch["loc"], batch["scale"] = loc, std.expand_as(loc)
        losses = self.torchrl.loss(batch)
        losses["loss_entropy"] = -self.settings.entropy * (self.log_std + UNIT_ENTROPY).sum()
        loss = self.loss(batch, losses)
        with torch.no_grad():
            kl = ((std / old_std).log() + (old_std**2 + (loc - old_loc).square().mean(0)) / (2 * std**2) - 0.5).sum()
        optimiser = self.trainer.optimizers[0]
        optimiser.zero_grad()
        groups = [group["params"] for group in optimiser.param_groups[CRITIC if self.warming_up else ACTOR :]]
        backward(self, loss, groups)
        # Apart, or the critic's large early gradients would shrink the actor's.
        for group in groups:
            nn.utils.clip_grad_norm_(group, self.settings.max_grad_norm, foreach=True)
        self.trainer.strategy.optimizer_step(optimiser, lambda: None)
        logged = {
            key.replace("loss_", "loss/"): value.detach() for key, value in losses.items() if key.startswith("loss_")
        }
        return logged | {"ppo/kl": kl}

    @torch.no_grad()
    def _bound_std(self) -> None:
        start, final = self.settings.std, self.settings.std_final
        ceiling = start + self.progress * (final - start) if final else HIGHEST_STD
        self.log_std.clamp_(math.log(LOWEST_STD), math.log(ceiling))

    def _steer(self, kl: Tensor) -> None:
        """Move the learning rate so that the next update changes the policy by about the target KL.

        Once an update and in proportion: the usual rule, 1.5 times each minibatch, swings the rate tenfold.
        """
        if (target := self.settings.kl) is not None:
            target *= ((self.settings.kl_final or target) / target) ** self.progress
            factor = ((target / kl.clamp(min=1e-12)) ** 0.4).clamp(0.5, 1.5)
            for rate in self.rates[: CRITIC if self.settings.critic_lr else CRITIC + 1]:
                rate.mul_(factor).clamp_(LOWEST_RATE, HIGHEST_RATE)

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
        return torch.autocast(self.device.type, torch.bfloat16, self.settings.bfloat16 and native, cache_enabled=False)
