"""Experience from one robot in its box. Each batch is the next stretch of its walk."""

import math
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from threading import Event
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from tensordict import TensorDict

from sinew.tasks.safebox.walk import Behaviour, Row, Walk

SMOOTHING = 25  # steps; the learning curve's error is that of the velocity averaged over about a stride


class Walks(LightningDataModule):
    """The robot never takes more than `budget` steps. A simulated one waits while the learner updates."""

    def __init__(self, walk: Walk, behaviour: Behaviour, rollout: int, budget: int | None) -> None:
        super().__init__()
        self.walk, self.behaviour, self.rollout, self.budget = walk, behaviour, rollout, budget or math.inf
        self.counts = Counter(steps=0, falls=0, box_exits=0, box_stops=0)
        self.path = torch.zeros(0, 2)  # one position for each step that the learner was given
        self.metrics: dict[str, float] = {}  # of the last batch

    def train_dataloader(self) -> "Walks":
        return self

    def __len__(self) -> int:
        """Without a length Lightning fetches ahead."""
        return 1

    def __iter__(self) -> Iterator[TensorDict]:
        rows = self.take(int(min(self.rollout, self.budget - len(self.path))))
        columns = {key: torch.from_numpy(np.array([row[key] for row in rows])) for key in rows[0]}
        batch = TensorDict({key: v.float() if v.is_floating_point() else v for key, v in columns.items()}, [len(rows)])
        self.path = torch.cat([self.path, batch["position"]])
        errors = (batch["next_velocity"] - batch["command"])[:, :2].split(SMOOTHING)
        error = torch.stack([part.mean(0).norm() for part in errors]).mean().item()
        self.metrics = {"train/velocity_error": error, **{f"train/{k}": self.counts[k] for k in ("falls", "box_exits")}}
        yield batch

    def take(self, count: int) -> list[Row]:
        return [self.next_row() for _ in range(count)]

    def next_row(self) -> Row:
        row = self.walk.step(self.behaviour)
        self.counts.update(steps=1, falls=int(row["fell"]), box_exits=int(row["left"]), box_stops=int(row["stopped"]))
        return row

    def state_dict(self) -> dict[str, Any]:
        return {"counts": dict(self.counts), "path": self.path}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.counts, self.path = Counter(state_dict["counts"]), state_dict["path"]


class LiveWalks(Walks):
    """A real robot cannot wait: it walks on in a thread of its own, with the last behaviour that it was given."""

    @contextmanager
    def running(self) -> Iterator["LiveWalks"]:
        """The robot sets off with the first batch, and has come to a stand when the block ends."""
        self.rows: SimpleQueue[Row | None] = SimpleQueue()
        self.wanted, self.stop = Event(), Event()
        with ThreadPoolExecutor(1, "control") as thread:
            self.control = thread.submit(self._control)
            self.control.add_done_callback(lambda _: self.rows.put(None))
            try:
                yield self
            finally:
                self.stop.set()
                self.wanted.set()
        self.control.result()

    def take(self, count: int) -> list[Row]:
        """If the robot is stopped, what it had walked is the last batch: it is learned from and saved."""
        self.wanted.set()
        rows = list(islice(iter(self.rows.get, None), count))
        if len(rows) < count:
            self.rows.put(None)
            if not rows or not self.trainer:
                raise self.control.exception() or EOFError("The robot has stopped.")
            self.trainer.should_stop = True
        return rows

    def _control(self) -> None:
        self.wanted.wait()
        late = self.counts["late_steps"]  # before a resume
        for remaining in _countdown(self.budget - len(self.path)):
            if self.stop.is_set() and not self.walk.remaining:
                break
            if self.stop.is_set() or remaining <= self.walk.braking_steps:
                self.walk.brake()
            row = self.next_row()
            self.counts["late_steps"] = late + self.walk.robot.late_steps
            self.rows.put(row)
        if not self.walk.robot.fallen:  # stand still through the last update
            self.walk.robot.reset(pose=self.walk.controller.home)


def _countdown(steps: float) -> Iterator[float]:
    while steps > 0:
        yield steps
        steps -= 1
