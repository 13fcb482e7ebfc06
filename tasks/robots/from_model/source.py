"""Compiles a user's MJCF or URDF, with whichever of its meshes can be found."""

from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import trimesh

from sinew.conf.errors import UserError

URDF_OPTIONS = {"discardvisual": "false", "fusestatic": "false", "strippath": "false"}


@dataclass
class Source:
    model: mujoco.MjModel
    speeds: dict[str, float]  # rad/s by joint; only a URDF has them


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
        _embed_meshes(spec, file.parent, notes)
        limits = [(joint.get("name", ""), joint.find("limit")) for joint in root.findall("joint")]
        speeds = {name: float(limit.get("velocity", 0)) for name, limit in limits if limit is not None}
        return Source(spec.compile(), speeds)
    except ValueError as error:
        raise UserError(f"MuJoCo rejects it. {' '.join(str(error).split())}") from None


def _mjcf(root: ElementTree.Element, folder: Path) -> mujoco.MjSpec:
    """From its text, since MuJoCo opens only a file whose name ends in a lower-case .xml."""
    with chdir(folder):  # where its includes are
        return mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))


def _urdf(root: ElementTree.Element, notes: list[str]) -> mujoco.MjSpec:
    for parent in (root, *root.iter("visual")):
        for element in (*parent.findall("material"), *parent.findall("mujoco")):
            parent.remove(element)
    for link in root.findall("link"):
        if link.find("collision") is not None:
            for visual in link.findall("visual"):
                link.remove(visual)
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
        geom.material = ""
        geom.contype |= geom.name in paired
    for element in (*spec.sites, *spec.meshes, *spec.tendons):
        element.material = ""
    ground = (mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_HFIELD)
    scenery = [geom for geom in spec.geoms if geom.type in ground or geom.parent.name == "world"]
    for element in (*spec.sensors, *spec.pairs, *scenery, *spec.hfields, *spec.skins, *spec.materials, *spec.textures):
        spec.delete(element)


def _embed_meshes(spec: mujoco.MjSpec, folder: Path, notes: list[str]) -> None:
    """Read each mesh with trimesh, which knows more formats than MuJoCo. The geoms of a lost mesh are dropped."""
    lost = []
    for mesh in [mesh for mesh in spec.meshes if mesh.file]:
        mesh.name = mesh.name or Path(mesh.file).stem
        geoms = [geom for geom in spec.geoms if geom.meshname == mesh.name]
        shape = _read_mesh(mesh.file, folder, spec.meshdir) if geoms else None
        if shape is not None:
            mesh.file, mesh.content_type = "", ""
            mesh.uservert, mesh.userface = shape.vertices.ravel(), shape.faces.ravel()
            if all(geom.parent.explicitinertial for geom in geoms):  # its volume is not needed, and may be zero
                mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            continue
        for geom in geoms:
            weighed = spec.compiler.inertiafromgeom and not geom.parent.explicitinertial
            if weighed and geom.density and geom.mass != 0:
                raise UserError(f"the mass of '{geom.parent.name}' comes from {mesh.file}, which cannot be read.")
            spec.delete(geom)
        lost += [Path(mesh.file).name] * bool(geoms)
        spec.delete(mesh)
    if lost:
        notes.append(f"meshes: {len(lost)} could not be found or read, such as {lost[0]}, and are left out")


def _read_mesh(name: str, folder: Path, meshdir: str) -> trimesh.Trimesh | None:
    """Try ever shorter ends of the path, in the model's folder and those above it: package:// names one of them."""
    parts = Path(name.split("://")[-1]).parts
    folder = folder.resolve()
    roots = [folder / meshdir, folder, folder / "meshes", folder / "assets", *folder.parents[:3]]
    for path in (root.joinpath(*parts[start:]) for start in range(len(parts)) for root in roots):
        if path.is_file():
            try:
                shape = trimesh.load_mesh(path, skip_materials=True)
            except Exception:  # each format's loader fails in its own way
                return None
            return shape if len(shape.vertices) >= 4 else None
    return None
