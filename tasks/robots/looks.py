"""A robot's own meshes, for pictures. They are kept out of its MJCF, so that they cost training nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from sinew.conf.files import atomic
from sinew.conf.robot import Robot

HIDDEN = 3  # a group of geoms that MuJoCo does not draw


class Part(NamedTuple):
    vertices: np.ndarray  # m, (count, 3)
    faces: np.ndarray
    colour: np.ndarray  # red, green and blue, from 0 to 1


def save_looks(looks: Mapping[str, Sequence[Part]], path: Path) -> None:
    """`looks` has the parts of each body, in that body's frame."""
    arrays = {
        f"{body}/{index}/{field}": np.asarray(values, np.int32 if field == "faces" else np.float32)
        for body, parts in looks.items()
        for index, part in enumerate(parts)
        for field, values in part._asdict().items()
    }
    with atomic(path) as aside, aside.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def dress(robot: Robot, spec: mujoco.MjSpec) -> None:
    """Draw the meshes in place of the shapes that collide, the feet excepted. The physics stays as it is."""
    if not robot.meshes:
        return
    feet = {geom for foot in robot.feet for geom in foot.geoms}
    with np.load(robot.meshes) as arrays:
        for name in (key.removesuffix("/faces") for key in arrays.files if key.endswith("/faces")):
            body = spec.body(name.rpartition("/")[0])
            if body is None:  # the MJCF has been edited since
                continue
            for geom in body.geoms:
                if not geom.meshname and geom.name not in feet:
                    geom.group = HIDDEN
            vertices, faces, colour = (arrays[f"{name}/{field}"].ravel() for field in Part._fields)
            spec.add_mesh(
                name=name, uservert=vertices, userface=faces, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            )
            only_drawn = {"contype": 0, "conaffinity": 0, "mass": 0}
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, rgba=[*colour, 1], **only_drawn)
