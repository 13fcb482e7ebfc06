import re
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from sinew.conf.errors import UserError
from sinew.conf.new_robot import NewRobot
from sinew.conf.robot import load_robot
from sinew.launchers.cli import run
from sinew.launchers.commands import new_robot as command
from sinew.launchers.reports.video import staged
from sinew.tasks.robots.model import at_home, robot_spec
from sinew.tasks.robots.plant import Plant


@pytest.fixture
def make(monkeypatch):
    monkeypatch.setattr(command, "draw", lambda *_: False)

    def convert(text, **settings):
        Path("Model.MJCF").write_text(text)
        out = f"robot{len(list(Path().glob('*.yaml')))}.yaml"
        command.new_robot(NewRobot("Model.MJCF", out, **settings))
        return load_robot(out)

    return convert


def shipped(name, old="", new=""):
    text = Path(load_robot(name).mjcf).read_text()
    assert old in text
    return text.replace(old, new, 1)


def urdf(rows=(0.2, -0.2), foot='<sphere radius="0.02"/>', knee="revolute", extra=""):
    """A 6 kg trunk, and legs of 0.5 + 0.5 + 0.5 + 0.1 kg whose thigh and shank are 0.2 m long."""

    def link(name, mass, z=0, shape=""):
        inertia = '<inertia ixx="0.002" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>'
        inertial = f'<inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/>{inertia}</inertial>'
        collision = f"<collision><geometry>{shape}</geometry></collision>" if shape else ""
        visual = '<visual><geometry><mesh filename="package://gone/meshes/part.dae"/></geometry></visual>'
        return f'<link name="{name}">{inertial}{collision}{visual}</link>'

    def joint(kind, parent, child, xyz, axis="0 1 0"):
        limit = "" if kind != "revolute" else '<limit lower="-2.5" upper="2.5" effort="30" velocity="12"/>'
        ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/>'
        return f'<joint name="{child}-joint" type="{kind}">{ends}{limit}</joint>'

    parts = ['<link name="root"/>', link("trunk", 6, shape='<box size="0.4 0.15 0.1"/>'), extra]
    parts.append(joint("fixed", "root", "trunk", "0 0 0.3"))
    for n, (x, y) in enumerate((x, y) for x in rows for y in (0.1, -0.1)):
        parts += [link(f"hip{n}", 0.5), link(f"thigh{n}", 0.5, -0.1), link(f"shank{n}", 0.5, -0.1)]
        parts += [link(f"toe{n}", 0.1, shape=foot), joint("fixed", f"shank{n}", f"toe{n}", "0 0 -0.2")]
        parts += [joint("revolute", "trunk", f"hip{n}", f"{x} {y} 0", "1 0 0")]
        parts += [joint("revolute", f"hip{n}", f"thigh{n}", "0 0 0"), joint(knee, f"thigh{n}", f"shank{n}", "0 0 -0.2")]
    return f'<robot name="dog">{"".join(parts)}</robot>'


def stands(robot):
    plant = Plant(robot)
    plant.step(np.array(robot.column("home")), 2)
    return not plant.fallen and plant.position[2] > 0.7 * robot.height and np.abs(plant.velocity).max() < 0.05


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_shipped_model_gives_back_its_handwritten_yaml(name, make):
    known, robot = load_robot(name), make(shipped(name))
    for key in ("group", "mirror", "mirror_sign", "effort"):
        assert robot.column(key) == known.column(key)
    assert (robot.names, robot.base, robot.period) == (known.names, known.base, 0.02)
    assert robot.height == pytest.approx(known.height, abs=0.005)
    assert robot.column("home") == pytest.approx(known.column("home"), abs=0.11)
    for foot, truth in zip(robot.feet, known.feet, strict=True):
        assert (foot.body, foot.phase) == (truth.body, truth.phase)
        assert foot.point[2] - foot.radius == pytest.approx(truth.point[2] - truth.radius, abs=1e-4)


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_cleaned_model_has_the_dynamics_of_the_original(name, make):
    accelerations = []
    for robot in (load_robot(name), make(shipped(name))):
        model = robot_spec(robot).compile()
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        data, random = mujoco.MjData(model), np.random.default_rng(0)
        data.qpos[7:] = random.normal(size=model.nv - 6)
        data.qvel, data.qfrc_applied = random.normal(size=(2, model.nv))
        mujoco.mj_forward(model, data)
        accelerations.append(data.qacc)
    np.testing.assert_allclose(*accelerations, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(("rows", "phases"), [((0.2, -0.2), [0, 1, 1, 0]), ((0.3, 0, -0.3), [0, 1, 1, 0, 0, 1])])
def test_urdf_with_lost_meshes_and_fixed_feet_stands(rows, phases, make, capsys):
    robot = make(urdf(rows))
    assert [2 * foot.phase for foot in robot.feet] == phases
    assert (robot.feet[0].point, robot.feet[0].radius) == ([0, 0, -0.2], 0.02)
    assert robot.height == pytest.approx(0.73 * 0.42, abs=0.005)
    assert (robot.names[0], robot.column("effort")[0], robot.column("speed")[0]) == ("hip0_joint", 30, 12)
    model = robot_spec(robot).compile()
    assert model.body_mass.sum() == pytest.approx(6 + 3.2 * len(rows), abs=1e-4)
    # Shank and toe about their common centre, by the parallel-axis theorem.
    assert model.body("shank0").inertia.max() == pytest.approx(0.004 + 0.5 * 0.1 / 0.6 * 0.1**2, rel=1e-3)
    assert model.dof_armature[6:].min() > 0 and not model.geom_conaffinity.any()
    assert stands(robot)
    assert "could not be found" in capsys.readouterr().out


def test_mesh_foot_under_a_package_path_becomes_a_ball_that_ends_where_it_does(make):
    Path("meshes").mkdir()
    trimesh.creation.icosphere(radius=30).export("meshes/toe.stl")
    robot = make(urdf(foot='<mesh filename="package://dog/meshes/toe.stl" scale="0.001 0.001 0.001"/>'))
    assert robot.feet[0].point[2] - robot.feet[0].radius == pytest.approx(-0.23, abs=0.002)
    assert stands(robot)


def test_missing_feet_limits_and_a_bad_inertia_are_made_up_for_aloud(make, capsys):
    robot = make(urdf(foot="", knee="continuous").replace('izz="0.001"', 'izz="-0.001"', 1))
    assert stands(robot)
    said = capsys.readouterr().out
    assert all(overrides in said for overrides in ("rough guess", "effort: guessed", "range:", "inertia: no solid"))


@pytest.mark.parametrize("angles", [(0, 0, 90), (0, 0, 180), (90, 0, 0), (180, 0, 0), (0, 90, 0)])
@pytest.mark.parametrize("name", ["go2", "x02"])
def test_base_frame_is_turned_to_x_forward_and_z_up(name, angles, make):
    upright, spec = make(shipped(name)), mujoco.MjSpec.from_string(shipped(name))
    base, turn = spec.bodies[1], Rotation.from_euler("xyz", angles, degrees=True)
    for child in base.bodies:
        child.pos, child.quat = turn.apply(child.pos.copy()), turn.as_quat(scalar_first=True)
    base.ipos = turn.apply(base.ipos.copy())
    spec.compile()
    robot = make(spec.to_xml())
    assert robot.column("home") == pytest.approx(upright.column("home"), abs=0.005)
    assert [foot.phase for foot in robot.feet] == [foot.phase for foot in upright.feet]


def test_scene_gives_its_robot_and_its_standing_keyframe(make):
    Path("go2.xml").write_text(shipped("go2", '<freejoint name="root"/>'))
    keys = f'<key name="home" qpos="{"0 1.5 -2.7 " * 4}"/><key name="tall" qpos="{"0 0.7 -1.4 " * 4}"/>'
    scenery = '<geom type="plane" size="0 0 1"/><body><geom size="1" pos="3 0 0"/></body>'
    robot = make(
        f'<mujoco><include file="go2.xml"/><worldbody>{scenery}</worldbody><keyframe>{keys}</keyframe></mujoco>'
    )
    assert robot.column("home") == [0, 0.7, -1.4] * 4
    assert robot.height == pytest.approx(0.426 * np.cos(0.7) + 0.022, abs=1e-3)
    assert stands(robot)


def test_arms_are_welded_with_their_mass_or_driven(make):
    segment = (
        '<body pos="0 {} {}"><joint name="{}"/><geom type="capsule" size="0.03" fromto="0 0 0 0 0 -0.3" mass="1"/>'
    )
    sides = {"a": 0.25, "b": -0.25}
    arms = "".join(
        segment.format(y, 0.5, n) + segment.format(0, -0.3, n * 2) + "</body></body>" for n, y in sides.items()
    )
    motors = "".join(f'<motor joint="{name}"/>' for name in ("a", "aa", "b", "bb"))
    text = shipped("x02", '<site name="imu"/>', arms).replace("<actuator>", f"<actuator>{motors}")
    for choice, joints in (("weld", 10), ("drive", 14)):
        robot = make(text, arms=choice)
        assert (len(robot.joints), len(robot.feet), robot.symmetric) == (joints, 2, True)
        assert (len(robot.held), len(robot.motors)) == (14 - joints, 14)
        assert robot_spec(robot).compile().body_mass.sum() == pytest.approx(36, abs=0.001)


def test_lopsided_robot_gets_no_mirror(make):
    robot = make(shipped("go2", 'name="FL_calf" pos="0 0 -0.213"', 'name="FL_calf" pos="0 0 -0.24"'))
    assert not any(robot.column("mirror")) and stands(robot)


def edited(name, edit):
    spec = mujoco.MjSpec.from_string(shipped(name))
    edit(spec)
    spec.compile()
    return spec.to_xml()


def test_hinges_with_no_actuator_are_welded_and_never_become_motors(make, capsys):
    def add_play(spec):
        for name in load_robot("go2").names:
            spec.joint(name).parent.add_joint(name=f"{name}_play", axis=spec.joint(name).axis, range=[-0.3, 0.3])
        for key in spec.keys:
            spec.delete(key)

    assert make(edited("go2", add_play)).names == load_robot("go2").names
    assert "no actuator or hardly move: FL_hip_joint_play" in capsys.readouterr().out


def test_a_keyframe_whose_soles_tilt_is_levelled_and_keeps_its_knees(make):
    def bend_backward(spec):
        for name in load_robot("x02").names:
            spec.joint(name).range = [-1.5, 1.5]
        for key in spec.keys:
            spec.delete(key)
        spec.add_key(name="home", qpos=[0, 0, 1, 1, 0, 0, 0, *[0, 0, -0.4, 0.8, -0.3] * 2])

    _, _, hip, knee, ankle = make(edited("x02", bend_backward)).column("home")[:5]
    assert knee == pytest.approx(0.8, abs=0.1) and hip + knee + ankle == pytest.approx(0, abs=0.01)


def test_the_base_is_the_link_that_the_legs_hang_on_however_heavy_a_sensor_is(make):
    inertial = (
        '<inertial><mass value="9"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>'
    )
    mount = '<parent link="trunk"/><child link="lidar"/><origin xyz="0 0 0.1" rpy="0 0.5 0"/>'
    robot = make(urdf(extra=f'<link name="lidar">{inertial}</link><joint name="m" type="fixed">{mount}</joint>'))
    assert robot.base == "trunk" and robot.height == pytest.approx(0.73 * 0.42, abs=0.005)


def test_placeholder_limits_are_guessed_aloud(make, capsys):
    robot = make(urdf().replace('effort="30" velocity="12"', 'effort="1000" velocity="1000"'))
    assert max(robot.column("effort")) < 50 and set(robot.column("speed")) == {20}
    assert "1000 N m is not plausible" in capsys.readouterr().out


@pytest.mark.parametrize(("kp", "is_believed"), [(60, True), (1, False), (10_000, False)])
def test_a_servos_gains_are_kept_where_they_are_plausible(make, kp, is_believed):
    def use_servos(spec):
        for actuator in spec.actuators:
            actuator.set_to_position(kp=kp, kv=2.5)
            actuator.forcerange = [-25, 25]

    robot = make(edited("go2", use_servos))
    assert (
        (set(robot.column("kp")), set(robot.column("kd"))) == ({kp}, {2.5})
        if is_believed
        else robot.column("kp")[0] == 20
    )
    assert set(robot.column("effort")) <= {25, 23.5}


def test_a_sole_that_lies_sideways_is_called_probably_wrong(make, capsys):
    make(shipped("x02"))
    assert "probably wrong" not in capsys.readouterr().out

    def widen(spec):
        for side in "LR":
            spec.geom(f"{side}_foot").size[:2] = 0.05, 0.09

    make(edited("x02", widen))
    assert "wider than it is long" in capsys.readouterr().out


def test_weak_ankles_get_a_pose_that_they_can_hold(make):
    def weaken(spec):
        for side in "LR":
            spec.geom(f"{side}_foot").pos[0] = 0.06  # standing on the middle of the sole would take 9 N m
            spec.joint(f"{side}_ankle_pitch").actfrcrange = [-5, 5]
        for key in spec.keys:
            spec.delete(key)

    robot = make(edited("x02", weaken))
    model, data = at_home(robot)
    lever = data.subtree_com[1, 0] - data.joint("L_ankle_pitch").xanchor[0]
    assert robot.column("effort")[4] == 5 and 0 < 9.81 * model.body_mass.sum() / 2 * lever < 3


def test_a_weight_on_one_side_or_one_leg_costs_the_mirror(make):
    for body, shift in (("base", 0.06), ("FL_calf", 0.0)):

        def load(spec, body=body, shift=shift):
            spec.body(body).ipos[1] += shift
            spec.body(body).mass += 0.3

        assert not make(edited("go2", load)).symmetric


def test_a_robot_that_collapses_in_simulation_is_refused(make, monkeypatch):
    monkeypatch.setattr("sinew.tasks.robots.from_model.stance.Stance.holding", lambda _, angles: 0 * angles)
    with pytest.raises(UserError, match="does not stand in simulation: it sinks"):
        make(urdf().replace('effort="30"', 'effort="0.5"'))


def test_unitrees_motor_order_is_known_by_the_models_name(make):
    assert make(shipped("go2")).motors == load_robot("go2").motors
    assert make(shipped("go2", 'model="go2"', 'model="dog"')).motors == load_robot("go2").names


def test_pictures_have_the_models_meshes_where_it_put_them_and_training_has_none(make):
    trimesh.creation.box((100, 200, 400)).apply_translation((0, 0, 500)).export("mast.stl")
    mesh = '<geometry><mesh filename="mast.stl" scale="0.001 0.001 0.001"/></geometry>'
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    mast = f'<visual><origin xyz="0.1 0 0" rpy="0 0 1.5708"/>{mesh}{red}</visual>'
    text = re.sub("<visual>.*?</visual>", "", urdf()).replace('<link name="trunk">', f'<link name="trunk">{mast}')
    robot = make(text)
    plain, shown = Plant(robot), Plant(robot, staged(robot))
    (geom,) = np.flatnonzero(shown.model.geom_dataid >= 0)
    corners = shown.data.geom_xpos[geom] + shown.model.mesh_vert @ shown.data.geom_xmat[geom].reshape(3, 3).T
    corners -= shown.position
    np.testing.assert_allclose([corners.min(0), corners.max(0)], [[0, -0.05, 0.3], [0.2, 0.05, 0.7]], atol=1e-4)
    assert shown.model.geom_rgba[geom].tolist() == [1, 0, 0, 1] and plain.model.nmesh == 0
    assert (shown.model.body_mass == plain.model.body_mass).all()


LOOP = '<equality><connect body1="FL_calf" body2="base" anchor="0 0 0"/></equality><actuator>'
JOINTS = '<joint joint="FL_thigh_joint" coef="1"/><joint joint="FL_calf_joint" coef="1"/>'
TENDON = f'<tendon><fixed name="belt">{JOINTS}</fixed></tendon><actuator><motor tendon="belt"/>'
UNUSABLE = {
    "not well-formed XML": "solid mesh",
    "xacro template": '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:leg/></robot>',
    "starts with <sdf>": "<sdf/>",
    "no hinge joints": urdf(rows=()),
    "MuJoCo rejects it.*gone.xml": '<mujoco><include file="gone.xml"/></mujoco>',
    "needs two legs": urdf(rows=(0,))
    .replace('hip1-joint" type="revolute"', 'hip1-joint" type="fixed"')
    .replace('thigh1-joint" type="revolute"', 'thigh1-joint" type="fixed"'),
    "has a slide joint": urdf(knee="prismatic"),
    "is a wheel": urdf().replace('toe0-joint" type="fixed"', 'toe0-joint" type="continuous"'),
    "closed loop": shipped("go2", "<actuator>", LOOP),
    "a <mimic> ties": urdf().replace('<child link="shank0"/>', '<child link="shank0"/><mimic joint="thigh0-joint"/>'),
    "a tendon ties": shipped("go2", "<actuator>", TENDON),
    "to hold up its": urdf().replace('effort="30"', 'effort="1"'),
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_unusable_model_gets_the_reason_and_no_files(reason, make):
    with pytest.raises(UserError, match=reason):
        make(UNUSABLE[reason])
    assert [path.name for path in Path().iterdir()] == ["Model.MJCF"]


def test_command_draws_the_robot_and_never_overwrites(capsys):
    Path("dog.urdf").write_text(urdf())
    run("new-robot", ["dog.urdf"])
    written = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(UserError, match="dog.yaml exists"):
        run("new-robot", ["dog.urdf"])
    assert written == {path: path.read_bytes() for path in Path().iterdir()}
    said = capsys.readouterr()
    assert "sinew train-loco robot=dog.yaml" in said.out
    if "No video or picture" in said.err:
        pytest.skip("there is no OpenGL to render with")
    red, green, blue = np.asarray(Image.open("dog.sinew.png"), dtype=int).transpose(2, 0, 1)
    assert (red > blue + 60).any() and (green > np.maximum(red, blue) + 40).any()  # the feet of each phase
