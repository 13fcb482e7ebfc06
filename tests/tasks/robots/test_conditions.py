"""A plant's load, delay, friction and RS model, against physics and against the replay."""

import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from sinew.tasks.robots.capsules import limb_capsules
from sinew.tasks.robots.conditions import Delay, Friction, Payload, without_creep
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.excite import excitation
from sinew.tasks.rs.model import load_rs
from sinew.tasks.rs.plant import RefinedPlant
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import Windows


def standing(robot, *edits):
    plant = Plant(robot, edits)
    plant.set_gains(np.full(12, 150.0), np.full(12, 3.0))
    plant.step(np.array(robot.column("home")), 1.0)
    return plant


def test_a_payload_sits_on_the_back_and_the_feet_bear_it(go2):
    bare, loaded = standing(go2), standing(go2, Payload(go2, 5))
    assert loaded.data.qfrc_constraint[2] - bare.data.qfrc_constraint[2] == pytest.approx(5 * 9.81, rel=0.01)
    (pack,) = np.flatnonzero(loaded.model.body_mass == 5)
    assert 0.057 < loaded.data.xipos[pack, 2] - loaded.position[2] < 0.15  # the trunk's top is at 0.057


def test_a_delayed_robot_holds_still_and_then_does_the_same_that_much_later(go2):
    def angles(*edits):
        plant, rows = Plant(go2, [lambda spec: spec.option.gravity.fill(0), *edits], fixed_base=True), []
        for _ in range(20):
            plant.step(np.add(go2.column("home"), 0.3), 0.01)
            rows.append(plant.read().joint_pos - go2.column("home"))
        return np.array(rows)

    prompt, late = angles(), angles(Delay(0.03))
    assert abs(late[:3]).max() < 1e-9 < prompt[0].min()
    np.testing.assert_allclose(late[3:], prompt[:-3], atol=2e-3)


def test_a_robot_slides_as_far_as_coulomb_says(go2):
    plant = standing(go2, Friction(0.1))
    start, plant.data.qvel[0] = plant.position[0], 1.0
    plant.step(np.array(go2.column("home")), 2.0)
    assert plant.position[0] - start == pytest.approx(1 / (2 * 0.1 * 9.81), rel=0.1)


def test_a_robot_that_is_within_its_friction_stays_on_a_slope(go2):
    def tilted(spec):
        spec.option.gravity = [-9.81 * math.sin(0.35), 0, -9.81 * math.cos(0.35)]

    plant = standing(go2, tilted, without_creep)
    start = plant.position
    plant.step(np.array(go2.column("home")), 4.0)
    assert np.linalg.norm(plant.position - start) < 0.01


def test_the_replay_with_an_rs_model_follows_the_plant_of_that_model(x02, record):
    rs = load_rs("x02-rs", x02)
    log = record(RefinedPlant(x02, rs, fixed_base=True, dt=0.001), excitation(x02, 3, 0.2, seed=0))
    windows = Windows.join([Windows.of(log, row) for row in range(100, len(log.target) - 100, 60)])
    whole, calibrated = (np.sqrt((Replay(x02).error(windows, m) ** 2).mean()) for m in (rs, replace(rs, policy=None)))
    assert whole < 0.002 and whole < calibrated / 3


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_capsules_lie_in_the_long_links_and_clear_the_floor(name, request):
    robot = request.getfixturevalue(name)
    capsules = limb_capsules(robot)
    assert len(capsules) == 1 + 2 * len(robot.feet)  # a trunk, thighs and shins
    plant = Plant(robot, capsules)
    model, data = plant.model, plant.data
    for capsule in capsules:
        geom = model.geom(f"{capsule.body}_capsule").id
        others = np.setdiff1d(np.flatnonzero(model.geom_bodyid == model.geom_bodyid[geom]), geom)
        assert min(mujoco.mj_geomDistance(model, data, geom, other, 1.0, None) for other in others) <= 0
        assert mujoco.mj_geomDistance(model, data, model.geom("floor").id, geom, 9.0, None) > 0.09 * robot.height
