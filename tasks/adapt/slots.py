"""The slotted surface of the paper's Figure 8."""

from dataclasses import dataclass

import mujoco

from sinew.tasks.model import add_ground

BOX = {"type": mujoco.mjtGeom.mjGEOM_BOX, "rgba": [0.75, 0.6, 0.42, 1]}
HALF_WIDTH = 10.0  # m, so that no robot can walk around
PLATFORM = 20.0  # m of level ground before and after


@dataclass(frozen=True)
class Slots:
    """Bars across the path from x = 0, level with the ground around them, over a pit."""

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
