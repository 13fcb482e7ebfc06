"""What a file holds, before it is checked and put on one clock."""

from dataclasses import dataclass

import numpy as np

from sinew.conf.errors import UserError

RESTART = 0.2  # s; a clock that jumps back by more than this has started again


class NotALog(UserError):
    """A file that holds no joint data, which a folder of logs may well contain."""


@dataclass
class Signal:
    """One quantity of every joint, in the order of the robot's YAML, or the IMU's. NaN marks a row with no sample."""

    time: np.ndarray  # s, (N,)
    values: np.ndarray  # (N, J)
    named: bool = True  # if not, the joints are still in the file's order


type Recording = dict[str, Signal]
"""`target` and `position`; if recorded, `velocity`, `kp`, `kd`, `imu`, and two terms that are fed forward:
`target_velocity` and `torque`."""


def on_one_clock(time: np.ndarray, fields: dict[str, np.ndarray], named: bool = True) -> list[Recording]:
    """Rows that share a time column, cut wherever another recording was appended."""
    starts = [0, *(np.flatnonzero(np.diff(time) < -RESTART) + 1)]
    if len(starts) > len(time) / 10 + 1:
        raise UserError("its rows are not in the order of time. Sort them by time.")
    return [
        {name: Signal(time[start:stop], values[start:stop], named) for name, values in fields.items()}
        for start, stop in zip(starts, [*starts[1:], len(time)], strict=True)
    ]


def joint_key(name: str) -> str:
    """What two spellings of one joint's name have in common."""
    return name.strip().lower().removeprefix("'").replace(" ", "_").removesuffix("_joint")
