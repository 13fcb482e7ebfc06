"""Barefoot parity: how much of its barefoot tracking a policy keeps. Always simulated, from the exported files."""

from dataclasses import dataclass

import numpy as np

from sinew.conf.adapt import Box
from sinew.launchers.evaluate.courses import Slots
from sinew.launchers.evaluate.protocols import HOLD, SETTLE, crossings, mean_motion
from sinew.launchers.evaluate.trial import Subject, Trial

SPEEDS = (0.3, 0.6, 1.0)  # m/s
ANGLES = np.arange(8) * np.pi / 4
LIMITS = np.array([Box.fastest, Box.sideways])  # Table 7's, whatever box a run practises in
COMMANDS = np.concatenate([speed * np.c_[np.cos(ANGLES), np.sin(ANGLES)] for speed in SPEEDS]).clip(-LIMITS, LIMITS)
CROSSINGS = 5


@dataclass(frozen=True)
class Tracking:
    velocity: np.ndarray  # (commands, 2), m/s; zero after a fall
    falls: int

    @property
    def along(self) -> np.ndarray:
        """The speed in each command's direction."""
        return (self.velocity * COMMANDS).sum(1) / np.linalg.norm(COMMANDS, axis=1)

    @property
    def score(self) -> float:
        return float((1 - abs(self.along / np.linalg.norm(COMMANDS, axis=1) - 1)).clip(0).mean())

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.velocity - COMMANDS, axis=1).mean())

    def parity(self, bare: "Tracking") -> float:
        return 100 * self.score / bare.score


def track(subject: Subject) -> Tracking:
    traces = [subject.run(Trial([(vx, vy, 0)], SETTLE + HOLD, seed)) for seed, (vx, vy) in enumerate(COMMANDS)]
    return Tracking(np.array([mean_motion(trace)[:2] for trace in traces]), sum(trace.fell for trace in traces))


def cross_slots(subject: Subject) -> float:
    """The share of trials that end upright, a metre past the slotted surface."""
    return float(np.mean([subject.run(trial).crossed for trial in crossings(Slots(), CROSSINGS)]))
