"""A joint log as the rest of Sinew sees it, whatever file it came from."""

from dataclasses import dataclass

import numpy as np


@dataclass
class JointLog:
    """One stretch with no gap, on a uniform clock. A row's state was read before its target was applied.

    Joints are in the order of the robot's YAML.
    """

    source: str  # the file that it came from
    dt: float  # s
    target: np.ndarray  # rad, (T, J)
    position: np.ndarray  # rad, (T, J)
    velocity: np.ndarray  # rad / s, (T, J)
    kp: np.ndarray  # N m / rad, (J,)
    kd: np.ndarray  # N m s / rad, (J,)

    @property
    def seconds(self) -> float:
        return len(self.target) * self.dt
