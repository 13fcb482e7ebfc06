import mujoco
import numpy as np
import pytest

from sinew.tasks.velocity.terrain import CELL, LEVELS, STEEPEST, Terrain, lane_centre


@pytest.fixture(scope="module")
def terrain():
    return Terrain(0.15)


def test_the_height_map_is_what_mujoco_sees_from_above(terrain):
    spec = mujoco.MjSpec()
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    terrain.add_to(spec)
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    heights = terrain.heights()
    cells = np.random.default_rng(0).integers(heights.shape, size=(3000, 2))
    down = np.array([0.0, 0, -1])
    seen = [
        5 - mujoco.mj_ray(model, data, np.r_[(cell + 0.5) * CELL - 1, 5], down, None, 1, -1, None) for cell in cells
    ]
    np.testing.assert_allclose(heights[*cells.T], seen, atol=1e-5)
    assert np.mean(np.array(seen) > 0.01) > 0.3


def test_the_rim_is_floor_so_that_lookups_past_the_edge_are_right(terrain):
    heights = terrain.heights()
    assert not heights[[0, -1]].any() and not heights[:, [0, -1]].any()


def test_the_hardest_lanes_have_the_stated_steps_and_slope(terrain):
    stairs, slopes = (terrain.heights()[:, int((lane_centre(kind, LEVELS - 1) + 1) / CELL)] for kind in (0, 1))
    assert np.unique(stairs) == pytest.approx([0, 0.15, 0.3, 0.45, 0.6])
    assert np.abs(np.diff(slopes)).max() / CELL == pytest.approx(np.tan(STEEPEST), abs=1e-3)
