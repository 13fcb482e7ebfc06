"""A shoe is data: a few shapes, a mass and a friction."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import CONF, read_yaml
from sinew.conf.settings import bounded, build, choice

MESHES = (".stl", ".obj")


@dataclass
class Part:
    """Lengths are in m, in a level frame (x forward, z up) where the bare foot touches the ground at the home pose."""

    shape: str = choice("box", "ellipsoid", "mesh")
    size: list[float] = field(default_factory=list)  # length, width and height of a box or an ellipsoid
    position: list[float] = field(default_factory=lambda: [0.0, 0.0, -0.01])  # of the middle of the part's underside
    file: str | None = None  # of a mesh, relative to the YAML; it collides as its convex hull
    scale: float = bounded(1.0, 1e-6)  # m per unit of the mesh


@dataclass
class Shoe:
    parts: list[Part] = MISSING
    mass: float = bounded(0.35, 1e-3, 50)  # kg, of one shoe
    friction: float = bounded(0.8, 1e-3, 5)


def load_shoe(name: str) -> Shoe:
    """A shoe that ships with Sinew, by name, or the user's own, by the path of its YAML or of a mesh in metres."""
    shipped = {path.stem: path for path in (CONF / "shoes").glob("*.yaml")}
    path = shipped.get(name.lower().replace("-", "_"), Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"shoe={name} is neither a file nor one of {sorted(shipped)}. {nearest(name, shipped)}")
    layer = {"parts": [{"shape": "mesh", "file": path.name}]} if path.suffix.lower() in MESHES else read_yaml(path)
    try:
        shoe = build(Shoe, layer)
        if not shoe.parts:
            raise UserError("a shoe needs at least one part.")
        for part in shoe.parts:
            part.file = part.file and str((path.parent / part.file).resolve())
            _check(part)
    except UserError as error:
        raise UserError(f"In {path}: {error}") from None
    return shoe


def _check(part: Part) -> None:
    if len(part.position) != 3:
        raise UserError(f"position takes three numbers, not {part.position}.")
    if part.shape != "mesh":
        if len(part.size) != 3 or min(part.size) <= 0:
            raise UserError(f"size takes a positive length, width and height, not {part.size}.")
    elif not part.file or not Path(part.file).is_file() or Path(part.file).suffix.lower() not in MESHES:
        raise UserError(f"file must name an STL or OBJ mesh that exists, not {part.file}.")
