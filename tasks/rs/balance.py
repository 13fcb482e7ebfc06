"""Calibration from walking, by Newton's laws and with no model of the ground.

A foot in the air has no force on it, which shows its leg's motors. A leg's torques give the force on its foot, and
those forces together must move the base as the IMU says, which shows the load. All of it is linear but for the delay.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d, minimum_filter1d

from sinew.conf.robot import Robot
from sinew.tasks.rs.estimate import DELAY, INDEPENDENT, LOAD, Bounds, Estimate
from sinew.tasks.rs.gait import Gait
from sinew.tasks.rs.load import load_regressor
from sinew.tasks.rs.windows import MAX_DELAY

DELAYS = np.arange(0, MAX_DELAY + 1e-9, 0.001)  # s, that are tried
BASE_SMOOTHING, JOINT_SMOOTHING = 0.3, 0.04  # s; the first evens out the impacts, and the second fits within a swing
EQUATION = 0.02  # s between the rows that are used
IN_THE_AIR = 0.05  # share of the robot's height by which a foot is above the lowest
SLIDING = 0.2  # rad/s, by which a joint's dry friction is all there
OUTLIER = 2.4  # standard deviations, at which a row counts for half
NOISE_FLOOR = 1e-3  # share of the robot's weight, in N or N m
ROUNDS = 6


def balance(robot: Robot, gaits: Sequence[Gait]) -> Estimate:
    bounds = Bounds(robot)
    slopes, misses, channels = map(np.concatenate, zip(*(_equations(gait, robot) for gait in gaits), strict=True))
    slopes *= bounds.ceiling
    least, each = NOISE_FLOOR * bounds.mass, [channels == channel for channel in np.unique(channels)]
    weights = np.where(channels < 6, 1 / bounds.mass, 1.0)
    for _ in range(ROUNDS):
        # Least squares for every delay at once, weighted by the last round's errors.
        weighted, wanted = slopes * weights[:, None], -misses * weights[:, None]
        pulls = weighted.T @ wanted
        shares = np.linalg.solve(weighted.T @ weighted + np.eye(len(pulls)), pulls)
        best = (np.square(wanted).sum(0) - (pulls * shares).sum(0)).argmin()
        errors = abs(slopes @ shares[:, best] + misses[:, best])
        for rows in each:
            noise = max(1.48 * np.median(errors[rows]), least)
            weights[rows] = 1 / np.hypot(noise, errors[rows] / OUTLIER)

    # Near the best delay the equations are linear in that too.
    slope = np.gradient(misses, DELAYS, axis=1)[:, best]
    slopes[:, DELAY] = slope * bounds.ceiling[DELAY]
    weights *= np.sqrt(INDEPENDENT * EQUATION)
    weighted, wanted = slopes * weights[:, None], (slope * DELAYS[best] - misses[:, best]) * weights
    return Estimate.within_bounds(bounds, weighted.T @ weighted, weighted.T @ wanted)


def _equations(gait: Gait, robot: Robot) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows in which the slopes (N, P) times the true values cancel the miss (N, DELAYS) at the true delay.

    Each row is of one channel: an axis of the base's force or moment, or a joint.
    """
    count, joints = gait.position.shape
    motions = gait.acceleration, gait.velocity, np.tanh(gait.velocity / SLIDING)
    slopes = np.zeros((count, 6 + joints, 3 * joints - DELAY))
    slopes[:, 6:, :DELAY] = np.concatenate([motion[:, :, None] * np.eye(joints) for motion in motions], axis=2)
    slopes[:, :6, LOAD] = load_regressor(gait.spin, gait.spin_up, gait.felt)
    misses = np.repeat(gait.needed[:, :, None], len(DELAYS), axis=2)
    misses[:, 6:] -= np.stack([gait.torque(delay) for delay in DELAYS], axis=2)

    base_rows, joint_rows = (round(seconds / gait.dt) | 1 for seconds in (BASE_SMOOTHING, JOINT_SMOOTHING))
    for terms in (slopes, misses):
        terms[:, :6] = _smooth(terms[:, :6] - gait.transfer @ terms[:, 6:], base_rows)
        terms[:, 6:] = _smooth(terms[:, 6:], joint_rows)
    planted = minimum_filter1d(gait.clearance, joint_rows + 2, axis=0) < IN_THE_AIR * robot.height
    holds = np.c_[np.ones((count, 6), bool), ~(planted @ gait.legs)]
    rows = np.arange(count)
    inside = (rows > base_rows // 2 + MAX_DELAY / gait.dt) & (rows < count - base_rows // 2)
    holds &= (inside & (rows % max(1, round(EQUATION / gait.dt)) == 0))[:, None]
    return slopes[holds], misses[holds], np.nonzero(holds)[1]


def _smooth(values: np.ndarray, rows: int) -> np.ndarray:
    window = np.hanning(rows + 2)[1:-1]
    return convolve1d(values, window / window.sum(), axis=0)
