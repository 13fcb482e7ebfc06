"""Compiles a user's MJCF or URDF, with whichever of its meshes can be found."""

from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.tasks.robots.from_model.meshes import Pieces, embed_meshes

URDF_OPTIONS = {"discardvisual": "false", "fusestatic": "false", "strippath": "false"}


@dataclass
class Source:
    model: mujoco.MjModel
    name: str
    pieces: Pieces
    # Only a URDF has these, by joint:
    speeds: dict[str, float]  # rad/s
    mimics: dict[str, str]  # the joint that it follows


def load_source(file: Path, notes: list[str]) -> Source:
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, OSError) as error:
        raise UserError(f"it is not well-formed XML, as an MJCF or a URDF is: {error}.") from None
    if any("xacro" in element.tag for element in root.iter()):
        raise UserError(f"it is a xacro template. Expand it first: xacro {file.name} > robot.urdf")
    if root.tag not in ("mujoco", "robot"):
        raise UserError(f"it starts with <{root.tag}>, where an MJCF has <mujoco> and a URDF has <robot>.")
    try:
        spec = _urdf(root, notes) if root.tag == "robot" else _mjcf(root, file.parent)
        _strip(spec)
        pieces = embed_meshes(spec, file.parent, notes)
        joints = {joint.get("name", ""): joint for joint in root.findall("joint")}
        speeds = {name: float(one.get("velocity", 0)) for name in joints for one in joints[name].findall("limit")}
        mimics = {name: one.get("joint", "") for name in joints for one in joints[name].findall("mimic")}
        return Source(spec.compile(), spec.modelname, pieces, speeds, mimics)
    except ValueError as error:
        raise UserError(f"MuJoCo rejects it. {' '.join(str(error).split())}") from None


def _mjcf(root: ElementTree.Element, folder: Path) -> mujoco.MjSpec:
    """From its text, since MuJoCo opens only a file whose name ends in a lower-case .xml."""
    with chdir(folder):  # where its includes are
        return mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))


def _urdf(root: ElementTree.Element, notes: list[str]) -> mujoco.MjSpec:
    for element in root.findall("mujoco"):
        root.remove(element)
    for visual in root.iter("visual"):  # MuJoCo takes one material for each, and no name twice
        visual.attrib.pop("name", None)
        for material in visual.findall("material")[1:]:
            visual.remove(material)
    if mended := [link.get("name", "") for link in root.findall("link") if _mend_inertia(link)]:
        notes.append(f"inertia: no solid has that of {', '.join(mended)}, so it was raised to one that can exist")
    ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", URDF_OPTIONS)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    # A link with no <inertial> has no mass, where MuJoCo would weigh its shapes as water.
    if any(body.explicitinertial for body in spec.bodies):
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-6, 1e-12
    return spec


def _mend_inertia(link: ElementTree.Element) -> bool:
    """Published URDFs often give small parts a tensor that MuJoCo rejects. True if a link with mass had one."""
    tensor, mass = link.find("inertial/inertia"), link.find("inertial/mass")
    if tensor is None or mass is None:
        return False
    keys = [["ixx", "ixy", "ixz"], ["ixy", "iyy", "iyz"], ["ixz", "iyz", "izz"]]
    inertia = np.array([[float(tensor.get(key, 0)) for key in row] for row in keys])
    least, middle, most = np.linalg.eigvalsh(inertia)
    shortfall = max(most - middle - least, -least)
    if shortfall > -1e-9:
        for axis in range(3):
            tensor.set(keys[axis][axis], str(inertia[axis, axis] + 1.01 * max(shortfall, 0) + 1e-8))
    return shortfall > 1e-9 and float(mass.get("value", 0)) > 0


def _strip(spec: mujoco.MjSpec) -> None:
    """Remove the scenery, and all that may name a file or a geom that is not there."""
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in spec.geoms:
        if geom.material and (material := spec.material(geom.material)):
            geom.rgba = material.rgba
        geom.material = ""
        geom.contype |= geom.name in paired
    for element in (*spec.sites, *spec.meshes, *spec.tendons):
        element.material = ""
    ground = (mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_HFIELD)
    scenery = [geom for geom in spec.geoms if geom.type in ground or geom.parent.name == "world"]
    for element in (*spec.sensors, *spec.pairs, *scenery, *spec.hfields, *spec.skins, *spec.materials, *spec.textures):
        spec.delete(element)
