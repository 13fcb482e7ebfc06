"""Reads a file or a folder of joint logs, in any format that Sinew knows."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from polars.exceptions import PolarsError

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs import statics
from sinew.datamodules.logs.activity import Part, sort_out, totals
from sinew.datamodules.logs.arrays import PICKLE, read_npz, read_pt
from sinew.datamodules.logs.bags import read_bag, read_compressed_bag
from sinew.datamodules.logs.checks import Checker
from sinew.datamodules.logs.clock import SHORTEST, stretches, tidy
from sinew.datamodules.logs.gains import Gains, joint_gains
from sinew.datamodules.logs.order import ASK, joint_orders, reordered
from sinew.datamodules.logs.recording import NotALog, Recording
from sinew.datamodules.logs.tables import read_excel, read_parquet, read_text
from sinew.tasks.rs.log import JointLog

READERS: dict[str, Callable[[Path, Robot], list[Recording]]] = {
    ".csv": read_text,
    ".tsv": read_text,
    ".txt": read_text,
    ".xlsx": read_excel,
    ".parquet": read_parquet,
    ".npz": read_npz,
    ".pt": read_pt,
    ".mcap": read_bag,
    ".db3": read_bag,
    ".zstd": read_compressed_bag,
}
FORMATS = f"{', '.join(READERS)} and ROS 2 bag folders"
PICKLES = (".pkl", ".pickle")
DECISIVE = 0.8  # one order of the joints is taken if it misses gravity by under this share of what the other does

note = logging.getLogger(__name__).warning


type GivenGains = dict[str, np.ndarray | None]


class Logs(list[JointLog]):
    """Those that keep their `imu` are of walking, and the others of hanging."""

    def __init__(self) -> None:
        self.parts: list[Part] = []  # of the recordings that were made on the floor, used or not


class NoGains(UserError):
    """A log that does not say what its gains were."""


def read_logs(
    path: str | Path,
    robot: Robot,
    kp: Gains = None,
    kd: Gains = None,
    tilt: Sequence[float] = (0, 0),
    joint_order: str | None = None,
) -> Logs:
    """Every usable stretch under `path`, by file name and time. The other arguments are train-rs's keys."""
    path = Path(path).expanduser()
    if not path.exists():
        raise UserError(f"There is no log at {path}.")
    gains = {"kp": joint_gains("kp", kp, robot), "kd": joint_gains("kd", kd, robot)}
    checker, orders = Checker(robot, tilt), joint_orders(joint_order, robot)
    logs, all_named = Logs(), True
    for file in _files(path):
        try:
            recordings = _recordings(file, robot)
            all_named &= recordings[0]["position"].named
            own = _read(file, recordings, gains, orders, checker)
            logs += own
            logs.parts += own.parts
        except UserError as error:
            if file == path or not isinstance(error, NotALog):
                raise type(error)(f"Cannot use {file}: {error}") from None
            note(f"Skipped {file}: {error}")
    if logs and joint_order and all_named:
        raise UserError(f"joint_order= is for logs without joint names, and {path} has them. Leave it out.")
    if not logs and logs.parts:
        raise UserError(f"The robot neither walks nor hangs in {path}: {totals(logs.parts)}.")
    if not logs:
        raise UserError(f"{path} holds no joint logs. Sinew reads {FORMATS}.")
    return logs


def _files(path: Path) -> list[Path]:
    """The logs in a folder or, if it has none of its own, in its subfolders."""
    if not path.is_dir() or _is_bag(path):
        return [path]
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
    own = [e for e in entries if _is_bag(e) or (e.is_file() and e.suffix.lower() in (*READERS, *PICKLES))]
    if any(file.suffix.lower() != ".txt" for file in own):
        return own
    return own + [file for entry in entries if entry.is_dir() and not entry.is_symlink() for file in _files(entry)]


def _is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() and any(
        f.name.endswith((".mcap", ".db3", ".zstd")) for f in path.iterdir()
    )


def _read(
    file: Path, recordings: list[Recording], gains: GivenGains, orders: list[list[int]], checker: Checker
) -> Logs:
    logs, seconds, driven = Logs(), 0.0, 0.0
    for raw in recordings:
        recording = tidy(raw)
        if not raw["position"].named:
            recording = _likeliest([reordered(recording, order) for order in orders], gains, checker)
        checker.check_angles(recording)
        found = _stretches(recording, str(file), gains, checker.robot)
        driven += sum(log.seconds for log in found)
        found, parts = sort_out(found, checker.robot)
        for log in found:
            checker.check_encoders(log)
        if found:
            checker.check_motion(longest := _longest(found))
            if longest.seconds >= statics.SHORTEST and longest.imu is None:
                _check_statics(longest, recording, gains, checker)
        logs += found
        logs.parts += parts
        seconds += np.ptp(recording["position"].time)
    if not driven:
        raise UserError(
            f"it has no {SHORTEST} s in which every joint is driven: it is too short, its gains are zero or keep "
            "changing, its targets say that the motors are off, or targets and positions do not overlap in time."
        )
    if logs.parts:
        note(f"{file} has {totals(logs.parts)}. Only walking and hanging are fitted.")
    if driven < 0.98 * seconds:
        note(f"Using {driven:.1f} s of {seconds:.1f} s in {file}; the rest is gaps, or has motors off.")
    return logs


def _stretches(recording: Recording, source: str, gains: GivenGains, robot: Robot) -> list[JointLog]:
    if absent := [key for key, given in gains.items() if given is None and key not in recording]:
        raise NoGains(
            f"it does not hold its PD gains. Give those that it was recorded with: {' and '.join(absent)}, as in "
            f"{' '.join(f'{key}={robot.column(key)[0]:g}' for key in absent)}, or a list by group, leg or joint."
        )
    if "kd" in recording and recording["kd"].values.min() < 0:
        raise UserError("it has a negative kd.")
    return stretches(recording, source, **gains)


def _longest(logs: list[JointLog]) -> JointLog:
    return max(logs, key=lambda log: log.seconds)


def _likeliest(readings: list[Recording], gains: GivenGains, checker: Checker) -> Recording:
    """Of one recording in each possible order of its joints, the one that the joints' ranges or gravity decide on."""
    possible, refusals = [], []
    for reading in readings:
        try:
            checker.check_angles(reading)
            possible.append(reading)
        except UserError as error:
            refusals.append(error)
    if not possible:
        raise UserError(f"{refusals[0]} It has no joint names. {ASK}")
    found = [_stretches(reading, "", gains, checker.robot) for reading in possible]
    if len(possible) == 1 or not all(found):
        return possible[0]
    if "imu" in possible[0] and any(sort_out(logs, checker.robot)[1] for logs in found):
        raise UserError(f"it has no joint names, and walking does not show their order. {ASK}")
    balances = [checker.statics(_longest(logs)) for logs in found]
    best, other = np.argsort([balance.disagreement for balance in balances])
    if balances[best].disagreement > DECISIVE * balances[other].disagreement:
        balances[best].check_hanging()
        raise UserError(f"it has no joint names, and its motion does not show their order. {ASK}")
    return possible[best]


def _check_statics(log: JointLog, recording: Recording, gains: GivenGains, checker: Checker) -> None:
    balance = checker.statics(log)
    if gains["kp"] is not None and "kp" in recording:
        own = stretches(recording, log.source, None, gains["kd"])
        if own and not np.allclose(_longest(own).kp, log.kp, rtol=0.01):
            own_miss = checker.statics(_longest(own)).miss
            if own_miss < balance.miss:
                raise UserError(
                    f"it does not bear out kp=. Its own gains hold up the legs to within {own_miss:.2f} N m, and "
                    f"those of kp= to {balance.miss:.2f}. Leave kp= out."
                )
    balance.check()


def _recordings(file: Path, robot: Robot) -> list[Recording]:
    suffix = file.suffix.lower()
    if suffix in PICKLES:
        raise NotALog(PICKLE)
    if not file.is_dir() and suffix not in READERS:
        raise NotALog(f"Sinew reads {FORMATS}.")
    try:
        return read_bag(file, robot) if file.is_dir() else READERS[suffix](file, robot)
    except (OSError, PolarsError) as error:
        raise UserError(str(error).splitlines()[0]) from None
