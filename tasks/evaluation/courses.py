"""The ground that protocols cross. Each course starts at x = 0, and is crossed along +x."""

from dataclasses import dataclass

import mujoco
import numpy as np

from sinew.tasks.robots.model import add_ground

BOX = {"type": mujoco.mjtGeom.mjGEOM_BOX, "rgba": [0.75, 0.6, 0.42, 1]}
HALF_WIDTH = 10.0  # m, so that no robot can walk around
PLATFORM = 20.0  # m of level ground before and after the slots, and before steps down
SOFT = {"priority": 2, "friction": [0.6, 0.005, 0.0001], "solref": [0.05, 1], "solimp": [0.6, 0.9, 0.05, 0.5, 2]}


@dataclass(frozen=True)
class Steps:
    count: int
    rise: float  # m
    tread: float = 0.3  # m
    landing: float = 5.0  # m of level ground that continues the last tread

    @property
    def length(self) -> float:
        return self.count * self.tread

    def __call__(self, spec: mujoco.MjSpec) -> None:
        for step in range(self.count):
            depth = self.tread + (self.landing if step == self.count - 1 else 0)
            top = (step + 1) * self.rise
            centre = [step * self.tread + depth / 2, 0, top / 2]
            add_ground(spec, pos=centre, size=[depth / 2, HALF_WIDTH, top / 2], **BOX)


@dataclass(frozen=True)
class StepsDown(Steps):
    """From a platform at the height of the start."""

    def __call__(self, spec: mujoco.MjSpec) -> None:
        bottom = spec.geom("floor").pos[2] = -self.count * self.rise
        for step in range(self.count):
            end, top = step * self.tread, -step * self.rise
            size = [(PLATFORM + end) / 2, HALF_WIDTH, (top - bottom) / 2]
            add_ground(spec, pos=[(end - PLATFORM) / 2, 0, (top + bottom) / 2], size=size, **BOX)


@dataclass(frozen=True)
class Ridge:
    """Up for half of `length`, then down."""

    degrees: float
    length: float = 6.0  # m, measured level
    soft: bool = False

    def __call__(self, spec: mujoco.MjSpec) -> None:
        angle, run, half_depth = np.radians(self.degrees), self.length / 2, 0.5
        for side in (-1, 1):
            middle = np.array([run + side * run / 2, 0, run * np.tan(angle) / 2])
            normal = np.array([side * np.sin(angle), 0, np.cos(angle)])
            add_ground(
                spec,
                pos=middle - half_depth * normal,
                quat=[np.cos(angle / 2), 0, side * np.sin(angle / 2), 0],
                size=[run / np.cos(angle) / 2, HALF_WIDTH, half_depth],
                **BOX,
                **(SOFT if self.soft else {}),
            )


@dataclass(frozen=True)
class Slots:
    """SHOES' Figure 8: bars across the path, level with the ground around them, over a pit."""

    count: int = 8
    gap: float = 0.08  # m; the Go2's foot is 0.044 across
    bar: float = 0.04  # m
    depth: float = 0.2  # m

    @property
    def length(self) -> float:
        return self.count * (self.gap + self.bar)

    def __call__(self, spec: mujoco.MjSpec) -> None:
        spec.geom("floor").pos[2] = -self.depth
        bars = [(slot * (self.gap + self.bar) + self.gap, self.bar) for slot in range(self.count)]
        for start, length in [(-PLATFORM, PLATFORM), *bars, (self.length, PLATFORM)]:
            size = [length / 2, HALF_WIDTH, self.depth / 2]
            add_ground(spec, pos=[start + length / 2, 0, -self.depth / 2], size=size, **BOX)


type Course = Steps | Ridge | Slots

COURSES: dict[str, Course] = {
    "stairs": Steps(4, 0.12),
    "stairs_10cm": Steps(4, 0.10),
    "stairs_15cm": Steps(4, 0.15),
    "obstacle": Steps(1, 0.20, tread=0.6, landing=0.0),
    "slope": Ridge(10),
    "soft_slope": Ridge(10, soft=True),
}
