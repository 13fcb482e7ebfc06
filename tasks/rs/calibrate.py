"""Bounded least squares on each joint's armature, damping and friction, and on the robot's delay."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components

from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import MAX_DELAY, Windows

CEILINGS = {"armature": 0.01, "damping": 0.1, "friction": 0.15}  # in SI units, for each N m of the joint's effort limit
WINDOWS = 24
THINNING = 4  # logged samples to one residual
PRIOR = 0.05  # rad of residual for crossing a parameter's whole range: what the logs do not show stays nominal
PROBE = 1e-3  # of a parameter's range, for finite differences
INDEPENDENT = 5  # residuals a second: errors last for about a fifth of one
NOISE_FLOOR = 1e-3  # rad


@dataclass
class Parameter:
    joint: str  # "all" for the delay
    name: str
    nominal: float
    value: float
    spread: float  # one standard error
    floor: float
    ceiling: float

    @property
    def doubt(self) -> str:
        """Why the logs do not pin it down, or nothing if they do."""
        if self.value > 0.99 * self.ceiling or self.value < 1.05 * self.floor:
            return "at a bound"
        return "not pinned down" if self.spread > 0.5 * max(self.value, 0.02 * self.ceiling) else ""


def calibrate(replay: Replay, windows: Windows) -> tuple[RsModel, list[Parameter]]:
    robot, windows = replay.robot, windows.spread(WINDOWS)
    nominal, joints = RsModel.nominal(robot), len(robot.joints)
    prior = np.r_[*(getattr(nominal, name) for name in CEILINGS), 0.0]
    ceiling = np.maximum(np.r_[np.outer(list(CEILINGS.values()), robot.column("effort")).ravel(), MAX_DELAY], 2 * prior)
    floor = np.r_[nominal.armature / 2, np.zeros(2 * joints + 1)]  # a joint with no rotor is not physical

    def model(x: np.ndarray) -> RsModel:
        armature, damping, friction = (x * ceiling)[:-1].reshape(3, joints)
        delay = min(float(x[-1]), 1.0) * MAX_DELAY
        return replace(nominal, armature=armature, damping=damping, friction=friction, delay=delay)

    pose = windows.position[:, ::THINNING].reshape(-1, joints)
    pose = pose - pose.mean(0)
    pose /= np.sqrt(np.square(pose).mean(0)) + 1e-9

    def errors(x: np.ndarray) -> np.ndarray:
        # Wrong link masses leave an error that is constant or follows the pose. None of these parameters explains
        # it, and they would bend to it at the cost of faster motion, so it is left to the policy.
        error = replay.error(windows, model(x))[:, ::THINNING].reshape(-1, joints)
        return error - error.mean(0) - pose * (pose * error).mean(0)

    def residuals(x: np.ndarray) -> np.ndarray:
        return np.r_[errors(x).ravel(), PRIOR * (x - prior / ceiling)]

    moves, groups = _sparsity(replay.parents())

    def jacobian(x: np.ndarray) -> np.ndarray:
        base, probe = errors(x), np.where(x < 0.5, PROBE, -PROBE)
        changes = np.stack([errors(x + probe * (groups == group)) - base for group in range(groups.max() + 1)], axis=2)
        return np.r_[(changes[..., groups] * moves / probe).reshape(-1, len(x)), PRIOR * np.eye(len(x))]

    guess = np.maximum(prior / ceiling, np.r_[np.full(3 * joints, 0.05), 0.2])
    fit = least_squares(residuals, guess, jacobian, (floor / ceiling, 1), ftol=3e-3, max_nfev=15)
    owners = [(joint, name) for name in CEILINGS for joint in robot.labels] + [("all", "delay")]
    spread = _standard_errors(fit.fun, fit.jac, len(windows), joints)
    rows = np.c_[prior, fit.x * ceiling, spread * ceiling, floor, ceiling].tolist()
    return model(fit.x), [Parameter(*owner, *row) for owner, row in zip(owners, rows, strict=True)]


def _sparsity(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which joints each parameter moves (J, P), and groups of parameters (P,) that can be probed in one replay.

    With the base held, no limb feels another.
    """
    limbs = connected_components(np.eye(len(parents))[parents], directed=False)[1]
    together = limbs[:, None] == limbs
    place = np.tril(together, -1).sum(1)
    groups = np.concatenate([1 + place + kind * (place.max() + 1) for kind in range(len(CEILINGS))])
    return np.c_[np.tile(together, len(CEILINGS)), np.ones(len(parents))], np.r_[groups, 0]


def _standard_errors(residuals: np.ndarray, jacobian: np.ndarray, windows: int, joints: int) -> np.ndarray:
    count = jacobian.shape[1]
    errors = residuals[:-count].reshape(-1, joints)
    noise = np.maximum(np.sqrt(np.square(errors).mean(0)), NOISE_FLOOR)
    whitened = jacobian[:-count] / np.tile(noise, len(errors))[:, None]
    information = whitened.T @ whitened * INDEPENDENT * windows / len(errors)
    return np.sqrt(np.diag(np.linalg.inv(information + np.eye(count))))
