"""Barefoot parity: how much of its barefoot tracking a policy keeps. Always simulated, from the exported files."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sinew.conf.adapt import Box
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.evaluation.courses import Slots
from sinew.tasks.evaluation.protocols import HOLD, SETTLE, crossings, mean_motion
from sinew.tasks.evaluation.score import run_trials
from sinew.tasks.evaluation.trial import Subject, Trial
from sinew.tasks.policies.bundle import PolicyBundle

SPEEDS = (0.3, 0.6, 1.0)  # m/s
ANGLES = np.arange(8) * np.pi / 4
LIMITS = np.array([Box.fastest, Box.sideways])  # Table 7's, whatever box a run practises in
COMMANDS = np.concatenate([speed * np.c_[np.cos(ANGLES), np.sin(ANGLES)] for speed in SPEEDS]).clip(-LIMITS, LIMITS)
CROSSINGS = 5
WALKS = 0.4  # the least mean tracking score, and
STEADY = 3  # the most falls, of a policy that walks barefoot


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
    trials = [Trial([(vx, vy, 0)], SETTLE + HOLD, seed) for seed, (vx, vy) in enumerate(COMMANDS)]
    traces = run_trials(subject, trials)
    return Tracking(np.array([mean_motion(trace)[:2] for trace in traces]), sum(trace.fell for trace in traces))


def cross_slots(subject: Subject) -> float:
    """The share of trials that end upright, a metre past the slotted surface."""
    return float(np.mean([trace.crossed for trace in run_trials(subject, crossings(Slots(), CROSSINGS))]))


def walk_barefoot(policy: PolicyBundle, robot: Robot, name: str) -> Tracking:
    """Refuses a policy that cannot."""
    with TemporaryDirectory() as folder:
        policy.write(Path(folder))
        bare = track(Subject(Path(folder), robot))
    if bare.score < WALKS or bare.falls > STEADY:
        raise UserError(
            f"{name} does not walk barefoot on a simulated {robot.name}: it fell in {bare.falls} of {len(COMMANDS)} "
            f"trials, with an error of {bare.error:.2f} m/s. Train it further, or check the joint order, gains and "
            "scales in its YAML."
        )
    return bare
