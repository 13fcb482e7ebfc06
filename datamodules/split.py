"""Cuts logs of hanging into windows, and sets stretches of time aside for model selection and for the final metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from scipy.signal import correlate

from sinew.conf.errors import UserError
from sinew.conf.files import atomic
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.windows import SECONDS, Windows

VERSION = 1
STRETCH = 2  # windows that go to one side together
MIN_SECONDS = 6  # of distinct motion
TEST_SHARE = 0.25
VALIDATION_SHARE = 0.125
MAX_TRAIN = 512  # windows; more of them teach these small models nothing new
MAX_VALIDATION = 32
MATCH_STEP = 0.02  # s, of the clock on which logs are compared
MATCH = 0.98  # correlation of targets above which one log repeats another
MATCH_MEMORY = 8  # distinct logs that a new one is compared with, which keeps the time linear


@dataclass
class Split:
    train: Windows  # fitted to
    validation: Windows  # picks among fits
    test: Windows  # gives the metrics, and nothing else

    def save(self, path: Path) -> None:
        arrays = {f"{side}/{key}": value for side, part in vars(self).items() for key, value in vars(part).items()}
        with atomic(path) as aside:
            np.savez(aside, version=VERSION, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise UserError(f"{path} is missing, so this run cannot go on. Start a new one.")
        with np.load(path) as saved:
            if saved["version"] != VERSION:
                raise UserError(f"{path} was written by another release of Sinew. Start a new run.")
            sides = []
            for side in (f"{side.name}/" for side in fields(cls)):
                arrays = {key.removeprefix(side): saved[key] for key in saved if key.startswith(side)}
                sides.append(Windows(**{"base": np.empty((len(arrays["speed"]), 0))} | arrays))  # older files lack it
            return cls(*sides)


def cut(logs: Sequence[JointLog]) -> Windows:
    """Every whole window of `logs`, end to end."""
    return _cut(logs, [0.0] * len(logs))[0]


def split(logs: Sequence[JointLog], test_logs: Sequence[JointLog] = ()) -> Split:
    """Deal whole stretches, slow and fast. Logs that repeat an excitation give the same part of it to each side."""
    check_apart(logs, test_logs)
    windows, slots = _cut(logs, _clock(logs))
    distinct, slots = np.unique(slots, return_inverse=True)
    if len(distinct) * SECONDS < MIN_SECONDS:
        raise UserError(
            f"The logs hold {len(distinct)} whole seconds of distinct motion, too few to fit on some and test on "
            f"others. Record at least {MIN_SECONDS} s, and better a minute: sinew collect"
        )
    stretches = slots // (STRETCH if len(distinct) >= 8 * STRETCH else 1)
    tested = np.zeros(len(windows), bool) if test_logs else deal(stretches, windows.speed, TEST_SHARE)
    rest = windows[~tested]
    validated = deal(slots[~tested], rest.speed, VALIDATION_SHARE)
    test = cut(test_logs) if test_logs else windows[tested]
    return Split(rest[~validated].spread(MAX_TRAIN), rest[validated].spread(MAX_VALIDATION), test)


def check_apart(logs: Sequence[JointLog], test_logs: Sequence[JointLog]) -> None:
    for log in test_logs:
        if any(np.array_equal(log.position, other.position) for other in logs):
            raise UserError(f"test_logs= has {log.source}, which is also in logs=. Leave it out of one of them.")


def deal(stretches: np.ndarray, speeds: np.ndarray, share: float) -> np.ndarray:
    """A mask of the windows in an even number of stretches, evenly spaced from the slowest to the fastest."""
    stretches = np.unique(stretches, return_inverse=True)[1]
    order = np.argsort(np.bincount(stretches, speeds) / np.bincount(stretches), kind="stable")
    count = 2 * max(1, round(share * len(order) / 2))
    return np.isin(stretches, order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])


def _clock(logs: Sequence[JointLog]) -> list[float]:
    """When each log starts on one clock, on which distinct logs follow each other and repeats coincide."""
    starts, end = [0.0] * len(logs), 0.0
    originals: list[tuple[np.ndarray, float]] = []
    for index in sorted(range(len(logs)), key=lambda index: -logs[index].seconds):
        log = logs[index]
        target = log.target[(np.arange(0, log.seconds - log.dt / 2, MATCH_STEP) / log.dt).astype(int)]
        for original, start in originals[-MATCH_MEMORY:]:
            if (lag := _lag(original, target)) is not None:
                starts[index] = start + lag
                break
        else:
            starts[index] = end
            originals.append((target, end))
            end += np.ceil(log.seconds / SECONDS) * SECONDS
    return starts


def _lag(original: np.ndarray, target: np.ndarray) -> float | None:
    """The time in `original` at which `target` starts, if most of it repeats `original`."""
    original, target = original - original.mean(0), target - original.mean(0)
    products = sum(correlate(one, other) for one, other in zip(original.T, target.T, strict=True))
    energies = [
        correlate(np.square(original).sum(1), np.ones(len(target))),
        correlate(np.ones(len(original)), np.square(target).sum(1)),
    ]
    covered = energies[1] > energies[1].max() / 2
    match = covered * 2 * products / (sum(energies) + 1e-9)
    return float(match.argmax() - len(target) + 1) * MATCH_STEP if match.max() > MATCH else None


def _cut(logs: Sequence[JointLog], starts: Sequence[float]) -> tuple[Windows, np.ndarray]:
    """The windows that lie on the whole seconds of the clock, and which second each one is."""
    parts, slots = [], []
    for log, start in zip(logs, starts, strict=True):
        last = start + log.seconds + log.dt / 2
        for slot in range(int(np.ceil(start / SECONDS - 1e-6)), int(last / SECONDS)):
            parts.append(Windows.of(log, round((slot * SECONDS - start) / log.dt)))
            slots.append(slot)
    if not parts:
        raise UserError(f"No log runs for {SECONDS:g} s without a gap, which is the length of one replay.")
    return Windows.join(parts), np.array(slots)
