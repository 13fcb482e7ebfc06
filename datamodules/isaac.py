"""Isaac Lab environments as sources of rollouts."""

import warnings
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import torch
from tensordict import TensorDict
from torch import Tensor

from sinew.conf.training import Training
from sinew.conf.user_code import is_sinews
from sinew.datamodules.rollouts import Observation, Pool, Rollouts, Source, Step
from sinew.tasks.capture.captured import Captured, say_not_captured
from sinew.tasks.capture.stages import if_any
from sinew.tasks.mdp.env import MaskedEnv
from sinew.tasks.physics.scene import close_env
from sinew.tasks.physics.solver import count_overflows

LIMIT = 1e4  # on observations and rewards, which are of order one unless the physics has blown up
OVERFLOW = "MuJoCo-Warp had no room for some contacts or constraints, and dropped them. Raise physics.contacts."
STEP = "A step"


@runtime_checkable
class Replayable(Protocol):
    """A LightningModule whose `act` does the same for as long as its `phase` lasts."""

    @property
    def phase(self) -> Hashable: ...

    @property
    def may_be_changed(self) -> bool: ...


class IsaacSource:
    """Any Isaac Lab environment made with `compute_final_obs`. Without a `critic` group, the critic reads `policy`."""

    def __init__(self, env: Any, stagger: bool = True) -> None:
        """`stagger` starts episodes at random ages, so that they do not all time out together."""
        self.env, self.stagger = env, stagger
        self.blowups = torch.zeros((), device=env.device)

    def reset(self) -> Observation:
        groups, _ = self.env.reset()
        if self.stagger:
            self.env.episode_length_buf.random_(int(self.env.max_episode_length))
        return self._observation(groups)

    def step(self, action: Tensor) -> Step:
        groups, reward, terminated, timed_out, extras = self.env.step(action)
        done = terminated | timed_out
        observation = self._observation(groups)
        final = observation["critic"].clone()
        if before := extras.pop("final_obs", None):  # popped, or it would linger into steps with no reset
            if_any(done, lambda: torch.where(done[:, None], self.critic_observation(before), final, out=final))
        sound = self.is_sound(reward)
        self.blowups += (~sound).sum()
        if self.env.cfg.is_finite_horizon:
            terminated = done
        return Step(observation, torch.where(sound, reward, 0.0), terminated | ~sound, done | ~sound, final)

    def critic_observation(self, groups: Observation) -> Tensor:
        return _bounded(groups.get("critic", groups["policy"]))

    def is_sound(self, reward: Tensor) -> Tensor:
        return reward.abs() < LIMIT

    def reward_by_term(self) -> Tensor:
        """Of the last step, per second, shape (envs, terms)."""
        return self.env.reward_manager._step_reward.nan_to_num(0, 0, 0)

    def end_rollout(self, pool: Pool) -> dict[str, float]:
        blowups, overflows = pool(torch.stack([self.blowups, count_overflows().to(self.blowups)])).tolist()
        if overflows:
            warnings.warn(OVERFLOW, stacklevel=1)
        metrics = {"blowups": blowups, "overflows": overflows}
        if rewards := getattr(self.env, "reward_manager", None):
            means = self.reward_by_term().mean(0).tolist()
            metrics |= {f"reward/{name}": mean for name, mean in zip(rewards.active_terms, means, strict=True)}
        return metrics

    def state_dict(self) -> dict[str, Any]:
        return {"counter": self.env.common_step_counter}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.common_step_counter = state["counter"]

    def _observation(self, groups: Observation) -> Observation:
        return {"policy": _bounded(groups["policy"]), "critic": self.critic_observation(groups)}


class IsaacDataModule(Rollouts):
    """Starts its environment when it is first needed, and closes it when training ends."""

    def __init__(self, settings: Training, device: str | None = None, seed: int | None = None) -> None:
        """By default the device is the Trainer's, and each of its processes has a seed of its own."""
        super().__init__(steps=settings.ppo.rollout)
        self.training, self.device, self.seed = settings, device, seed
        self.captured: dict[Hashable, Captured[Observation]] = {}  # the step, in the learner's present phase

    def start_env(self, device: str, seed: int) -> Any:
        raise NotImplementedError

    def make_source(self) -> Source:
        return IsaacSource(self.env)

    @cached_property
    def env(self) -> Any:
        trainer, settings = self.trainer, self.training
        device = str(trainer.strategy.root_device) if trainer else "cuda:0" if settings.gpus else "cpu"
        seed = settings.worker_seed(trainer.global_rank if trainer else 0) if self.seed is None else self.seed
        return self.start_env(self.device or device, seed)

    def setup(self, stage: str) -> None:
        assert self.trainer
        if "env" in vars(self) and self.device is None:  # it started before the Trainer said where this process runs
            elsewhere = torch.device(self.env.device) != self.trainer.strategy.root_device
            if elsewhere or self.trainer.world_size > 1 or self.env._is_closed:
                self.teardown(stage)
        self.source = self.make_source()
        self.replayable = isinstance(self.env, MaskedEnv) and not self.env.resets_by_ids and not self.env.obstacles
        if obstacles := getattr(self.env, "obstacles", None):
            say_not_captured(STEP, ", ".join(f"{term} {cause}" for term, cause in obstacles.items()))

    def collect(self) -> TensorDict:
        rollout = super().collect()
        if self.captured:
            self.env.forget_cached()
        return rollout

    def stepper(self) -> Callable[[], Observation]:
        module = self.trainer.lightning_module if self.trainer else None
        if not (isinstance(module, Replayable) and self.replayable):
            return self.step
        if module.phase not in self.captured:
            self.captured = {module.phase: Captured(self.step, self.env.device, STEP, check=self.env.has_own_terms)}
        if module.may_be_changed or not is_sinews(self):
            self.captured[module.phase].doubt()
        return self.captured[module.phase]

    def teardown(self, stage: str) -> None:
        env = vars(self).pop("env", None)
        if env is not None and not env._is_closed:
            close_env()
        self.observation, self.captured = None, {}


def _bounded(values: Tensor) -> Tensor:
    return values.flatten(1).nan_to_num().clamp_(-LIMIT, LIMIT)
