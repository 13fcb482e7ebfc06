"""Experience for on-policy learning: each batch is one fresh rollout of the current policy."""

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
        act: Any = self.act or self.trainer.lightning_module.act  # type: ignore[union-attr]
        start, threads = perf_counter(), torch.get_num_threads()
        torch.set_num_threads(1)  # idle OpenMP threads spin, and would take the cores from the physics
        try:
            observation = self.observation or self.source.reset()
            now, then = [], []
            for _ in range(self.steps):
                choice = act(observation)
                step = self.source.step(choice["action"])
                now.append(observation | choice)
                flags = {"reward": step.reward, "terminated": step.terminated, "done": step.done}
                then.append({"critic": step.final} | {key: value[:, None] for key, value in flags.items()})
                observation = step.observation
        finally:
            torch.set_num_threads(threads)
        self.observation = observation
        batch = _stack(now).set("next", _stack(then))
        self.metrics = self.source.end_rollout(self._pool) | {"time/rollout": perf_counter() - start}
        return batch

    def state_dict(self) -> dict[str, Any]:
        return self.source.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.source.load_state_dict(state_dict)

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


def _stack(rows: list[dict[str, Tensor]]) -> TensorDict:
    columns = {key: torch.stack([row[key] for row in rows], dim=1) for key in rows[0]}
    return TensorDict(columns, next(iter(columns.values())).shape[:2])
