"""A robot reduced to what training needs: one rigid link on each hinge, and primitive shapes."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sinew.conf.errors import UserError
from sinew.tasks.robots.from_model.drives import Motor, motor_of
from sinew.tasks.robots.from_model.legs import Tree
from sinew.tasks.robots.from_model.meshes import placed_parts
from sinew.tasks.robots.from_model.shapes import Shape, geom_shape
from sinew.tasks.robots.from_model.source import Source
from sinew.tasks.robots.looks import Part


@dataclass
class Hinge:
    name: str
    axis: np.ndarray
    range: np.ndarray  # rad; infinite if it has no stops
    armature: float
    damping: float
    friction: float
    motor: Motor


class Welded(NamedTuple):
    """A joint whose motor only holds it still."""

    angle: float  # rad
    motor: Motor
    carried: float  # kg


@dataclass(eq=False)
class Link:
    """Everything is in the base's frame, with all hinges at zero."""

    name: str
    parent: "Link | None"
    hinge: Hinge  # a dummy for the base
    origin: np.ndarray
    mass: float
    com: np.ndarray
    inertia: np.ndarray  # kg m², (3, 3), about `com`
    shapes: list[Shape]
    marks: np.ndarray  # (N, 3), its sites and the origins of the bodies that are fixed to it
    looks: list[Part]
    foot: Shape | None = None
    clear: list[Shape] = field(default_factory=list)  # drawn, but too near the ground to collide


@dataclass
class Skeleton:
    links: list[Link]  # the base first, and parents before children
    legs: list[list[Link]]  # from hip to foot, without the links that legs share
    keyframes: dict[str, np.ndarray]  # rad, for links[1:]
    welded: dict[str, Welded]

    @property
    def hinges(self) -> list[Hinge]:
        return [link.hinge for link in self.links[1:]]

    @property
    def mass(self) -> float:
        return sum(link.mass for link in self.links)

    def joint(self, link: Link) -> int:
        return self.links.index(link) - 1

    def spec(self, height: float = 0.0) -> mujoco.MjSpec:
        """Shapes collide with the ground and not with each other. Joint i moves body i + 1 and is qpos 7 + i."""
        spec = mujoco.MjSpec()
        spec.compiler.degree = False
        bodies: dict[Link | None, mujoco.MjsBody] = {None: spec.worldbody}
        for link in self.links:
            position = link.origin - link.parent.origin if link.parent else (0, 0, height)
            body = bodies[link] = bodies[link.parent].add_body(name=link.name, pos=position, explicitinertial=True)
            body.mass, body.ipos = link.mass, link.com - link.origin
            body.fullinertia = link.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
            if link.parent:
                _add_hinge(body, link.hinge)
            else:
                body.add_freejoint(name="root")
            for index, shape in enumerate([*link.shapes, *link.clear]):
                name = f"{link.name}_{index}" if link.parent or index else "trunk"
                _add_geom(body, link, shape, name=name, contype=int(index < len(link.shapes)), condim=1)
            if link.foot:
                foot = _add_geom(body, link, link.foot, name=foot_geom(link), condim=3, priority=1)
                foot.rgba = 0.1, 0.1, 0.1, 1
                if link.foot.radius:  # a rubber ball, soft over its radius
                    foot.solimp[2] = link.foot.radius
        return spec


def foot_geom(link: Link) -> str:
    return f"{link.name}_foot"


def reduce(source: Source, tree: Tree, legs: list[list[int]], driven: list[int], held: list[int]) -> Skeleton:
    """Weld every joint that is not `driven`, as the first keyframe has it, and merge what is rigid."""
    model, keyframes = tree.model, tree.keyframes()
    pose = next(iter(keyframes.values()), tree.rest())
    data = tree.pose(pose | dict.fromkeys(driven, 0.0))
    chains = {body: [-1, *(joint for joint in tree.chains[body] if joint in driven)] for body in tree.bodies}
    links: dict[int, Link] = {}
    for joint in (-1, *driven):
        bodies = [body for body in tree.bodies if chains[body][-1] == joint]
        if joint < 0:
            name, parent, origin = model.body(tree.base).name or "base", None, np.zeros(3)
            hinge = Hinge("root", np.zeros(3), np.zeros(2), 0, 0, 0, Motor())
        else:
            chain = chains[model.jnt_bodyid[joint]]
            parent, origin = links[chain[chain.index(joint) - 1]], data.xanchor[joint].copy()
            hinge = _hinge(source, tree, joint, data.xaxis[joint].copy())
            hinge.name = _identifier(hinge.name, [link.hinge.name for link in links.values()])
            name = (bodies and model.body(bodies[0]).name) or f"{hinge.name}_link"
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, bodies))
        solid = [geom for geom in geoms if model.geom_contype[geom] or model.geom_conaffinity[geom]]
        shapes = [geom_shape(model, data, geom) for geom in solid or geoms]
        shapes.sort(key=lambda shape: -np.prod(np.ptp(shape.points, axis=0) + 2 * shape.radius))
        marks = np.vstack([origin, data.xpos[bodies], data.site_xpos[np.isin(model.site_bodyid, bodies)]])
        name = _identifier(name, [link.name for link in links.values()])
        inertial, looks = _inertial(model, data, bodies, origin), placed_parts(model, data, geoms, source.pieces)
        if source.pieces.incomplete & {model.body(body).name for body in bodies}:
            looks = []  # its shapes show more of it than the meshes that are left
        links[joint] = Link(name, parent, hinge, origin, *inertial, shapes, marks, looks)
    if sum(link.mass for link in links.values()) < 0.01:
        raise UserError("it has no mass. Give each link an <inertial>.")
    own = [[links[joint] for joint in leg if sum(joint in other for other in legs) == 1] for leg in legs]
    if min(map(len, own)) < 2:
        raise UserError("its feet branch into toes. Name one body for each leg, as in feet=[left_foot,right_foot].")
    poses = {name: np.array([angles[joint] for joint in driven]) for name, angles in keyframes.items()}
    carried = model.body_subtreemass[model.jnt_bodyid]
    welded = {tree.joint_name(joint): Welded(pose[joint], motor_of(source, joint), carried[joint]) for joint in held}
    return Skeleton(list(links.values()), own, poses, welded)


def _inertial(
    model: mujoco.MjModel, data: mujoco.MjData, bodies: list[int], origin: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Of bodies taken as one. A link between two hinges of one body gets a trace of mass, as solvers need."""
    masses, frames = model.body_mass[bodies], data.ximat[bodies].reshape(-1, 3, 3)
    if masses.sum() < 1e-4:
        return 1e-4, origin, 1e-8 * np.eye(3)
    com = masses @ data.xipos[bodies] / masses.sum()
    offsets = data.xipos[bodies] - com
    spread = (masses * offsets.T) @ offsets
    inertia = np.einsum("bij,bj,bkj->ik", frames, model.body_inertia[bodies], frames)
    inertia += np.trace(spread) * np.eye(3) - spread
    # Thin rods and plates sit on the edge of what MuJoCo accepts, and rounding would push them over.
    return float(masses.sum()), com, inertia + (1e-5 * np.trace(inertia) + 1e-10) * np.eye(3)


def _hinge(source: Source, tree: Tree, joint: int, axis: np.ndarray) -> Hinge:
    model, dof = tree.model, tree.model.jnt_dofadr[joint]
    passive = model.dof_armature[dof], model.dof_damping[dof], model.dof_frictionloss[dof]
    return Hinge(tree.joint_name(joint), axis, tree.range(joint).copy(), *passive, motor_of(source, joint))


def _identifier(name: str, taken: list[str]) -> str:
    """A name that USD keeps as it is."""
    name = re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
    return _identifier(f"{name}_", taken) if name in taken else name


def _add_hinge(body: mujoco.MjsBody, hinge: Hinge) -> None:
    joint = body.add_joint(name=hinge.name, axis=hinge.axis.round(9), armature=hinge.armature, damping=hinge.damping)
    joint.frictionloss = hinge.friction
    if np.isfinite(hinge.range).all():
        joint.range = hinge.range


def _add_geom(body: mujoco.MjsBody, link: Link, shape: Shape, **attributes: str | int) -> mujoco.MjsGeom:
    return body.add_geom(
        type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"),
        size=shape.size,
        pos=shape.centre - link.origin,
        quat=Rotation.from_matrix(shape.axes).as_quat(scalar_first=True),
        conaffinity=0,
        rgba=(0.72, 0.74, 0.78, 1),
        **attributes,
    )
