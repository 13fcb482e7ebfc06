"""Writes joint logs in Sinew's own CSV."""

import csv
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from sinew.conf.robot import Robot
from sinew.tasks.robots import imu
from sinew.tasks.robots.driven import Log
from sinew.tasks.rs.log import JointLog

FORMULA = ("=", "+", "-", "@")  # a spreadsheet would run a cell that starts with one of these
FIELDS = ("target", "position", "velocity", "kp", "kd")
IMU_HEADERS = [f"imu/{name}" for name in imu.NAMES]


def write_log(path: Path, log: JointLog, robot: Robot) -> None:
    """`time`, then each joint's target, position, velocity, kp and kd, then the IMU if the log has one."""
    columns = {"time": np.round(np.arange(len(log.target)) * log.dt, 9)}
    for joint, label in enumerate(robot.labels):
        for field in FIELDS:
            columns[_header(label, field)] = np.broadcast_to(getattr(log, field), log.target.shape)[:, joint]
    if log.imu is not None:
        columns |= dict(zip(IMU_HEADERS, log.imu.T, strict=True))
    pl.DataFrame(columns).write_csv(path)


@contextmanager
def streaming_log(path: Path, robot: Robot) -> Iterator[Log]:
    """Gives a function that appends rows of `log_row`. The robot never waits for the disk, and a crash loses little.

    A failure to write is raised when the block ends. With no rows, there is no file.
    """
    headers = ["time", *(_header(label, field) for field in FIELDS for label in robot.labels), *IMU_HEADERS]
    failures: list[BaseException] = []

    def append(rows: np.ndarray) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8", newline="") as file:
            if not file.tell():
                csv.writer(file, lineterminator="\n").writerow(headers)
            np.savetxt(file, rows, ["%.4f", *["%.5g"] * (len(headers) - 1)], ",")

    def note_failure(done: Future[None]) -> None:
        if (error := done.exception()) and not failures:
            failures.append(error)

    with ThreadPoolExecutor(1, "log") as thread:
        yield lambda rows: thread.submit(append, rows).add_done_callback(note_failure)
    if failures:
        raise failures[0]


def _header(label: str, field: str) -> str:
    return f"'{label}/{field}" if label.startswith(FORMULA) else f"{label}/{field}"
