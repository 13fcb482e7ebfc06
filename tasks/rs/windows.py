"""Short stretches of a joint log, ready to be replayed side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from sinew.tasks.rs.log import JointLog

SECONDS = 1.0  # of a window of hanging,
WALKING_SECONDS = 0.2  # and of one of walking, which would fall in a longer replay
STEP = 0.002  # s, of the physics and the PD loop
LEAD = 26  # steps of targets kept from before a window, for a delay to reach back to
MAX_DELAY = (LEAD - 1) * STEP
SAMPLES = 200  # logged rows that are compared, a second


@dataclass
class Windows:
    target: np.ndarray  # rad, (N, LEAD + steps, J): the mean of the logged target over each step
    time: np.ndarray  # s from the window's start, (N, samples): of the logged rows nearest to an even grid
    position: np.ndarray  # rad, (N, samples, J), as logged at those times
    start: np.ndarray  # (N, 2, J): logged position and velocity at time zero
    kp: np.ndarray  # (N, J)
    kd: np.ndarray  # (N, J)
    speed: np.ndarray  # rad / s, (N,): RMS of the target's
    base: np.ndarray  # (N, 13): the free joint's qpos and qvel at time zero; (N, 0) for a robot that hangs

    def __len__(self) -> int:
        return len(self.speed)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, entry.name)[index] for entry in fields(self)))

    @property
    def walking(self) -> bool:
        return self.base.shape[1] > 0

    @property
    def steps(self) -> int:
        return self.target.shape[1] - LEAD

    @property
    def seconds(self) -> float:
        return self.steps * STEP

    @classmethod
    def of(cls, log: JointLog, row: int, base: np.ndarray | None = None) -> Self:
        """The one window that starts at this row. With the base's state there, it is one of walking."""
        count, seconds = len(log.target), SECONDS if base is None else WALKING_SECONDS
        rows = np.arange(-int(LEAD * STEP / log.dt) - 1, int(seconds / log.dt) + 2)
        held = log.target[np.clip(row + rows, 0, count - 1)]
        # The integral of a held target is piecewise linear, and its differences are the means over each step.
        integral = (np.cumsum(held, axis=0, dtype=float) - held) * log.dt
        edges = np.arange(-LEAD, round(seconds / STEP) + 1) * STEP
        target = np.diff([np.interp(edges, rows * log.dt, joint) for joint in integral.T]).T / STEP
        nearest = np.round(np.linspace(0, seconds, round(SAMPLES * seconds) + 1)[1:] / log.dt).astype(int)
        nearest = np.clip(nearest, 1, min(int(seconds / log.dt + 1e-6), count - 1 - row))
        speed = rms(np.diff(target[LEAD::10], axis=0)) / (10 * STEP)  # at 50 Hz, so that a log's rate does not count
        start = np.stack([log.position[row], log.velocity[row]])
        columns = (
            target.astype(np.float32),
            nearest * log.dt,
            log.position[row + nearest],
            start,
            log.kp,
            log.kd,
            speed,
            np.empty(0) if base is None else base,
        )
        return cls(*(np.asarray(column)[None] for column in columns))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, entry.name) for part in parts]) for entry in fields(cls)))

    def spread(self, count: int) -> Self:
        """At most `count` windows, evenly from the slowest to the fastest."""
        ranks = np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int)
        return self[np.argsort(self.speed, kind="stable")[ranks]]

    def delayed(self, delay: float) -> np.ndarray:
        """The target that the PD loop sees in each step, (N, steps, J). It is continuous in `delay`."""
        steps, share = divmod(delay / STEP, 1)
        first = LEAD - int(steps)
        newer, older = (self.target[:, start : start + self.steps] for start in (first, first - 1))
        return (1 - share) * newer + share * older

    def logged(self, times: np.ndarray) -> np.ndarray:
        """Logged positions, (N, len(times), J), interpolated."""
        knots = np.c_[np.zeros(len(self)), self.time]
        values = np.concatenate([self.start[:, :1], self.position], axis=1).swapaxes(1, 2)
        rows = [[np.interp(times, time, joint) for joint in joints] for time, joints in zip(knots, values, strict=True)]
        return np.swapaxes(rows, 1, 2)

    def error(self, path: np.ndarray) -> np.ndarray:
        """Simulated minus logged position, (N, samples, J), for a `path` (N, steps + 1, J) that starts at time zero."""
        steps = self.time[..., None] / STEP
        before = np.minimum(steps.astype(int), self.steps - 1)
        left, right = np.take_along_axis(path, before, 1), np.take_along_axis(path, before + 1, 1)
        return left + (steps - before) * (right - left) - self.position


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def rmse_metrics(name: str, error: np.ndarray, windows: Windows, groups: Sequence[str]) -> dict[str, float]:
    """`rmse/<name>`, and the same for each joint group in the slower and the faster half of the windows."""
    order = np.argsort(windows.speed, kind="stable")
    halves = {"low": order[: (len(order) + 1) // 2], "high": order[len(order) // 2 :]}
    result = {f"rmse/{name}": rms(error)}
    for group in dict.fromkeys(groups):
        for half, chosen in halves.items():
            result[f"rmse/{name}/{group}/{half}"] = rms(error[chosen][..., np.array(groups) == group])
    return result
