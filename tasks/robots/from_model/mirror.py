"""The map that swaps a robot's left and right."""

from typing import NamedTuple

import numpy as np

from sinew.tasks.robots.from_model.skeleton import Link
from sinew.tasks.robots.from_model.stance import TOLERANCE, Stance

FLIP = np.array([1, -1, 1])
ALIKE = 0.1  # share by which the inertia that a joint swings may exceed its twin's


class Mirror(NamedTuple):
    twins: np.ndarray  # of each joint
    signs: np.ndarray


def find_mirror(stance: Stance, notes: list[str]) -> Mirror | None:
    """It is kept only if swapping the joints mirrors both the feet and the masses."""
    mirror = _pair_up(stance)
    fault = _fault(stance, mirror) if mirror else "left and right do not have the same joints"
    if fault:
        notes.append(f"mirror: none, since {fault}. Training will take longer")
        return None
    notes.append("mirror: left and right swap, checked on the feet and the masses in random poses")
    return mirror


def _pair_up(stance: Stance) -> Mirror | None:
    skeleton, links = stance.skeleton, stance.skeleton.links
    below = {link: [link.origin, link.com] for link in links}
    for link in reversed(links):
        if link.parent:
            below[link.parent] += below[link]
    middle = {link: np.mean(below[link], axis=0) for link in links}
    twins: dict[Link | None, Link] = {links[0]: links[0]}
    for link in links[1:]:
        if not (rivals := [other for other in links if other.parent is twins[link.parent]]):
            return None
        twins[link] = min(rivals, key=lambda other: float(np.linalg.norm(middle[other] - FLIP * middle[link])))
    order = np.array([skeleton.joint(twins[link]) for link in links[1:]])
    axes = np.array([hinge.axis for hinge in skeleton.hinges])
    alignment = np.sum(-FLIP * axes * axes[order], axis=1)  # a reflection reverses the sense of a rotation
    ends = [leg[-1] for leg in skeleton.legs]
    paired = (order[order] == np.arange(len(order))).all() and all(twins[end] in ends for end in ends)
    return Mirror(order, np.sign(alignment)) if paired and np.abs(alignment).min() >= 0.99 else None


def _fault(stance: Stance, mirror: Mirror) -> str | None:
    skeleton, near = stance.skeleton, TOLERANCE * stance.length
    inertias = stance.model.dof_M0[6:]
    if (ratios := inertias / inertias[mirror.twins]).max() > 1 + ALIKE:
        return f"{skeleton.hinges[ratios.argmax()].name} swings {ratios.max() - 1:.0%} more inertia than its twin"
    ends = [skeleton.joint(leg[-1]) for leg in skeleton.legs]
    opposite = [ends.index(mirror.twins[end]) for end in ends]
    for angles in np.random.default_rng(0).uniform(-1, 1, (20, len(mirror.twins))):
        feet, centre = stance.feet(angles), stance.centre
        if np.abs(FLIP * feet - stance.feet(mirror.signs * angles[mirror.twins])[opposite]).max() > near:
            return "the left and right legs differ"
        if (miss := np.abs(FLIP * centre - stance.centre).max() / 2) > near:
            return f"its weight lies {100 * miss:.1f} cm to one side"
    return None
