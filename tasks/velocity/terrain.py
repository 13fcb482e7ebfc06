"""Rough terrain: lanes of boxes on the floor, one lane for each kind of ground at each level of difficulty.

Boxes, unlike a height field, have true vertical risers and cost MuJoCo little. Lanes run along x and lie side by side.
Beyond them is the floor, which has no edge.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.terms import WeightedTerm
from sinew.conf.user_code import resolve
from sinew.tasks.robots.model import add_ground

LENGTH, WIDTH = 12.0, 6.0  # m, of a lane
# Where a robot may start: m along its lane, and the heading in rad that faces the lane's longer part.
STARTS = ((0.0, 0.0), (4.0, 0.0), (8.0, math.pi), (12.0, math.pi))
FLAT_Y = -80.0  # m, where the robots on flat ground start: farther from the lanes than an episode's run


@dataclass
class Box:
    """In m and rad. x runs from 0 to LENGTH along the lane, and y is from the lane's middle."""

    centre: tuple[float, float, float]
    half: tuple[float, float, float]  # of its length, width and height
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def quat(self) -> np.ndarray:
        quat = np.empty(4)
        mujoco.mju_euler2Quat(quat, (self.pitch, self.yaw, 0.0), "YZX")  # capitals turn about the world's axes
        return quat


@dataclass
class Terrain:
    """Each kind's function takes a lane's difficulty, in (0, 1], its step height in m and a NumPy generator."""

    kinds: dict[str, WeightedTerm] = field(default_factory=dict)
    step_height: float = 0.1  # m, at the hardest level
    flat_share: float = 0.5  # of the environments, which stay on the floor
    levels: int = 6  # lanes of each kind
    tail_first: float = 0.0  # share of the robots on them that cross backward

    def add_to(self, spec: mujoco.MjSpec) -> None:
        random = np.random.default_rng(0)  # every worker and every resumed run builds the same ground
        for kind, (name, term) in enumerate(self.kinds.items()):
            make = resolve(str(term.func), f"terrains.{name}")
            for level in range(self.levels):
                difficulty = (level + 1) / self.levels
                for index, box in enumerate(make(difficulty, difficulty * self.step_height, random, **term.params)):
                    if min(box.half) <= 0 or not (0 <= box.centre[0] <= LENGTH and abs(box.centre[1]) <= WIDTH / 2):
                        raise UserError(f"terrains.{name} made {box}, which has no volume or is outside its lane.")
                    add_ground(
                        spec,
                        name=f"{name}_{level}_{index}",
                        type=mujoco.mjtGeom.mjGEOM_BOX,
                        pos=np.add(box.centre, (0, self.lane_centre(kind, level), 0)),
                        size=box.half,
                        quat=box.quat,
                    )

    def lane_centre(self, kind: Any, level: Any) -> Any:
        """The y of a lane's middle, in m."""
        return (kind * self.levels + level + 0.5) * WIDTH
