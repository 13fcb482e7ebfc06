"""What a robot was doing at each moment of a log with an IMU. Only walking and hanging can be fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from sinew.conf.robot import Robot
from sinew.datamodules.logs.clock import runs
from sinew.datamodules.logs.imu import check_imu, has_attitude, unbiased
from sinew.tasks.robots.model import GRAVITY, at_home
from sinew.tasks.robots.plant import FALLEN_TILT
from sinew.tasks.rs.gait import Gait
from sinew.tasks.rs.log import JointLog

WALKING, HANGING, BRIEF = "walking", "hanging", "too brief"
ROW = 0.04  # s
CHUNK = 3000  # rows that are worked out at once
SMOOTHING = 1.0  # s
ON_ITS_FEET = 0.5  # share of the model's weight that the feet carry
HELPED = 0.65  # share of what they usually carry, under which somebody is holding it
LOW = 0.5  # share of the standing height
STILL = 0.2  # rad/s, RMS over the joints
HELD_STILL = 0.1  # rad/s of a base that hangs
SHORTEST = 1.5  # s, of a part worth keeping


@dataclass
class Part:
    source: str
    start: float  # s from the start of the file
    seconds: float
    activity: str


@dataclass
class Signs:
    """Of one log, with a value for each `every` rows."""

    every: int
    support: np.ndarray  # share of the model's weight that is on the feet
    height: np.ndarray  # m, of the base over the lowest foot
    tilt: np.ndarray  # rad
    pace: np.ndarray  # rad/s, of the joints
    sway: np.ndarray  # rad/s, of the base

    @classmethod
    def of(cls, log: JointLog, robot: Robot) -> Self:
        every = max(1, round(ROW / log.dt))
        thin, weight = log[::every], -GRAVITY[2] * at_home(robot)[0].body_mass.sum()
        chunks = (thin[first : first + CHUNK + 1] for first in range(0, len(thin.target) - 1, CHUNK))
        support, height, tilt, pace, sway = np.concatenate([_signs(Gait.of(chunk, robot)) for chunk in chunks], axis=1)
        support, pace, sway = uniform_filter1d([support / weight, pace, sway], round(SMOOTHING / thin.dt), axis=1)
        return cls(every, support, height, tilt, pace, sway)


def sort_out(logs: Sequence[JointLog], robot: Robot) -> tuple[list[JointLog], list[Part]]:
    """The stretches of one recording that can be fitted, and its parts. One that never stands hangs, and has none."""
    seen = [(log, Signs.of(log, robot)) for log in logs if has_attitude(log) and log.seconds >= SHORTEST]
    stands = [
        log[first * signs.every : last * signs.every]
        for log, signs in seen
        for first, last in _spans(signs.support > ON_ITS_FEET)
    ]
    longest = max(stands, key=lambda log: log.seconds, default=None)
    if longest is None or longest.imu is None or longest.seconds < SHORTEST:
        return [replace(log, imu=None) for log in logs], []
    check_imu(longest.imu, longest.dt, robot)
    usual = np.median(np.concatenate([signs.support[signs.support > ON_ITS_FEET] for _, signs in seen]))
    kept, parts = [], []
    for log, signs in seen:
        activities = _activities(signs, usual, robot, round(SMOOTHING / (signs.every * log.dt)))
        for first, last in runs(activities[1:] != activities[:-1], least=1):
            piece, activity = log[first * signs.every : last * signs.every + 1], str(activities[first])
            if activity in (WALKING, HANGING) and piece.seconds < SHORTEST:
                activity = BRIEF
            elif activity in (WALKING, HANGING):
                kept.append(piece if activity == WALKING else replace(piece, imu=None))
            parts.append(Part(log.source, float(piece.start), piece.seconds, activity))
    return unbiased(kept), parts


def totals(parts: Sequence[Part]) -> str:
    """Such as "50.2 s walking, 12.0 s standing"."""
    seconds: dict[str, float] = {}
    for part in parts:
        seconds[part.activity] = seconds.get(part.activity, 0.0) + part.seconds
    longest_first = sorted(seconds.items(), key=lambda item: -item[1])
    return ", ".join(f"{total:,.1f} s {name}" for name, total in longest_first)


def _signs(gait: Gait) -> np.ndarray:
    """The support is along the base's z, so that it holds even if the IMU is at fault."""
    support = (gait.transfer[:, 2] * (gait.needed[:, 6:] - gait.torque(0.0))).sum(1)
    tilt = np.arccos(gait.attitude.as_matrix()[:, 2, 2].clip(-1, 1))
    pace, sway = np.sqrt(np.square(gait.velocity).mean(1)), np.linalg.norm(gait.spin, axis=1)
    return np.array([support, -gait.heights.min(1), tilt, pace, sway])


def _activities(signs: Signs, usual: float, robot: Robot, around: int) -> np.ndarray:
    """The first that applies. What spoils a row spoils those `around` it too."""
    off_its_feet, still = signs.support < HELPED * usual, signs.pace < STILL
    hangs = (signs.support < ON_ITS_FEET / 2) & (signs.sway < HELD_STILL) & ~still & (signs.height > LOW * robot.height)
    conditions = {
        "fallen": maximum_filter1d(signs.tilt > FALLEN_TILT, around),
        HANGING: ~maximum_filter1d(~hangs, around),
        "lying": maximum_filter1d(signs.height < LOW * robot.height, around),
        "carried": maximum_filter1d(off_its_feet, around),
        "standing": still,
    }
    return np.select(list(conditions.values()), list(conditions), WALKING)


def _spans(mask: np.ndarray) -> list[tuple[int, int]]:
    return [(first, last) for first, last in runs(mask[1:] != mask[:-1], least=1) if mask[first]]
