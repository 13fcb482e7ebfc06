"""Puts a recording on one uniform clock, and cuts it where it has a gap or the PD loop is off or retuned."""

from dataclasses import replace

import numpy as np

from sinew.conf.errors import UserError
from sinew.datamodules.logs.recording import Recording, Signal
from sinew.tasks.robots.imu import QUAT, continuous
from sinew.tasks.rs.log import JointLog

SENSED = ("position", "velocity", "imu")  # the rest are commands, which hold until the next
SHORTEST = 0.2  # s, of a stretch worth keeping, and the longest period of a log
STATE_GAP = 0.03  # s; a silence is a gap when it outlasts both this and GAP_PERIODS of its stream's own
COMMAND_GAP = 0.25  # s; longer, since a motor holds its last target
GAP_PERIODS = 3.5
NO_TARGET = 1e6  # rad; Unitree sends 2.146e9 to switch the position loop off
FREE_FALL = 20.0  # rad; IIT's recorder writes this while the gains are zero
NO_VELOCITY = 16000.0  # rad/s; Unitree sends this to switch the velocity loop off


def tidy(recording: Recording) -> Recording:
    """Each signal's whole rows, in the order of time, one a time stamp, from a time near zero."""
    origin = recording["position"].time.min()
    signals = {}
    for field, signal in recording.items():
        rows = np.flatnonzero(np.isfinite(signal.values).all(axis=1))
        rows = rows[np.argsort(signal.time[rows], kind="stable")]
        time = signal.time[rows] - origin
        last = np.diff(time, append=np.inf) > 0
        if field == "position":
            _check_clock(time, signal.values, rows, last)
        if len(rows):
            untouched = np.array_equal(rows[last], np.arange(len(signal.time)))
            signals[field] = Signal(time[last], signal.values if untouched else signal.values[rows[last]])
        elif field not in ("velocity", "imu"):
            raise UserError(f"no row has the {field} of every joint.")
    return signals


def _check_clock(time: np.ndarray, position: np.ndarray, rows: np.ndarray, last: np.ndarray) -> None:
    repeats = np.flatnonzero(~last)
    if (position[rows[repeats]] != position[rows[repeats + 1]]).any(axis=1).sum() > 0.2 * len(rows):
        raise UserError("its time has too few digits: different rows share a time. Save it with six decimals.")
    if last.sum() < 3:
        raise UserError(f"it is too short: {last.sum()} rows have a time and the position of every joint.")
    if (step := np.median(np.diff(time[last]))) > SHORTEST:
        unit = "milliseconds" if step < 200 else "microseconds" if step < 2e5 else "nanoseconds"
        raise UserError(f"its time advances by {step:g} a row, so it is in {unit}, or counts rows. Give it in seconds.")


def stretches(recording: Recording, source: str, kp: np.ndarray | None, kd: np.ndarray | None) -> list[JointLog]:
    """The usable parts of a tidy recording. `kp` and `kd` replace its own gains."""
    time = recording["position"].time
    steps = np.diff(time)
    gaps = steps > _gap(time, STATE_GAP)
    # A few dropped rows must not stretch a regular clock; an irregular one keeps its mean rate.
    regular = np.abs(steps / np.median(steps) - 1) < 0.5
    dt = float(steps[regular if regular.mean() > 0.9 else ~gaps].mean())
    patience = _gap(recording["target"].time, COMMAND_GAP)
    logs = []
    for start, stop in runs(gaps, least=3):
        logs += _driven(recording, slice(start, stop), dt, patience, source, {"kp": kp, "kd": kd})
    return logs


def _driven(
    recording: Recording, rows: slice, dt: float, patience: float, source: str, given: dict[str, np.ndarray | None]
) -> list[JointLog]:
    """The parts of gap-free `rows` in which the gains are constant and the last target is under `patience` old."""
    time, position = recording["position"].time[rows], recording["position"].values[rows]
    own_dt = (time[-1] - time[0]) / (len(time) - 1)
    if np.abs(time - np.linspace(time[0], time[-1], len(time))).max() < 0.05 * dt:
        grid, dt = time, own_dt  # uniform already, but for rounding
    else:
        grid = time[0] + dt * np.arange(int((time[-1] - time[0]) / dt + 1e-3) + 1)
        position = _interpolate(recording["position"], grid)
    if len(grid) * dt < SHORTEST:
        return []
    velocity = _velocity(recording.get("velocity"), grid, position, dt)

    # The command in force at the middle of a period stands for all of it, which adds no delay on average.
    middle = grid + 0.499 * dt
    held = {field: _hold(signal, middle) for field, signal in recording.items() if field not in SENSED}
    target, sent = held["target"], recording["target"].time
    age = middle - sent[np.searchsorted(sent, middle, "right") - 1]
    on = (age >= 0) & (age < patience) & ~loop_off(target)
    if "kp" in held:
        on &= (held["kp"] > 0).all(axis=1)
    kp, kd = (held[key] if gain is None else np.broadcast_to(gain, target.shape) for key, gain in given.items())
    # Feed-forward terms are folded into the target, which gives the same torque.
    torque = held.get("torque", np.zeros(1))
    if torque.any() and on.any():
        asked = held.get("target_velocity", np.zeros(1))
        speed_error = np.where(asked == NO_VELOCITY, 0, asked - velocity)
        if _is_whole_torque(*(values[on] for values in (torque, target - position, speed_error, kp))):
            torque = np.zeros(1)
    if "target_velocity" in held:
        kd = np.where(held["target_velocity"] == NO_VELOCITY, 0.0, kd)
        torque = torque + kd * held["target_velocity"]
    if torque.any():
        target = target + torque / np.where(kp > 0, kp, np.inf)

    cuts = (on[1:] != on[:-1]) | (kp[1:] != kp[:-1]).any(axis=1) | (kd[1:] != kd[:-1]).any(axis=1)
    imu, sensing = _imu(recording.get("imu"), grid)
    whole = JointLog(source, round(float(dt), 8), target, position, velocity, kp[0], kd[0], imu, float(grid[0]))
    logs = []
    for a, b in runs(cuts | (sensing[1:] != sensing[:-1]), least=round(SHORTEST / dt)):
        if on[a]:
            log = replace(whole[a:b], kp=kp[a].copy(), kd=kd[a].copy())
            logs.append(log if sensing[a] else replace(log, imu=None))
    return logs


def _imu(signal: Signal | None, grid: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Its values, and the rows that have a sample near enough to go by."""
    if signal is None:
        return None, np.zeros(len(grid), bool)
    values = np.c_[continuous(signal.values[:, QUAT]), signal.values[:, QUAT.stop :]]
    live = signal.time[values[:, QUAT].any(axis=1)]  # a recorder that has no attitude writes zeros
    gap = _gap(signal.time, STATE_GAP)
    near = np.searchsorted(live, grid + gap) > np.searchsorted(live, grid - gap)
    return _interpolate(Signal(signal.time, values), grid), near


def _is_whole_torque(torque: np.ndarray, error: np.ndarray, speed_error: np.ndarray, kp: np.ndarray) -> bool:
    """Whether a torque column is the PD loop's own output, which some recorders save, and not a feed-forward."""
    ratios = []
    for joint in np.flatnonzero(torque.any(axis=0)):
        terms = np.c_[error[:, joint], speed_error[:, joint]]
        gains = np.linalg.lstsq(terms, torque[:, joint])[0]
        follows = np.std(torque[:, joint] - terms @ gains) < 0.5 * np.std(torque[:, joint])
        ratios.append(follows * gains[0] / np.median(kp[:, joint]))
    ratio = np.median(ratios) if ratios else 0
    if ratio > 0.25 and not 0.75 < ratio < 1.33:
        raise UserError(
            f"its torques are those of a PD loop with {ratio:.2g} times its kp, so one of the two is wrong. "
            "Give the true gains with kp=, or remove the torques."
        )
    return bool(ratio > 0.25)


def loop_off(target: np.ndarray) -> np.ndarray:
    """The rows in which some target is a code for "none"."""
    return ((target > NO_TARGET) | (target == FREE_FALL)).any(axis=1)


def _velocity(signal: Signal | None, grid: np.ndarray, position: np.ndarray, dt: float) -> np.ndarray:
    """As recorded, or else differenced over about 20 ms, which evens out noise and stale rows."""
    covers = signal is not None and np.ptp(np.searchsorted(signal.time, grid[[0, -1]])) > len(grid) / 2
    if signal is not None and covers and (velocity := _interpolate(signal, grid)).any():
        return velocity
    reach, rows = max(1, round(0.01 / dt)), np.arange(len(grid))
    after, before = np.minimum(rows + reach, rows[-1]), np.maximum(rows - reach, 0)
    return (position[after] - position[before]) / ((after - before) * dt)[:, None]


def _gap(time: np.ndarray, least: float) -> float:
    return max(least, GAP_PERIODS * float(np.median(np.diff(time)))) if len(time) > 1 else np.inf


def runs(cuts: np.ndarray, least: int) -> list[tuple[int, int]]:
    """The runs of at least `least` rows, where `cuts[i]` parts row i from the next."""
    edges = np.flatnonzero(np.r_[True, cuts, True])
    return [(edges[i], edges[i + 1]) for i in np.flatnonzero(np.diff(edges) >= least)]


def _hold(signal: Signal, time: np.ndarray) -> np.ndarray:
    rows = np.maximum(np.searchsorted(signal.time, time, "right") - 1, 0)
    return signal.values[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else signal.values[rows]


def _interpolate(signal: Signal, time: np.ndarray) -> np.ndarray:
    first, last = np.searchsorted(signal.time, time[[0, -1]])
    if np.array_equal(signal.time[first : last + 1], time):
        return signal.values[first : last + 1]
    near = slice(max(first - 1, 0), last + 1)
    return np.array([np.interp(time, signal.time[near], column) for column in signal.values[near].T]).T
