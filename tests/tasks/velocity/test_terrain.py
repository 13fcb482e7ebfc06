import mujoco
import numpy as np
import pytest
import torch

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.conf.terms import WeightedTerm
from sinew.tasks.evaluation.courses import COURSES, Slots, StepsDown
from sinew.tasks.physics.ground import CELL, HeightMap
from sinew.tasks.physics.scene import ground_spec
from sinew.tasks.velocity.terrain import STARTS, Box, Terrain

TERRAIN = Terrain(parse(TrainLoco, ["terrain=rough"]).terrain_terms, step_height=0.15)


@pytest.mark.parametrize("edit", [TERRAIN.add_to, COURSES["stairs"], COURSES["slope"], Slots(), StepsDown(6, 0.17)])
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
        ground.height_at(torch.stack([x, 0 * x + TERRAIN.lane_centre(kind, TERRAIN.levels - 1)], 1)).numpy()
        for kind in map(list(TERRAIN.kinds).index, ("stairs", "slopes"))
    )
    assert np.unique(stairs) == pytest.approx([0, 0.15, 0.3, 0.45, 0.6])
    assert np.abs(np.diff(slopes)).max() / CELL == pytest.approx(np.tan(0.26), abs=1e-3)


@pytest.mark.parametrize("step_height", [0.12, 0.25, 0.4])
def test_flights_climb_from_either_end_in_steps_of_the_robots_size_with_a_landing_at_each_start(step_height):
    flights = parse(TrainLoco, ["robot=go2", "terrain=rough"]).terrain_terms["flights"]
    flights.params["treads"] = [1.08 * step_height, 1.36 * step_height]  # as a robot of that size has them
    terrain = Terrain({"flights": flights}, step_height, levels=4)
    ground, x = HeightMap.of(ground_spec([terrain.add_to]).compile()), CELL * (torch.arange(480) + 0.5)
    for level in range(4):
        heights = ground.height_at(torch.stack([x, 0 * x + terrain.lane_centre(0, level)], 1)).numpy()
        risers = np.flatnonzero(np.diff(heights))
        rise, count = step_height * (level + 1) / 4, len(risers) // 2
        assert np.diff(heights)[risers] == pytest.approx([rise] * count + [-rise] * count, abs=1e-5)
        assert 1.08 * step_height - CELL <= np.median(np.diff(risers)) * CELL <= 1.36 * step_height + CELL
        assert min(abs(x[risers] - start).min() for start, _ in STARTS) > 0.55


def test_a_box_outside_its_lane_is_refused(monkeypatch):
    monkeypatch.setattr("sinew.tasks.velocity.lanes.stairs", lambda *_: [Box((3, 9, 0), (1, 1, 1))])
    with pytest.raises(UserError, match="terrains.mine made .* outside its lane"):
        ground_spec([Terrain({"mine": WeightedTerm("sinew.tasks.velocity.lanes:stairs")}).add_to])


def test_ridges_slope_along_and_across_their_lane_at_the_angle_asked_for():
    terrain = Terrain({"ridges": parse(TrainLoco, ["robot=go2", "terrain=rough"]).terrain_terms["ridges"]}, levels=1)
    heights = HeightMap.of(ground_spec([terrain.add_to]).compile()).heights.numpy()
    along, across = (slope[heights > 0.05] for slope in np.gradient(heights, CELL))
    assert np.median(np.hypot(along, across)) == pytest.approx(np.tan(0.65), abs=0.01)
    assert np.median(abs(across)) > 0.2
