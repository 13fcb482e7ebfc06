import mujoco
import numpy as np
import pytest
import torch

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.conf.terms import WeightedTerm
from sinew.tasks.evaluation.courses import COURSES, Slots
from sinew.tasks.physics.ground import CELL, HeightMap
from sinew.tasks.physics.scene import ground_spec
from sinew.tasks.velocity.terrain import LEVELS, Box, Terrain, lane_centre

TERRAIN = Terrain(parse(TrainLoco, ["terrain=rough"]).terrain_terms, step_height=0.15)


@pytest.mark.parametrize("edit", [TERRAIN.add_to, COURSES["stairs"], COURSES["slope"], Slots()])
def test_the_height_map_is_what_mujoco_sees_from_above_and_beyond_its_edge(edit):
    model = ground_spec([edit]).compile()
    data, ground = mujoco.MjData(model), HeightMap.of(model)
    mujoco.mj_forward(model, data)
    cells = np.random.default_rng(0).integers(-20, np.add(ground.heights.shape, 20), size=(3000, 2))
    points, down = ground.origin + (cells + 0.5) * CELL, np.array([0.0, 0, -1])
    seen = np.array([5 - mujoco.mj_ray(model, data, np.r_[point, 5], down, None, 1, -1, None) for point in points])
    np.testing.assert_allclose(ground.height_at(torch.from_numpy(points)), seen, atol=1e-5)
    assert np.mean(seen > seen.min() + 0.01) > 0.25


def test_the_hardest_lanes_have_the_stated_steps_and_slope():
    ground, x = HeightMap.of(ground_spec([TERRAIN.add_to]).compile()), CELL * (torch.arange(480) + 0.5)
    stairs, slopes = (
        ground.height_at(torch.stack([x, 0 * x + lane_centre(kind, LEVELS - 1)], 1)).numpy() for kind in (0, 1)
    )
    assert np.unique(stairs) == pytest.approx([0, 0.15, 0.3, 0.45, 0.6])
    assert np.abs(np.diff(slopes)).max() / CELL == pytest.approx(np.tan(0.26), abs=1e-3)


def test_a_box_outside_its_lane_is_refused(monkeypatch):
    monkeypatch.setattr("sinew.tasks.velocity.lanes.stairs", lambda *_: [Box((3, 9, 0), (1, 1, 1))])
    with pytest.raises(UserError, match="terrains.mine made .* outside its lane"):
        ground_spec([Terrain({"mine": WeightedTerm("sinew.tasks.velocity.lanes:stairs")}).add_to])
