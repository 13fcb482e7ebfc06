"""A robot's MJCF, made ready to simulate."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import write_yaml
from sinew.conf.robot import Robot

CORNERS = np.array(list(product((-1, 1), repeat=3)))  # of a box, in its half sizes
GRAVITY = np.array([0.0, 0.0, -9.81])  # m/s^2

type Edit = Callable[[mujoco.MjSpec], None]
"""A change to the model before it is compiled: a shoe, a staircase, a calibration."""


def robot_spec(robot: Robot, *, fixed_base: bool = False) -> mujoco.MjSpec:
    """The robot alone, with one PD actuator a joint in the policy's order, and the YAML's gains and limits."""
    try:
        spec = mujoco.MjSpec.from_file(robot.mjcf)
    except ValueError as error:
        raise UserError(f"Cannot read {robot.mjcf}: {error}") from None
    _check_names(robot, spec)
    for element in (*spec.keys, *spec.sensors, *spec.actuators, *spec.pairs, *spec.worldbody.geoms):
        spec.delete(element)
    add_motors(robot, spec)
    if fixed_base:
        spec.delete(spec.body(robot.base).joints[0])
    return spec


def add_motors(robot: Robot, spec: mujoco.MjSpec) -> None:
    for name, joint in robot.joints.items():
        spec.joint(name).actfrclimited = mujoco.mjtLimited.mjLIMITED_TRUE
        spec.joint(name).actfrcrange = [-joint.effort, joint.effort]
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=joint.kp, kv=joint.kd)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def at_home(robot: Robot) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """The robot in its home pose, with its base level at the origin."""
    model = robot_spec(robot).compile()
    data = mujoco.MjData(model)
    data.qpos[:7] = 0, 0, 0, 1, 0, 0, 0
    for name, joint in robot.joints.items():
        data.joint(name).qpos = joint.home
    mujoco.mj_forward(model, data)
    return model, data


def joint_ranges(model: mujoco.MjModel, joints: Iterable[str | int]) -> np.ndarray:
    """The lowest and the highest angles, shape (2, joints). Those of a joint without limits are infinite."""
    return np.array([joint.range if joint.limited[0] else (-np.inf, np.inf) for joint in map(model.joint, joints)]).T


def box_corners(model: mujoco.MjModel, data: mujoco.MjData, geom: int | np.integer) -> np.ndarray:
    """Of the box around a geom, in the world's frame."""
    centre, half = model.geom_aabb[geom].reshape(2, 3)
    return data.geom_xpos[geom] + (centre + CORNERS * half) @ data.geom_xmat[geom].reshape(3, 3).T


def imu_frame(model: mujoco.MjModel, robot: Robot) -> tuple[mujoco.mjtObj, int]:
    """The first site on the base with `imu` in its name, or else the base itself."""
    base = model.body(robot.base).id
    sites = (site for site in np.flatnonzero(model.site_bodyid == base) if "imu" in model.site(site).name.lower())
    return next(((mujoco.mjtObj.mjOBJ_SITE, int(site)) for site in sites), (mujoco.mjtObj.mjOBJ_XBODY, base))


def gravity(tilt: Sequence[float]) -> np.ndarray:
    """In the frame of a base that is held at `tilt`, its roll and pitch in rad."""
    roll, pitch = tilt
    return 9.81 * np.array([np.sin(pitch), -np.sin(roll) * np.cos(pitch), -np.cos(roll) * np.cos(pitch)])


def add_ground(spec: mujoco.MjSpec, **attributes: Any) -> mujoco.MjsGeom:
    """A fixed geom that the robot collides with, whatever the defaults of its MJCF."""
    return spec.worldbody.add_geom(**{"contype": 1, "conaffinity": 1, "condim": 3, **attributes})


def add_floor(spec: mujoco.MjSpec) -> None:
    add_ground(spec, name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])


def save_robot(robot: Robot, folder: Path) -> None:
    """Write robot.yaml and robot.xml, with the meshes and textures that it names, so that the folder stands alone."""
    spec = mujoco.MjSpec.from_file(robot.mjcf)
    folder.mkdir(parents=True, exist_ok=True)
    for assets, directory in ((spec.meshes, spec.meshdir), (spec.textures, spec.texturedir)):
        for index, asset in enumerate(asset for asset in assets if asset.file):
            source = Path(spec.modelfiledir, directory, asset.file)
            asset.name = asset.name or source.stem
            asset.file = f"{index}-{source.name}"
            shutil.copyfile(source, folder / asset.file)
    spec.modelfiledir, spec.meshdir, spec.texturedir = str(folder), "", ""
    (folder / "robot.xml").write_text(spec.to_xml())
    meshes = robot.meshes and shutil.copyfile(robot.meshes, folder / "meshes.npz").name
    write_yaml(folder / "robot.yaml", asdict(robot) | {"mjcf": "robot.xml", "meshes": meshes})


def _check_names(robot: Robot, spec: mujoco.MjSpec) -> None:
    wanted = [
        ("joint", robot.names, spec.joints),
        ("body", [robot.base, *(foot.body for foot in robot.feet)], spec.bodies),
        ("geom", [geom for foot in robot.feet for geom in foot.geoms], spec.geoms),
    ]
    for kind, names, elements in wanted:
        known = [element.name for element in elements]
        for name in names:
            if name not in known:
                raise UserError(f"{robot.mjcf} has no {kind} '{name}'. {nearest(name, known)}")
    if [joint.type for joint in spec.body(robot.base).joints] != [mujoco.mjtJoint.mjJNT_FREE]:
        raise UserError(f"The base of {robot.mjcf}, '{robot.base}', needs a free joint.")
