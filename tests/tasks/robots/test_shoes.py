from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

from sinew.conf.errors import UserError
from sinew.tasks.evaluation.courses import Slots
from sinew.tasks.robots.plant import Plant
from sinew.tasks.robots.shoes import shoe_edit


@pytest.mark.parametrize("name", ["flat", "curved", "single_geta", "double_geta", "skates"])
def test_a_shod_robot_is_heavier_and_stands_on_its_shoes_alone(go2, name):
    plant = Plant(go2, [shoe_edit(name, go2)])
    plant.set_gains(np.full(12, 100), np.full(12, 3))
    plant.step(np.array(go2.column("home")), 0.3)
    assert plant.model.body_mass.sum() == pytest.approx(15.2064 + 4 * 0.35, abs=1e-3)
    touching = {plant.model.body(body).name for body in plant.model.geom_bodyid[plant.data.contact.geom].ravel()}
    assert touching == {"world", *(f"{foot.body}_shoe" for foot in go2.feet)}


def test_a_sole_is_level_at_the_home_pose_and_as_thick_as_asked(go2):
    Path("mine.yaml").write_text("parts: [{size: [0.3, 0.1, 0.02], position: [0, 0, -0.05]}]")
    plant = Plant(go2, [shoe_edit("mine.yaml", go2)])
    assert plant.position[2] - Plant(go2).position[2] == pytest.approx(0.05)
    assert plant.data.geom("RL_calf_shoe_0").xmat == pytest.approx(np.eye(3).ravel(), abs=1e-9)


def test_a_mesh_of_a_box_makes_the_same_shoe_as_its_numbers(go2):
    trimesh.creation.box([200, 80, 30]).apply_translation([500, 0, 70]).export("sole.stl")
    with pytest.raises(UserError, match="200 m long"):
        shoe_edit("sole.stl", go2)
    Path("mesh.yaml").write_text("parts: [{shape: mesh, file: sole.stl, scale: 0.001}]")
    Path("box.yaml").write_text("parts: [{size: [0.2, 0.08, 0.03]}]")
    mesh, box = (Plant(go2, [shoe_edit(name, go2)]) for name in ("mesh.yaml", "box.yaml"))
    assert mesh.position == pytest.approx(box.position, abs=1e-6)
    assert pytest.approx(box.data.M, abs=1e-6) == mesh.data.M


@pytest.mark.parametrize(
    ("text", "cause"),
    [("parts: []", "one part"), ("parts: [{size: [1, 0]}]", "size"), ("parts: [{shape: mesh, file: a.stl}]", "a.stl")],
)
def test_a_bad_shoe_names_the_cause(go2, text, cause):
    Path("bad.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        shoe_edit("bad.yaml", go2)


def test_the_slots_are_holes_between_bars_that_are_level_with_the_ground(go2):
    plant = Plant(go2, [Slots()])
    plant.reset(position=(-3, 0, 0))

    def height(x):
        return 1 - mujoco.mj_ray(plant.model, plant.data, [x, 0, 1], [0, 0, -1], None, 1, -1, np.zeros(1, np.int32))

    assert [height(x) for x in (-0.01, 0.04, 0.1, 0.16, 1.5)] == pytest.approx([0, -0.2, 0, -0.2, 0])


def test_shoes_meet_one_another_and_nothing_else_of_the_robot(go2):
    plant = Plant(go2, [shoe_edit("flat", go2)])
    pose = np.array(go2.column("home"))
    pose[[go2.names.index("FL_hip_joint"), go2.names.index("FR_hip_joint")]] = -0.4, 0.4  # the front feet together
    plant.reset((0, 0, 1), pose=pose)
    touching = {plant.model.body(body).name for body in plant.model.geom_bodyid[plant.data.contact.geom].ravel()}
    assert touching == {"FL_calf_shoe", "FR_calf_shoe"}
