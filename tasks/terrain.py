"""Rough terrain: lanes of boxes on the floor, one lane for each kind of ground at each level of difficulty.

Boxes, unlike a height field, have true vertical risers and cost MuJoCo little. Lanes run along x and lie side by side.
Beyond them is the floor, which has no edge.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sinew.tasks.model import add_ground

KINDS = ("stairs", "slopes", "obstacles", "rough")
SHARES = (0.6, 0.15, 0.1, 0.15)  # of the environments that are not on flat ground
LEVELS = 6
LENGTH, WIDTH = 12.0, 6.0  # m, of a lane
CELL = 0.025  # m, of the height map
STEEPEST = 0.26  # rad
FLAT_ORIGIN = (0.0, -80.0)  # farther from the lanes than an episode's run


@dataclass
class Box:
    centre: tuple[float, float, float]
    half: tuple[float, float, float]
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def rotation(self) -> Rotation:
        return Rotation.from_euler("yz", [self.pitch, self.yaw])


class Terrain:
    def __init__(self, step_height: float) -> None:
        """`step_height` is the rise of the hardest stairs, in m; obstacles and bumps scale with it."""
        random = np.random.default_rng(0)  # every worker and every resumed run builds the same ground
        self.boxes: list[Box] = []
        for kind, make in enumerate((_stairs, _slopes, _obstacles, _rough)):
            for level in range(LEVELS):
                hardness = (level + 1) / LEVELS
                self.boxes += make(lane_centre(kind, level), hardness, hardness * step_height, random)

    def add_to(self, spec: mujoco.MjSpec) -> None:
        for index, box in enumerate(self.boxes):
            quat = box.rotation.as_quat(scalar_first=True)
            add_ground(
                spec, name=f"box{index}", type=mujoco.mjtGeom.mjGEOM_BOX, pos=box.centre, size=box.half, quat=quat
            )

    def heights(self) -> np.ndarray:
        """The surface at the centre of each cell, indexed [x, y]. Cell (0, 0) starts at (-1, -1) m; the rim is zero."""
        size = np.array([LENGTH + 2, WIDTH * LEVELS * len(KINDS) + 2])
        heights = np.zeros(np.round(size / CELL).astype(int), np.float32)
        for box in self.boxes:
            axes = box.rotation.as_matrix()
            reach = (np.abs(axes) @ box.half)[:2]
            low, high = ((np.add(box.centre[:2], side * reach) + 1) / CELL for side in (-1, 1))
            rows, columns = (np.arange(int(a), int(b) + 1) for a, b in zip(low, high, strict=True))
            x = (rows[:, None] + 0.5) * CELL - 1 - box.centre[0]
            y = (columns[None] + 0.5) * CELL - 1 - box.centre[1]
            # A vertical line is inside the box where it is between all three pairs of faces.
            top, bottom = np.inf, -np.inf
            for (ax, ay, az), half in zip(axes.T, box.half, strict=True):
                slope = az if abs(az) > 1e-9 else 1e-9
                middle, spread = -(ax * x + ay * y) / slope, half / abs(slope)
                top, bottom = np.minimum(top, middle + spread), np.maximum(bottom, middle - spread)
            patch = heights[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            np.maximum(patch, np.where(top >= bottom, top + box.centre[2], 0), out=patch)
        return heights


def lane_centre(kind: Any, level: Any) -> Any:
    """The y of a lane's middle, in m."""
    return (kind * LEVELS + level + 0.5) * WIDTH


def _stairs(y: float, _: float, rise: float, random: np.random.Generator) -> Iterator[Box]:
    """Three flights of four steps, up and down, as nested boxes."""
    for x, tread in zip((2.0, 6.0, 10.0), random.permutation([0.275, 0.3, 0.35]), strict=True):
        for step in range(4):
            top = (step + 1) * rise
            yield Box((x, y, top / 2), (0.45 + (3 - step) * tread, WIDTH / 2, top / 2))


def _slopes(y: float, hardness: float, _: float, __: np.random.Generator) -> Iterator[Box]:
    """Two ridges, each 2.5 m up and 2.5 m down."""
    angle, half, thickness = hardness * STEEPEST, 1.25, 0.3
    for x in (3.0, 9.0):
        for side in (-1, 1):
            # The top face runs from the floor to the ridge line.
            middle = x + side * (half * np.cos(angle) - thickness * np.sin(angle))
            z = half * np.sin(angle) - thickness * np.cos(angle)
            yield Box((middle, y, z), (half, WIDTH / 2, thickness), pitch=side * angle)


def _obstacles(y: float, _: float, rise: float, random: np.random.Generator) -> Iterator[Box]:
    """Blocks that a robot meets at an angle, or with one foot."""
    for index, x in enumerate(np.linspace(1.2, LENGTH - 1.2, 8)):
        top = rise * random.uniform(0.7, 1.25)
        half = random.uniform(0.2, 0.45), 1.7, top / 2
        yield Box((x, y + (-1) ** index * 1.1, top / 2), half, yaw=random.uniform(-0.25, 0.25))


def _rough(y: float, hardness: float, rise: float, random: np.random.Generator) -> Iterator[Box]:
    """Low, tilted planks that cross one another."""
    for x in np.linspace(1.0, LENGTH - 1.0, 12):
        half = random.uniform(0.15, 0.4), WIDTH / 2 - 0.2, 0.1
        top = rise * random.uniform(0.05, 0.35)
        yield Box((x, y, top - 0.1), half, hardness * random.uniform(-0.12, 0.12), random.uniform(-0.2, 0.2))
