"""The boxes by which MuJoCo finds out that a body is far from the ground, kept true when its inertial frame moves.

They are stored in that frame, which randomisation shifts and Newton turns.
"""

from collections.abc import Mapping

import mujoco
import numpy as np


def fit_bounds(model: mujoco.MjModel, parameters: Mapping[str, np.ndarray]) -> None:
    """Make the moving bodies' `bvh_aabb` hold in every world. `parameters` have one row, or one for each world."""

    def rows(name: str, index: np.ndarray) -> np.ndarray:
        return parameters.get(name, getattr(model, name)[None])[:, index]

    geoms = np.flatnonzero(model.geom_bodyid)
    bodies, (centre, half) = model.geom_bodyid[geoms], model.geom_aabb[geoms].reshape(-1, 2, 3).swapaxes(0, 1)
    into_inertial, of_geom = _axes(rows("body_iquat", bodies)).swapaxes(-1, -2), _axes(rows("geom_quat", geoms))
    offset = rows("geom_pos", geoms) + _times(of_geom, centre) - rows("body_ipos", bodies)
    middle, reach = _times(into_inertial, offset), _times(np.abs(into_inertial @ of_geom), half)
    lows, highs = (middle - reach).min(0), (middle + reach).max(0)
    for body in np.flatnonzero(model.body_bvhadr[1:] >= 0) + 1:
        for node in range(model.body_bvhadr[body], model.body_bvhadr[body] + model.body_bvhnum[body]):
            is_leaf = model.bvh_nodeid[node] >= 0
            inside = geoms == model.bvh_nodeid[node] if is_leaf else bodies == body
            low, high = lows[inside].min(0), highs[inside].max(0)
            model.bvh_aabb[node] = np.r_[low + high, high - low] / 2


def _axes(quat: np.ndarray) -> np.ndarray:
    """The rotation matrices of quaternions (..., 4), with w first."""
    w, axis = quat[..., None, :1], quat[..., None, 1:]
    turn = 2 * np.cross(axis, np.eye(3))
    return (np.eye(3) + w * turn + np.cross(axis, turn)).swapaxes(-1, -2)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]
