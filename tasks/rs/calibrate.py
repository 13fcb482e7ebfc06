"""Calibration from hanging: bounded least squares on each joint's armature, damping and friction, and on the delay."""

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components

from sinew.tasks.rs.estimate import CEILINGS, INDEPENDENT, LOAD, Bounds, Estimate
from sinew.tasks.rs.load import SIZE
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import Windows

WINDOWS = 24
THINNING = 4  # logged samples to one residual
PRIOR = 0.05  # rad of residual for crossing a parameter's whole range: what the logs do not show stays nominal
PROBE = 1e-3  # of a parameter's range, for finite differences
NOISE_FLOOR = 1e-3  # rad


def calibrate(replay: Replay, windows: Windows) -> Estimate:
    """A base that is held shows nothing of its load."""
    bounds, windows, joints = Bounds(replay.robot), windows.spread(WINDOWS), len(replay.robot.joints)
    prior, floor, ceiling = (values[: LOAD.start] for values in (bounds.nominal, bounds.floor, bounds.ceiling))

    def values(x: np.ndarray) -> np.ndarray:
        return np.pad(x * ceiling, (0, SIZE))

    pose = windows.position[:, ::THINNING].reshape(-1, joints)
    pose = pose - pose.mean(0)
    pose /= np.sqrt(np.square(pose).mean(0)) + 1e-9

    def errors(x: np.ndarray) -> np.ndarray:
        # Wrong link masses leave an error that is constant or follows the pose. None of these parameters explains
        # it, and they would bend to it at the cost of faster motion, so it is left to the policy.
        error = replay.error(windows, bounds.model_of(values(x)))[:, ::THINNING].reshape(-1, joints)
        return error - error.mean(0) - pose * (pose * error).mean(0)

    def residuals(x: np.ndarray) -> np.ndarray:
        return np.r_[errors(x).ravel(), PRIOR * (x - prior / ceiling)]

    moves, groups = _sparsity(replay.held.parents())

    def jacobian(x: np.ndarray) -> np.ndarray:
        base, probe = errors(x), np.where(x < 0.5, PROBE, -PROBE)
        changes = np.stack([errors(x + probe * (groups == group)) - base for group in range(groups.max() + 1)], axis=2)
        return np.r_[(changes[..., groups] * moves / probe).reshape(-1, len(x)), PRIOR * np.eye(len(x))]

    guess = np.maximum(prior / ceiling, np.r_[np.full(3 * joints, 0.05), 0.2])
    fit = least_squares(residuals, guess, jacobian, (floor / ceiling, 1), ftol=3e-3, max_nfev=15)
    return Estimate(bounds, values(fit.x), np.pad(_information(fit.fun, fit.jac, len(windows), joints), (0, SIZE)))


def _sparsity(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which joints each parameter moves (J, P), and groups of parameters (P,) that can be probed in one replay.

    With the base held, no limb feels another.
    """
    limbs = connected_components(np.eye(len(parents))[parents], directed=False)[1]
    together = limbs[:, None] == limbs
    place = np.tril(together, -1).sum(1)
    groups = np.concatenate([1 + place + kind * (place.max() + 1) for kind in range(len(CEILINGS))])
    return np.c_[np.tile(together, len(CEILINGS)), np.ones(len(parents))], np.r_[groups, 0]


def _information(residuals: np.ndarray, jacobian: np.ndarray, windows: int, joints: int) -> np.ndarray:
    count = jacobian.shape[1]
    errors = residuals[:-count].reshape(-1, joints)
    noise = np.maximum(np.sqrt(np.square(errors).mean(0)), NOISE_FLOOR)
    whitened = jacobian[:-count] / np.tile(noise, len(errors))[:, None]
    return whitened.T @ whitened * INDEPENDENT * windows / len(errors)
