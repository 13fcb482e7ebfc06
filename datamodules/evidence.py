"""All that a run of train-rs takes from its logs. It is kept in the run's folder, which then needs them no more."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.files import atomic
from sinew.conf.robot import Robot
from sinew.datamodules.logs.activity import Part
from sinew.datamodules.logs.read import Logs
from sinew.datamodules.split import Split, check_apart, cut, split
from sinew.datamodules.walking import coverage, cut_walking, pieces, split_walking
from sinew.tasks.rs.balance import balance
from sinew.tasks.rs.estimate import Bounds, Estimate
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.windows import SECONDS, Windows

HANGING, WALKING, WALKS = Path("rs/windows.npz"), Path("rs/walking.npz"), Path("rs/walks.json")


@dataclass
class Evidence:
    hanging: Split | None = None
    walking: Split | None = None
    walked: Estimate | None = None  # what the walking that is trained on says
    covered: dict[str, list[float]] = field(default_factory=dict)  # by that walking
    parts: list[Part] = field(default_factory=list)

    @property
    def splits(self) -> list[Split]:
        """Walking comes first."""
        return [one for one in (self.walking, self.hanging) if one]

    @classmethod
    def of(cls, logs: Logs, robot: Robot, test_logs: Sequence[JointLog] = ()) -> Self:
        check_apart(logs, test_logs)
        (walks, hangs), (test_walks, test_hangs) = _by_kind(logs), _by_kind(test_logs)
        if (test_walks and not walks) or (test_hangs and not hangs):
            kind = "hanging" if walks else "walking"
            raise UserError(f"test_logs= has {kind}, and logs= has none. Score on it later, with sinew eval logs=.")
        evidence, refusals = cls(parts=logs.parts), []
        try:
            if walks:
                evidence.walking, gaits = split_walking(walks, robot, test_walks)
                evidence.walked = balance(robot, gaits)
                evidence.covered = coverage(gaits, robot, evidence.walked.model.delay)
        except UserError as error:
            refusals.append(error)
        try:
            evidence.hanging = split(hangs, test_hangs) if hangs else None
        except UserError as error:
            refusals.append(error)
        if not evidence.splits:
            raise refusals[0]
        for refusal in refusals:
            print(f"The {'hanging' if evidence.walking else 'walking'} is left out. {refusal}")
        return evidence

    def save(self, folder: Path) -> None:
        if self.hanging:
            self.hanging.save(folder / HANGING)
        if self.walking and self.walked:
            self.walking.save(folder / WALKING)
            estimate = {"values": self.walked.values.tolist(), "information": self.walked.information.tolist()}
            with atomic(folder / WALKS) as aside:
                aside.write_text(json.dumps(estimate | {"covered": self.covered, "parts": [*map(asdict, self.parts)]}))

    @classmethod
    def load(cls, folder: Path, robot: Robot) -> Self:
        if not (folder / WALKS).is_file():
            return cls(Split.load(folder / HANGING))
        saved = json.loads((folder / WALKS).read_text())
        hanging = Split.load(folder / HANGING) if (folder / HANGING).is_file() else None
        walked = Estimate(Bounds(robot), np.array(saved["values"]), np.array(saved["information"]))
        parts = [Part(**part) for part in saved["parts"]]
        return cls(hanging, Split.load(folder / WALKING), walked, saved["covered"], parts)


def all_windows(logs: Sequence[JointLog], robot: Robot) -> list[Windows]:
    """For scoring a model: those of walking, then those of hanging."""
    walks, hangs = _by_kind(logs)
    windows = [Windows.join(cut_walking(pieces(walks, robot), robot))] if walks else []
    return windows + ([cut(hangs)] if not walks or any(log.seconds >= SECONDS for log in hangs) else [])


def _by_kind(logs: Sequence[JointLog]) -> tuple[list[JointLog], list[JointLog]]:
    return [log for log in logs if log.imu is not None], [log for log in logs if log.imu is None]
