"""Reads a file or a folder of joint logs, in any format that Sinew knows."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
from polars.exceptions import PolarsError

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs.arrays import PICKLE, read_npz, read_pt
from sinew.datamodules.logs.bags import read_bag
from sinew.datamodules.logs.checks import Checker
from sinew.datamodules.logs.clock import SHORTEST, stretches, tidy
from sinew.datamodules.logs.gains import Gains, joint_gains
from sinew.datamodules.logs.recording import NotALog, Recording
from sinew.datamodules.logs.tables import read_parquet, read_text
from sinew.tasks.rs.log import JointLog

READERS: dict[str, Callable[[Path, Robot], list[Recording]]] = {
    ".csv": read_text,
    ".tsv": read_text,
    ".txt": read_text,
    ".parquet": read_parquet,
    ".npz": read_npz,
    ".pt": read_pt,
    ".mcap": read_bag,
    ".db3": read_bag,
}
FORMATS = f"{', '.join(READERS)} and ROS 2 bag folders"
PICKLES = (".pkl", ".pickle")

note = logging.getLogger(__name__).warning


def read_logs(path: str | Path, robot: Robot, kp: Gains = None, kd: Gains = None) -> list[JointLog]:
    """Every usable stretch under `path`, in the order of file names and time. `kp` and `kd` replace a log's gains."""
    path = Path(path).expanduser()
    if not path.exists():
        raise UserError(f"There is no log at {path}.")
    gains = {"kp": joint_gains("kp", kp, robot), "kd": joint_gains("kd", kd, robot)}
    checker = Checker(robot)
    logs = []
    for file in _files(path):
        try:
            logs += _read(file, robot, gains, checker)
        except UserError as error:
            if file == path or not isinstance(error, NotALog):
                raise UserError(f"Cannot use {file}: {error}") from None
            note(f"Skipped {file}: {error}")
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


def _read(file: Path, robot: Robot, gains: dict[str, np.ndarray | None], checker: Checker) -> list[JointLog]:
    logs: list[JointLog] = []
    seconds = 0.0
    for recording in map(tidy, _recordings(file, robot)):
        checker.check_angles(recording)
        if absent := [key for key, given in gains.items() if given is None and key not in recording]:
            raise UserError(
                f"it does not hold its PD gains. Give those that it was recorded with: {' and '.join(absent)}, as in "
                f"{' '.join(f'{key}={robot.column(key)[0]:g}' for key in absent)}, or a list by group, leg or joint."
            )
        if "kd" in recording and recording["kd"].values.min() < 0:
            raise UserError("it has a negative kd.")
        found = stretches(recording, str(file), **gains)
        if found:
            checker.check_motion(max(found, key=lambda log: log.seconds))
        logs += found
        seconds += np.ptp(recording["position"].time)
    kept = sum(log.seconds for log in logs)
    if not logs:
        raise UserError(
            f"it has no {SHORTEST} s in which every joint is driven: it is too short, its gains are zero or keep "
            "changing, its targets say that the motors are off, or targets and positions do not overlap in time."
        )
    if kept < 0.98 * seconds:
        note(f"Using {kept:.1f} s of {seconds:.1f} s in {file}; the rest is gaps, or has motors off.")
    return logs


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
