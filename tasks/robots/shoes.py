"""Puts shoes on a robot's model."""

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.conf.shoe import Part, load_shoe
from sinew.tasks.robots.model import Edit, at_home

SHAPES = {"box": mujoco.mjtGeom.mjGEOM_BOX, "ellipsoid": mujoco.mjtGeom.mjGEOM_ELLIPSOID}
LONGEST = 1.0  # m; anything longer was drawn in other units
SHOES = 1 << 15  # the bit of contype and conaffinity by which shoes meet one another
COLOUR = (0.85, 0.25, 0.2, 1.0)


def shoe_edit(name: str, robot: Robot) -> Edit:
    """Fix a shoe to each foot, its sole level at the home pose. `name` is a shipped shoe, a file or `none`."""
    if name.lower() == "none":
        return lambda spec: None
    shoe = load_shoe(name)
    hulls = [_hull(part) if part.shape == "mesh" else None for part in shoe.parts]
    sizes = np.array(
        [part.size if hull is None else np.ptp(hull, 0) for part, hull in zip(shoe.parts, hulls, strict=True)]
    )
    if sizes.max() > LONGEST:
        raise UserError(f"shoe={name} is {sizes.max():g} m long. Give sizes in metres, or a mesh's scale in a YAML.")
    masses = shoe.mass * sizes.prod(1) / sizes.prod(1).sum()
    frames = _sole_frames(robot)

    def edit(spec: mujoco.MjSpec) -> None:
        for index, hull in enumerate(hulls):
            if hull is not None:
                spec.add_mesh(name=f"shoe_{index}", uservert=hull.ravel())
        for foot, (position, quat) in zip(robot.feet, frames, strict=True):
            body = spec.body(foot.body).add_body(name=f"{foot.body}_shoe", pos=position, quat=quat)
            bare = spec.geom(foot.geoms[0])
            for index, part in enumerate(shoe.parts):
                geom = body.add_geom(name=f"{body.name}_{index}", mass=masses[index], rgba=COLOUR, condim=3, priority=1)
                geom.contype, geom.conaffinity = bare.contype | SHOES, bare.conaffinity | SHOES
                geom.solimp = bare.solimp
                geom.friction[0] = shoe.friction
                geom.pos = np.add(part.position, (0, 0, sizes[index, 2] / 2))
                if part.shape == "mesh":
                    geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, f"shoe_{index}"
                else:
                    geom.type, geom.size = SHAPES[part.shape], sizes[index] / 2

    return edit


def _hull(part: Part) -> np.ndarray:
    """The corners of a mesh's convex hull, in m, about the middle of its bounding box."""
    import trimesh  # takes a second, which a shoe made of boxes should not wait for

    try:
        corners = np.array(trimesh.load_mesh(part.file).convex_hull.vertices) * part.scale
        return corners - (corners.min(0) + corners.max(0)) / 2
    except Exception as error:  # its readers share no narrower base
        raise UserError(f"Cannot read a solid from {part.file}: {error}") from None


def _sole_frames(robot: Robot) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each foot, in its body's frame: where it touches the ground at the home pose, and the level orientation."""
    _, data = at_home(robot)
    bodies = [data.body(foot.body) for foot in robot.feet]
    return [
        (foot.point - foot.radius * body.xmat[6:], body.xquat * (1, -1, -1, -1))
        for foot, body in zip(robot.feet, bodies, strict=True)
    ]
