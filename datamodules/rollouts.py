"""Experience for on-policy learning: each batch is one fresh rollout of the current policy."""

import os
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import torch
from lightning import LightningDataModule
from tensordict import TensorDict
from torch import Tensor

type Observation = dict[str, Tensor]
"""`policy` and `critic`, each (envs, width), and whatever else the learner wants kept."""

type Act = Callable[[Observation], dict[str, Tensor]]
"""Gives `action`, and whatever else the learner wants kept."""

type Pool = Callable[[Tensor], Tensor]
"""Sums a tensor over all workers."""


class Step(NamedTuple):
    observation: Observation  # to act on next: after the reset, where an episode ended
    reward: Tensor
    terminated: Tensor  # the episode ended and nothing more would have come of it
    done: Tensor  # it ended, for that reason or by running out of time
    final: Tensor  # the critic's observation before any reset


class Source(Protocol):
    """Environments that reset themselves."""

    def reset(self) -> Observation: ...

    def step(self, action: Tensor) -> Step: ...

    def end_rollout(self, pool: Pool) -> dict[str, float]:
        """The metrics to log."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Rollouts(LightningDataModule):
    """One batch an epoch: a TensorDict (envs, steps) in TorchRL's layout."""

    source: Source

    def __init__(self, source: Source | None = None, act: Act | None = None, steps: int = 24) -> None:
        """Without `act`, the LightningModule's is used. A subclass may set `source` later, in `setup`."""
        super().__init__()
        self.act, self.steps = act, steps
        if source is not None:
            self.source = source
        self.observation: Observation | None = None
        self.metrics: dict[str, float] = {}  # of the last rollout

    def train_dataloader(self) -> "_Loader":
        return _Loader(self.collect)

    @torch.no_grad()
    def collect(self) -> TensorDict:
        start, threads = perf_counter(), torch.get_num_threads()
        if "GOMP_SPINCOUNT" not in os.environ:  # then PyTorch's idle threads spin, and take the cores from the physics
            torch.set_num_threads(1)
        try:
            self.observation = self.observation or {key: value.clone() for key, value in self.source.reset().items()}
            step = self.stepper()
            columns: dict[str, Tensor] = {}
            for time in range(self.steps):
                self._keep(self.observation, columns, time)
                self._keep(step(), columns, time)
        finally:
            torch.set_num_threads(threads)
        self.metrics = self.source.end_rollout(self._pool) | {"time/rollout": perf_counter() - start}
        return TensorDict(columns, columns["action"].shape[:2]).unflatten_keys()

    def step(self) -> dict[str, Tensor]:
        """Act on `observation` and replace it, in place. Gives the choice, and what came of it."""
        assert self.observation
        act: Any = self.act or self.trainer.lightning_module.act  # type: ignore[union-attr]
        choice = act(self.observation)
        step = self.source.step(choice["action"])
        for key, value in self.observation.items():
            value.copy_(step.observation[key])
        flags = {"reward": step.reward, "terminated": step.terminated, "done": step.done}
        return choice | {"next.critic": step.final} | {f"next.{key}": value[:, None] for key, value in flags.items()}

    def stepper(self) -> Callable[[], dict[str, Tensor]]:
        """What takes the next rollout's steps: `step`, or a replay of it."""
        return self.step

    def state_dict(self) -> dict[str, Any]:
        return self.source.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.source.load_state_dict(state_dict)

    def _keep(self, row: dict[str, Tensor], columns: dict[str, Tensor], time: int) -> None:
        for key, value in row.items():
            if key not in columns:
                columns[key] = value.new_empty(len(value), self.steps, *value.shape[1:])
            columns[key][:, time] = value

    def _pool(self, values: Tensor) -> Tensor:
        return self.trainer.strategy.reduce(values, reduce_op="sum") if self.trainer else values


class _Loader:
    def __init__(self, collect: Callable[[], TensorDict]) -> None:
        self.collect = collect

    def __len__(self) -> int:
        """Without a length Lightning fetches ahead, and the rollout would be one update stale."""
        return 1

    def __iter__(self) -> Iterator[TensorDict]:
        yield self.collect()
