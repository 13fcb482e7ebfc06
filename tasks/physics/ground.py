"""The height of the ground, anywhere, as a table that tensors and kernels can look up."""

from typing import Self

import mujoco
import numpy as np
import torch
from torch import Tensor

CELL = 0.025  # m
RIM = 1  # m of floor around the boxes, so that a look-up past the table's edge finds the floor


class HeightMap:
    def __init__(self, heights: np.ndarray, origin: tuple[float, float], device: str = "cpu") -> None:
        """`heights` holds the surface at the centre of each cell, indexed [x, y]. Cell (0, 0) starts at `origin`."""
        self.heights, self.origin = torch.from_numpy(heights).to(device), origin

    @classmethod
    def of(cls, model: mujoco.MjModel, device: str = "cpu") -> Self:
        """Of a model's geom `floor`, and the boxes that are fixed to its world."""
        fixed = np.flatnonzero((model.geom_bodyid == 0) & (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX))
        centres, halves, axes = model.geom_pos[fixed], model.geom_size[fixed], np.zeros((len(fixed), 3, 3))
        for matrix, quat in zip(axes, model.geom_quat[fixed], strict=True):
            mujoco.mju_quat2Mat(matrix.reshape(9), quat)
        reach = np.einsum("bij,bj->bi", np.abs(axes), halves)
        lows, highs = (centres - reach)[:, :2], (centres + reach)[:, :2]
        origin = np.floor(lows.min(0, initial=0)) - RIM
        cells = np.ceil((highs.max(0, initial=0) + RIM - origin) / CELL).astype(int)
        heights = np.full(cells, model.geom("floor").pos[2], np.float32)
        for centre, half, matrix, low, high in zip(centres, halves, axes, lows, highs, strict=True):
            first, last = ((low - origin) / CELL).astype(int), ((high - origin) / CELL).astype(int) + 1
            x, y = (origin[i] + (np.arange(first[i], last[i]) + 0.5) * CELL - centre[i] for i in range(2))
            patch = heights[first[0] : last[0], first[1] : last[1]]
            np.maximum(patch, centre[2] + _top(x[:, None], y[None], matrix, half), out=patch)
        return cls(heights, (float(origin[0]), float(origin[1])), device)

    def height_at(self, points: Tensor) -> Tensor:
        """The ground's z under points (..., 2), in the world's frame, in m."""
        rows, columns = self.heights.shape
        row = ((points[..., 0] - self.origin[0]) / CELL).long().clamp(0, rows - 1)
        column = ((points[..., 1] - self.origin[1]) / CELL).long().clamp(0, columns - 1)
        return self.heights[row, column]


def _top(x: np.ndarray, y: np.ndarray, axes: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Where vertical lines leave a box that is centred on the origin, or minus infinity if they miss it."""
    # A line is inside the box where it is between all three pairs of faces.
    top, bottom = np.inf, -np.inf
    for (ax, ay, az), extent in zip(axes.T, half, strict=True):
        slope = az if abs(az) > 1e-9 else 1e-9
        middle, spread = -(ax * x + ay * y) / slope, extent / abs(slope)
        top, bottom = np.minimum(top, middle + spread), np.maximum(bottom, middle - spread)
    return np.where(top >= bottom, top, -np.inf)
