"""Collision shapes as primitives, with the points that outline them."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sinew.tasks.robots.model import CORNERS

RIM = np.array([(np.cos(a), np.sin(a), z) for a in np.arange(16) * np.pi / 8 for z in (-1, 1)])


@dataclass
class Shape:
    kind: str  # sphere, capsule, cylinder or box
    size: np.ndarray  # m, (3,), as MuJoCo gives it
    centre: np.ndarray
    axes: np.ndarray  # (3, 3), its own in the columns
    mesh: np.ndarray | None = None  # the vertices that a box stands for

    @property
    def radius(self) -> float:
        """How far the surface lies beyond `points`."""
        return float(self.size[0]) if self.kind in ("sphere", "capsule") else 0.0

    @property
    def points(self) -> np.ndarray:
        if self.mesh is not None:
            return self.mesh
        radius, half, _ = self.size
        local = {
            "sphere": np.zeros((1, 3)),
            "capsule": np.array([[0, 0, -half], [0, 0, half]]),
            "cylinder": RIM * (radius, radius, half),
            "box": CORNERS * self.size,
        }[self.kind]
        return self.centre + local @ self.axes.T

    def reach(self, direction: np.ndarray) -> float:
        return float((self.points @ direction).max()) + self.radius


def geom_shape(model: mujoco.MjModel, data: mujoco.MjData, geom: int | np.integer) -> Shape:
    """A geom where `data` has it. A mesh or an ellipsoid becomes the box around it."""
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    centre, axes = data.geom_xpos[geom].copy(), data.geom_xmat[geom].reshape(3, 3).copy()
    if kind in ("sphere", "capsule", "cylinder", "box"):
        return Shape(kind, model.geom_size[geom].copy(), centre, axes)
    offset, half = model.geom_aabb[geom].reshape(2, 3)
    box = Shape("box", np.maximum(half, 1e-4), centre + axes @ offset, axes)
    if kind == "mesh":
        mesh = model.mesh(model.geom_dataid[geom])
        box.mesh = centre + model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]] @ axes.T
    return box


def sphere(centre: np.ndarray, radius: float) -> Shape:
    return Shape("sphere", np.array([radius, 0, 0]), centre, np.eye(3))


def rod(start: np.ndarray, end: np.ndarray, radius: float) -> Shape:
    axes = Rotation.align_vectors(end - start, [0, 0, 1])[0].as_matrix()
    return Shape("capsule", np.array([radius, np.linalg.norm(end - start) / 2, 0]), (start + end) / 2, axes)


def inertia_box(mass: float, centre: np.ndarray, inertia: np.ndarray) -> Shape:
    """The solid box that has about this inertia, with its edges along the frame's axes."""
    moments = np.diag(inertia)
    half = np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments) / mass, 1e-5))
    return Shape("box", half, centre, np.eye(3))
