"""Our models against figures measured on the makers' and third parties' own."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from sinew.conf.robot import load_robot
from sinew.conf.runs import run_robot
from sinew.tasks.robots.model import robot_spec, save_robot
from sinew.tasks.robots.plant import Plant


def posed(name, leg, height=0.0):
    model = mujoco.MjModel.from_xml_path(load_robot(name).mjcf)
    data = mujoco.MjData(model)
    data.qpos = [0, 0, height, 1, 0, 0, 0, *np.resize(leg, model.nq - 7)]
    mujoco.mj_forward(model, data)
    return model, data


def diagonal_inertia(model, data):
    matrix = np.zeros((model.nv, model.nv))
    for column, unit in zip(matrix, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    return (matrix.diagonal() - model.dof_armature)[6:]


@pytest.mark.parametrize(
    ("leg", "centre", "front_left", "rear_right"),
    [
        ([0, 0.9, -1.8], [-0.00217, 0, -0.02141], [0.1934, 0.142, -0.26481], [-0.1934, -0.142, -0.26481]),
        (
            [-0.1, 0.9, -1.8, 0.1, 0.9, -1.8],
            [-0.00217, 0, -0.02416],
            [0.1934, 0.11509, -0.27302],
            [-0.1934, -0.11509, -0.27302],
        ),
        ([0.2, 0.5, -1.2], [0.00347, 0.00529, -0.02856], [0.2285, 0.2096, -0.32389], [-0.1583, -0.07059, -0.36184]),
    ],
)
def test_go2_has_the_published_shape(leg, centre, front_left, rear_right):
    _, data = posed("go2", leg)
    measured = [data.subtree_com[1], data.site("FL_foot").xpos, data.site("RR_foot").xpos]
    assert_allclose(measured, [centre, front_left, rear_right], atol=1e-4)


def test_go2_has_the_published_dynamics():
    model, data = posed("go2", [0, 0.9, -1.8])
    assert model.body_mass.sum() == pytest.approx(15.2064, abs=1e-4)
    assert_allclose(diagonal_inertia(model, data)[:3], [0.02357, 0.02039, 0.00633], atol=1e-4)
    assert_allclose(data.qfrc_bias[6:9], [1.0648, 0.4392, -0.2716], atol=1e-3)


def test_x02_has_the_published_shape():
    _, data = posed("x02", [0.2, 0.1, 0.6, -1.0, 0.3], 0.85)
    feet = [data.site("l_foot").xpos, data.site("r_foot").xpos]
    assert_allclose(feet, [[0.01492, 0.18633, 0.04613], [0.01453, -0.18828, 0.04633]], atol=1e-4)


def test_x02_has_the_published_dynamics():
    model, data = posed("x02", [0, 0, 0.4, -0.8, 0.4], 0.85)
    assert model.body_mass.sum() == pytest.approx(31.9995, abs=1e-4)
    assert_allclose(data.subtree_com[1], [0.00689, 0.00006, 0.92860], atol=1e-4)
    assert_allclose(diagonal_inertia(model, data)[:5], [0.09918, 0.93799, 0.63004, 0.13506, 0.00643], atol=1e-4)
    assert_allclose(data.qfrc_bias[6:11], [0, -0.0294, 2.2878, -1.1967, 0.2150], atol=1e-3)


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_the_feet_touch_the_ground_at_the_stated_height(name):
    robot = load_robot(name)
    assert Plant(robot).position[2] == pytest.approx(robot.height + 0.002, abs=1e-4)


def test_go2_motors_are_in_the_order_of_its_sdk():
    assert load_robot("go2").motor_ids == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]


def test_a_run_keeps_a_robot_whose_files_are_then_deleted(tmp_path):
    robot = load_robot("go2")
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes/nose.obj").write_text(
        "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )
    text = mujoco.MjSpec.from_file(robot.mjcf).to_xml().replace("<compiler", '<compiler meshdir="meshes"')
    text = text.replace("<worldbody>", '<asset><mesh file="nose.obj"/></asset><worldbody>')
    (tmp_path / "mine.xml").write_text(
        text.replace('<site name="imu"', '<geom type="mesh" mesh="nose"/><site name="imu"')
    )
    robot.mjcf = str(tmp_path / "mine.xml")
    save_robot(robot, tmp_path / "run/robot")
    (tmp_path / "meshes/nose.obj").unlink()
    (tmp_path / "mine.xml").unlink()
    assert robot_spec(run_robot(tmp_path / "run")).compile().nmeshvert == 4
