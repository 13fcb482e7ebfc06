"""Isaac Lab environments as sources of rollouts."""

import warnings
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from sinew.conf.training import Training
from sinew.datamodules.rollouts import Observation, Pool, Rollouts, Source, Step
from sinew.tasks.physics.scene import close_env
from sinew.tasks.physics.solver import count_overflows

LIMIT = 1e4  # on observations and rewards, which are of order one unless the physics has blown up
OVERFLOW = "MuJoCo-Warp had no room for some contacts or constraints, and dropped them. Raise physics.contacts."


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
        return _observation(groups)

    def step(self, action: Tensor) -> Step:
        groups, reward, terminated, timed_out, extras = self.env.step(action)
        done = terminated | timed_out
        observation = _observation(groups)
        final = observation["critic"]
        if "final_obs" in extras:  # popped, or it would linger into steps with no reset
            final = torch.where(done[:, None], _critic(extras.pop("final_obs")), final)
        sound = self.is_sound(reward)
        self.blowups += (~sound).sum()
        if self.env.cfg.is_finite_horizon:
            terminated = done
        return Step(observation, torch.where(sound, reward, 0.0), terminated | ~sound, done | ~sound, final)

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


class IsaacDataModule(Rollouts):
    """Starts its environment when it is first needed, and closes it when training ends."""

    def __init__(self, settings: Training, device: str | None = None, seed: int | None = None) -> None:
        """By default the device is the Trainer's, and each of its processes has a seed of its own."""
        super().__init__(steps=settings.ppo.rollout)
        self.training, self.device, self.seed = settings, device, seed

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

    def teardown(self, stage: str) -> None:
        env = vars(self).pop("env", None)
        if env is not None and not env._is_closed:
            close_env()
        self.observation = None


def _observation(groups: dict[str, Tensor]) -> Observation:
    return {"policy": _bounded(groups["policy"]), "critic": _critic(groups)}


def _critic(groups: dict[str, Tensor]) -> Tensor:
    return _bounded(groups.get("critic", groups["policy"]))


def _bounded(values: Tensor) -> Tensor:
    return values.flatten(1).nan_to_num().clamp_(-LIMIT, LIMIT)
