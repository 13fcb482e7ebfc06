"""One capsule for the trunk and for each long link, fitted to the model's own shapes.

Shins and a chest that meet a step are what a blind robot climbs by, and capsules collide at a fraction of the cost of
cylinders, boxes and meshes.
"""

from dataclasses import dataclass

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home, box_corners

SLENDER = 2.5  # a link is long if it is this many times as long as it is thick
OFF_THE_FLOOR = 0.1  # share of the robot's height that a capsule stays above the floor at home, clear of the feet


@dataclass(frozen=True)
class Capsule:
    body: str
    ends: list[float]  # two points, in m in the body's frame
    radius: float
    contype: int = 1  # these two are its link's
    conaffinity: int = 0

    def __call__(self, spec: mujoco.MjSpec) -> None:
        shape = {"type": mujoco.mjtGeom.mjGEOM_CAPSULE, "fromto": self.ends, "size": [self.radius, 0, 0]}
        contact = {"contype": self.contype, "conaffinity": self.conaffinity, "condim": 3, "priority": 1}
        spec.body(self.body).add_geom(name=f"{self.body}_capsule", **shape, **contact)


def limb_capsules(robot: Robot) -> list[Capsule]:
    model, data = at_home(robot)
    feet = [model.geom(name).id for foot in robot.feet for name in foot.geoms]
    solid = np.setdiff1d(np.flatnonzero(model.geom_contype | model.geom_conaffinity), feet)
    links = model.body_weldid[model.geom_bodyid[solid]]
    types = model.geom_contype | 1  # every capsule meets the ground
    capsules = []
    for link in np.unique(links):
        body = data.body(link)
        ends, radius = _fit(np.concatenate([box_corners(model, data, geom) for geom in solid[links == link]]))
        is_long = np.linalg.norm(ends[1] - ends[0]) > (SLENDER - 1) * 2 * radius
        lowest = (OFF_THE_FLOOR - 1) * robot.height + radius
        low, high = ends[np.argsort(ends[:, 2])]
        if body.name and (is_long or body.name == robot.base) and high[2] > lowest:
            if low[2] < lowest:
                low = high + (low - high) * (high[2] - lowest) / (high[2] - low[2])
            local = (np.array([low, high]) - body.xpos) @ body.xmat.reshape(3, 3)
            masks = (np.bitwise_or.reduce(bits[solid[links == link]]) for bits in (types, model.geom_conaffinity))
            capsules.append(Capsule(body.name, local.round(4).ravel().tolist(), round(radius, 4), *map(int, masks)))
    return capsules


def _fit(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The ends and the radius of a capsule as long as the points, and as thick as they are on average."""
    axes = np.linalg.svd(points - points.mean(0), full_matrices=False)[2]
    low, high = (points @ axes.T).min(0), (points @ axes.T).max(0)
    half = (high - low) / 2
    radius = float(half[1:].mean())
    reach = max(half[0] - radius, radius / 10)
    return (low + high) / 2 @ axes + np.outer((-1, 1), reach * axes[0]), radius
