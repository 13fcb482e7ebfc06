"""Finds and reads a model's meshes, and makes light copies of them for pictures."""

from pathlib import Path
from typing import NamedTuple, cast

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from sinew.conf.errors import UserError
from sinew.tasks.robots.looks import Part

FACES = 40_000  # of the whole robot; with no GPU, a frame's time goes by its triangles
FEWEST_FACES = 100  # of one part
UNPAINTED = (0.5, 0.5, 0.5, 1.0)  # MuJoCo's colour for a geom that gives none


class Pieces(NamedTuple):
    found: dict[str, list[Part]]  # by mesh, its pieces of one colour each, in its file's frame
    incomplete: set[str]  # the bodies that have lost a mesh


def embed_meshes(spec: mujoco.MjSpec, folder: Path, notes: list[str]) -> Pieces:
    """Read each mesh with trimesh, which knows more formats than MuJoCo. The geoms of a lost mesh are dropped."""
    lost, found, incomplete = [], {}, set()
    for mesh in [mesh for mesh in spec.meshes if mesh.file]:
        mesh.name = mesh.name or Path(mesh.file).stem
        geoms = [geom for geom in spec.geoms if geom.meshname == mesh.name]
        if pieces := _read(mesh.file, folder, spec.meshdir) if geoms else []:
            found[mesh.name] = [Part(piece.vertices, piece.faces, _colour(piece)) for piece in pieces]
            whole = cast(
                trimesh.Trimesh, trimesh.util.concatenate([trimesh.Trimesh(*part[:2]) for part in found[mesh.name]])
            )
            mesh.file, mesh.content_type = "", ""
            mesh.uservert, mesh.userface = whole.vertices.ravel(), whole.faces.ravel()
            if not any(_is_weighed(spec, geom) for geom in geoms):  # its volume is not needed, and may be zero
                mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            continue
        for geom in geoms:
            if _is_weighed(spec, geom):
                raise UserError(f"the mass of '{geom.parent.name}' comes from {mesh.file}, which cannot be read.")
            incomplete.add(geom.parent.name)
            spec.delete(geom)
        lost += [Path(mesh.file).name] * bool(geoms)
        spec.delete(mesh)
    if lost:
        notes.append(f"meshes: {len(lost)} could not be found or read, such as {lost[0]}, and are left out")
    return Pieces(found, incomplete)


def placed_parts(model: mujoco.MjModel, data: mujoco.MjData, geoms: np.ndarray, pieces: Pieces) -> list[Part]:
    """The meshes among these geoms, where `data` has them. Those that collide count only if no others are there."""
    meshes = [geom for geom in geoms if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH]
    parts = []
    for geom in [one for one in meshes if not (model.geom_contype[one] or model.geom_conaffinity[one])] or meshes:
        mesh, own = model.geom_dataid[geom], model.geom_rgba[geom]
        # MuJoCo has scaled the mesh, and moved it into the frame of its inertia.
        into_geom = Rotation.from_quat(model.mesh_quat[mesh], scalar_first=True).as_matrix()
        turn = into_geom @ data.geom_xmat[geom].reshape(3, 3).T
        for vertices, faces, colour in pieces.found.get(model.mesh(mesh).name, []):
            placed = data.geom_xpos[geom] + (vertices * model.mesh_scale[mesh] - model.mesh_pos[mesh]) @ turn
            outward = faces if np.prod(model.mesh_scale[mesh]) > 0 else faces[:, ::-1]
            parts.append(Part(placed, outward, own[:3].copy() if np.allclose(colour, UNPAINTED[:3]) else colour))
    return parts


def lightened(looks: dict[str, list[Part]]) -> dict[str, list[Part]]:
    """With about FACES triangles in all, shared out by the parts' sizes."""
    sizes = {body: [np.linalg.norm(np.ptp(part.vertices, axis=0)) for part in parts] for body, parts in looks.items()}
    share = FACES / (sum(map(sum, sizes.values())) or 1)
    return {
        body: [_thinned(part, int(share * size)) for part, size in zip(parts, sizes[body], strict=True)]
        for body, parts in looks.items()
    }


def _thinned(part: Part, faces: int) -> Part:
    shape = trimesh.Trimesh(part.vertices, part.faces)  # this merges the vertices that an STL repeats
    if len(shape.faces) > max(faces, FEWEST_FACES):
        shape = shape.simplify_quadric_decimation(face_count=max(faces, FEWEST_FACES))
    return Part(shape.vertices, shape.faces, part.colour)


def _is_weighed(spec: mujoco.MjSpec, geom: mujoco.MjsGeom) -> bool:
    return bool(spec.compiler.inertiafromgeom and not geom.parent.explicitinertial and geom.density and geom.mass != 0)


def _colour(piece: trimesh.Trimesh) -> np.ndarray:
    """Only a DAE's or a glTF's own: other formats leave it to the model."""
    colour = getattr(getattr(piece.visual, "material", None), "baseColorFactor", None)
    return np.array(UNPAINTED[:3]) if colour is None else colour[:3] / 255


def _read(name: str, folder: Path, meshdir: str) -> list[trimesh.Trimesh]:
    """Try ever shorter ends of the path, in the model's folder and those above it: package:// names one of them."""
    parts = Path(name.split("://")[-1]).parts
    folder = folder.resolve()
    roots = [folder / meshdir, folder, folder / "meshes", folder / "assets", *folder.parents[:3]]
    for path in (root.joinpath(*parts[start:]) for start in range(len(parts)) for root in roots):
        if path.is_file():
            try:
                scene = trimesh.load_scene(path, skip_materials=True)
                pieces = (scene.convert_units("meters") if scene.units else scene).dump()  # a DAE gives its unit
            except Exception:  # each format's loader fails in its own way
                return []
            return [piece for piece in pieces if isinstance(piece, trimesh.Trimesh) and len(piece.vertices) >= 4]
    return []
