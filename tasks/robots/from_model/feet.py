"""Gives each leg one primitive to stand on: a ball, or a flat sole under an ankle."""

import numpy as np
from scipy.spatial.transform import Rotation

from sinew.conf.errors import UserError
from sinew.tasks.robots.from_model.shapes import Shape, inertia_box, rod, sphere
from sinew.tasks.robots.from_model.skeleton import Link, Skeleton


def pitching(leg: list[Link]) -> list[Link]:
    """The links whose hinges swing the leg fore and aft."""
    return [link for link in leg if abs(link.hinge.axis[1]) > 0.8]


def add_feet(skeleton: Skeleton, notes: list[str]) -> None:
    """Also gives a shape to each link that has none."""
    if bare := [leg[-1].name for leg in skeleton.legs if not leg[-1].shapes]:
        notes.append(f"feet: {', '.join(bare)} have no shapes, so their size is a rough guess. Check it")
    for leg in skeleton.legs:
        link = leg[-1]
        size = float(np.linalg.norm(link.origin - leg[0].origin))
        _refuse_wheel(link)
        if len(skeleton.legs) == 2 and len(pitching(leg)) >= 3:
            link.foot = _sole(link.shapes or [inertia_box(link.mass, link.com, link.inertia)], size)
            if link.foot.size[0] < 0.04 * size:
                notes.append(f"feet: the sole of {link.name} is only {2 * link.foot.size[0]:.3f} m long. Check it")
            if link.foot.size[1] > link.foot.size[0]:
                notes.append(
                    f"feet: the sole of {link.name} is wider than it is long, which is probably wrong. Check forward=, "
                    "and that no DAE relies on its <up_axis>, which is ignored here as in RViz"
                )
        else:
            link.foot = _ball(link, size)
        link.shapes = [shape for shape in link.shapes if shape is not link.foot]
    base = skeleton.links[0]
    base.shapes = base.shapes or [inertia_box(base.mass, base.com, base.inertia)]
    for link in skeleton.links[1:]:
        ends = [child.origin for child in skeleton.links if child.parent is link]
        ends += [link.foot.centre] if link.foot else []
        if not link.shapes:
            link.shapes = [rod(link.origin, end, d / 14) for end in ends if (d := _distance(end, link.origin)) > 0.01]
    kinds = {"soles" if leg[-1].foot and leg[-1].foot.kind == "box" else "balls" for leg in skeleton.legs}
    notes.append(f"feet: {' and '.join(kinds)} on {', '.join(leg[-1].name for leg in skeleton.legs)}")


def _refuse_wheel(link: Link) -> None:
    off_axis = np.linalg.norm(np.cross(link.com - link.origin, link.hinge.axis))
    gyration = np.sqrt(link.hinge.axis @ link.inertia @ link.hinge.axis / link.mass)
    if np.ptp(link.hinge.range) > 4 * np.pi and off_axis < 0.1 * gyration and abs(link.hinge.axis[1]) > 0.8:
        raise UserError(f"'{link.name}' is a wheel. Sinew trains robots that walk on feet.")


def _ball(link: Link, size: float) -> Shape:
    """The model's own sphere at the end of the shank, or one that ends where the shank does."""
    if not link.shapes:
        tip = max(link.marks, key=lambda mark: _distance(mark, link.origin))
        return sphere(tip if _distance(tip, link.origin) > 0.3 * size else 2 * link.com - link.origin, 0.09 * size)
    points = np.vstack([shape.points for shape in link.shapes])
    outward = max(points - link.origin, key=np.linalg.norm)
    outward = outward / (np.linalg.norm(outward) + 1e-12)
    end = max(link.shapes, key=lambda shape: shape.reach(outward))
    for shape in link.shapes:
        if shape.kind == "sphere" and shape.reach(outward) > end.reach(outward) - 0.5 * shape.radius:
            return shape
    if end.radius:
        return sphere(end.points[(end.points @ outward).argmax()], end.radius)
    radius = 0.09 * size
    tip = end.points[end.points @ outward > end.reach(outward) - 2 * radius]
    centre = (tip.min(axis=0) + tip.max(axis=0)) / 2
    return sphere(centre + outward * (end.reach(outward) - radius - centre @ outward), radius)


def _sole(shapes: list[Shape], size: float) -> Shape:
    """A thin box over the face that the foot would rest on."""
    points = np.vstack([shape.points for shape in shapes])
    radii = np.concatenate([np.full(len(shape.points), shape.radius) for shape in shapes])
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    pitches = np.radians(np.arange(-160, 161) / 4)
    downs = np.c_[-np.sin(pitches), np.zeros_like(pitches), -np.cos(pitches)]
    # Of the tilts, the foot rests at the one that brings its middle lowest.
    heights = [((points - middle) @ down + radii).max() for down in downs] + 1e-3 * size * np.abs(pitches)
    axes = Rotation.from_euler("y", pitches[np.argmin(heights)]).as_matrix()
    local = points @ axes
    bottom = (local[:, 2] - radii).min()
    touching = local[local[:, 2] - radii < bottom + 0.015 * size]
    low, high = touching.min(axis=0), touching.max(axis=0)
    half = np.maximum((high - low) / 2, 0.015 * size)
    half[2] = 0.0075 * size
    return Shape("box", half, axes @ np.r_[(low + high)[:2] / 2, bottom + half[2]], axes)


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.linalg.norm(a - b))
