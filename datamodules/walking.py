"""Cuts logs of walking into pieces, sets some aside as datamodules/split.py does, and says what they cover."""

from collections.abc import Sequence

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.split import TEST_SHARE, VALIDATION_SHARE, Split, deal
from sinew.tasks.rs.footing import base_states, base_velocity, standing_sink
from sinew.tasks.rs.gait import Gait, means
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.windows import WALKING_SECONDS, Windows

PIECE = 3.0  # s, that go to one side together
LEAD_IN = 0.1  # s of a piece before its first window
MIN_SECONDS = 15
MOST_PIECES = 120  # more of them teach nothing new, so those of a longer log are taken evenly
MAX_TRAIN, MAX_VALIDATION = 1024, 128  # windows
STRIDE = 0.4  # s, over which the base's speed is averaged for the report
COVERED = (2, 98)  # percentiles


def pieces(logs: Sequence[JointLog], robot: Robot) -> list[Gait]:
    cuts = []
    for log in logs:
        edges = np.linspace(0, len(log.target), max(1, round(log.seconds / PIECE)) + 1).astype(int)
        cuts += [log[first:last] for first, last in zip(edges, edges[1:], strict=False)]
    chosen = np.linspace(0, len(cuts) - 1, min(len(cuts), MOST_PIECES)).round().astype(int)
    return [Gait.of(cuts[index], robot) for index in chosen]


def cut_walking(gaits: Sequence[Gait], robot: Robot) -> list[Windows]:
    """Every whole window of each piece."""
    sink, parts = standing_sink(robot), []
    for gait in gaits:
        starts = np.arange(LEAD_IN, len(gait.spin) * gait.dt - WALKING_SECONDS, WALKING_SECONDS)
        rows = np.ceil(starts / gait.dt - 1e-6).astype(int)
        states = zip(rows, base_states(gait, robot, rows, sink), strict=True)
        parts.append(Windows.join([Windows.of(gait.log, row * gait.every, base) for row, base in states]))
    return parts


def split_walking(
    logs: Sequence[JointLog], robot: Robot, test_logs: Sequence[JointLog] = ()
) -> tuple[Split, list[Gait]]:
    """The windows, and the pieces that those for training come from."""
    if (seconds := sum(log.seconds for log in logs)) < MIN_SECONDS:
        raise UserError(
            f"The logs hold {seconds:.0f} s of walking, too little to fit on some and test on the rest. Record at "
            f"least {MIN_SECONDS} s, and better a minute: sinew collect policy=..."
        )
    gaits = pieces(logs, robot)
    parts = cut_walking(gaits, robot)
    index, speeds = np.arange(len(parts)), np.array([part.speed.mean() for part in parts])
    tested = index[:0] if test_logs else index[deal(index, speeds, TEST_SHARE)]
    rest = np.setdiff1d(index, tested)
    validated = rest[deal(rest, speeds[rest], VALIDATION_SHARE)]
    trained = np.setdiff1d(rest, validated)
    train, validation = (Windows.join([parts[piece] for piece in side]) for side in (trained, validated))
    test = cut_walking(pieces(test_logs, robot), robot) if test_logs else [parts[piece] for piece in tested]
    windows = Split(train.spread(MAX_TRAIN), validation.spread(MAX_VALIDATION), Windows.join(test))
    return windows, [gaits[piece] for piece in trained]


def coverage(gaits: Sequence[Gait], robot: Robot, delay: float) -> dict[str, list[float]]:
    """The range of the base's speeds, and of each joint group's speeds and torques."""

    def base_motion(gait: Gait) -> np.ndarray:
        velocity = gait.attitude.apply(base_velocity(gait, robot), inverse=True)
        return means(np.c_[velocity[:, :2], gait.spin[:, 2]], round(STRIDE / gait.dt))

    names = "forward, m/s", "sideways, m/s", "turning, rad/s"
    values = dict(zip(names, np.concatenate([base_motion(gait) for gait in gaits]).T, strict=True))
    velocity = np.concatenate([gait.velocity for gait in gaits])
    torque, groups = np.concatenate([gait.torque(delay) for gait in gaits]), np.array(robot.column("group"))
    for group in dict.fromkeys(groups):
        values[f"{group} speed, rad/s"] = velocity[:, groups == group]
        values[f"{group} torque, N m"] = torque[:, groups == group]
    return {name: np.percentile(samples, COVERED).tolist() for name, samples in values.items()}
