"""What a robot carries beyond its model, as ten numbers about the base's origin, in which its motion is linear.

They are the mass in kg, the mass times its place in kg m, and the inertia in kg m^2: xx, yy, zz, xy, xz and yz.
"""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

SIZE = 10
MASS, MOMENT, INERTIA = 0, slice(1, 4), slice(4, 10)
ENTRIES = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])  # of the inertia, in its matrix
THINNEST = 0.01  # m, the least spread of the base's mass along any axis


def add_load(spec: mujoco.MjSpec, load: np.ndarray) -> None:
    """Merge it into the inertia of the body that has the free joint, if there is one."""
    free = [joint.parent for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    if not free or not load.any():
        return
    base = free[0]
    own = spec.compile().body(base.name)
    axes = Rotation.from_quat(own.iquat, scalar_first=True).as_matrix()
    mass = own.mass[0] + load[MASS]
    centre = (own.mass[0] * own.ipos + load[MOMENT]) / mass
    inertia = axes * own.inertia @ axes.T + load[INERTIA][ENTRIES]
    # Second moments simply add and shift, and a body is physical if they are positive.
    second = np.trace(inertia) / 2 * np.eye(3) - inertia
    second += own.mass[0] * np.outer(own.ipos, own.ipos) - mass * np.outer(centre, centre)
    spreads, axes = np.linalg.eigh(second)
    spreads = spreads.clip(min=mass * THINNEST**2)
    base.mass, base.ipos, base.inertia, base.explicitinertial = mass, centre, spreads.sum() - spreads, True
    base.iquat = Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat(scalar_first=True)
    base.fullinertia[0] = np.nan  # MuJoCo's mark for "not given"


def load_regressor(spin: np.ndarray, spin_up: np.ndarray, felt: np.ndarray) -> np.ndarray:
    """The force and the moment that a unit of each number needs for the base's motion, shape (T, 6, SIZE)."""
    columns = np.zeros((len(spin), 6, SIZE))
    columns[:, :3, MASS] = felt
    for column, axis in enumerate(np.eye(3), MOMENT.start):
        columns[:, :3, column] = np.cross(spin_up, axis) + np.cross(spin, np.cross(spin, axis))
        columns[:, 3:, column] = np.cross(axis, felt)
    for entry in range(6):
        unit = np.equal(ENTRIES, entry)
        columns[:, 3:, INERTIA.start + entry] = spin_up @ unit + np.cross(spin, spin @ unit)
    return columns
