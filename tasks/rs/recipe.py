"""The settings of train-loco that suit a robot whose walking has been fitted."""

from typing import Any

import numpy as np

from sinew.tasks.robots.model import at_home
from sinew.tasks.rs.estimate import CEILINGS, DELAY, LOAD, Estimate
from sinew.tasks.rs.load import MASS, MOMENT

SURE = 3  # standard errors that are randomised over, each way
# A robot also changes from day to day, so these are added:
MASS_SHARE, CENTRE_SHARE = 0.02, 0.015  # of its mass and its height
ARMATURE_SHARE, DAMPING_SHARE = 0.1, 0.05  # of its armature and its kd
JITTER = 0.003  # s


def for_training(estimate: Estimate) -> dict[str, Any]:
    """A stride that knows the load and the delay, and randomisation over what the fit leaves unsure."""
    robot, own_mass, rs = estimate.bounds.robot, estimate.bounds.mass, estimate.model
    model, data = at_home(robot)
    base, mass, moment = model.body(robot.base), rs.payload[MASS], rs.payload[MOMENT]
    forward = (moment[0] - mass * data.subtree_com[base.id, 0]) / (own_mass + mass)
    doubt = SURE * estimate.spreads
    armature, damping, _ = np.median(doubt[:DELAY].reshape(len(CEILINGS), -1), axis=1)
    armature = min(0.5, ARMATURE_SHARE + armature / max(np.median(rs.armature), 1e-6))
    extra = doubt[LOAD][MASS] + MASS_SHARE * own_mass
    randomise = {
        "mass": [-extra, extra],
        "com": doubt[LOAD][MOMENT].max() / (base.mass[0] + mass) + CENTRE_SHARE * robot.height,
        "armature": [1 - armature, 1 + armature],
        "damping": [0, damping + DAMPING_SHARE * np.median(robot.column("kd"))],
        "delay": [0, doubt[DELAY] + JITTER],
    }
    layer = {"stride": {"delay": rs.delay, "load": mass, "forward": forward}, "randomise": randomise}
    return {group: {key: np.round(value, 4).tolist() for key, value in keys.items()} for group, keys in layer.items()}
