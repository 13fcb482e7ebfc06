"""An export for a robot with empty motor slots and held joints, run as the C++ of Unitree's runners would run it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Held
from sinew.conf.runs import DEPLOY, ONNX
from sinew.conf.settings import parse
from sinew.launchers.cli import run
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.policies.deploy import own_joints
from sinew.tasks.policies.graph import open_session
from sinew.tasks.policies.importer import import_policy
from sinew.tasks.policies.observations import motor_gains
from sinew.tasks.policies.runner import DOWN, Runner
from sinew.tasks.robots.plant import into_base
from sinew.tasks.velocity.layout import Layout


@pytest.fixture
def armed(go2):
    """Slot 6 is empty, and 3 and 14 hold an arm."""
    motors = [*go2.motors[:3], "shoulder", *go2.motors[3:5], None, *go2.motors[5:], "elbow"]
    return replace(go2, link=None, motors=motors, held={"elbow": Held(0.9, 40, 2), "shoulder": Held(-0.3, 50, 3)})


def export(folder, robot, reached=1.0):
    settings = parse(TrainLoco, ["robot=go2"])
    module = Loco(settings, Layout.of(robot, settings))
    module.reached = reached
    module.export(folder, robot)
    return module


def test_every_motor_gets_its_own_gains_and_target(go2, armed, readings):
    export("armed", armed).export("plain", go2)
    deploy, session, plain = (
        read_yaml("armed" / DEPLOY),
        open_session(onnx.load("armed" / ONNX)),
        Runner(Path("plain"), go2),
    )
    ids, action, slots = deploy["joint_ids_map"], deploy["actions"]["JointPositionAction"], armed.motor_ids
    assert deploy["stiffness"] == [35] * 3 + [50] + [35] * 2 + [0] + [35] * 7 + [40]
    ours, history, last = Runner(Path("armed"), armed), [], np.zeros(len(ids))
    for step, (reading, command) in enumerate(readings):
        q, dq = np.full((2, 15), 0.5)  # the arm sags and shakes, which the policy must not see
        q[slots], dq[slots] = reading.joint_pos, reading.joint_vel
        angle = 2 * np.pi * (step + 2) * deploy["step_dt"] / deploy["observations"]["gait_phase"]["params"]["period"]
        senses = reading.gyro, into_base(reading.quat, DOWN), command, [np.sin(angle), np.cos(angle)]
        history = (history or [[*senses, q[ids] - deploy["default_joint_pos"], dq[ids], last]] * 9)[1:]
        history.append([*senses, q[ids] - deploy["default_joint_pos"], dq[ids], last])
        terms = zip(zip(*history, strict=True), deploy["observations"].values(), strict=True)
        obs = np.concatenate([(np.array(frames) * entry["scale"]).ravel() for frames, entry in terms])
        last, targets = session.run(["actions"], {"obs": np.float32([obs])})[0][0], np.full(15, np.nan)
        targets[ids] = last * action["scale"] + action["offset"]
        assert targets[slots] == pytest.approx(expected := plain(reading, command), abs=1e-5)
        assert ours(reading, command) == pytest.approx(expected, abs=1e-5)
        assert (targets[3], targets[14]) == (-0.3, 0.9) and np.isnan(targets[6])


def test_reading_and_writing_it_again_changes_nothing(armed):
    export("first", armed)
    policy = import_policy("first", armed)
    assert len(policy.deploy["joint_ids_map"]) == 12
    policy.write(Path("second"))
    run("export", ["run=second", "out=third"])
    assert read_yaml("first" / DEPLOY) == read_yaml("second" / DEPLOY) == read_yaml("third" / DEPLOY)
    obs = np.random.default_rng(0).normal(size=423).astype(np.float32)
    assert (Runner(Path("first"), armed).act(obs) == Runner(Path("third"), armed).act(obs)).all()


def test_a_robot_without_those_slots_is_told_how_to_list_them(go2, armed):
    export("armed", armed)
    with pytest.raises(UserError, match="null for each empty slot"):
        import_policy("armed", go2)


def test_gains_that_leave_out_the_empty_slots_are_read_in_the_motors_order():
    assert motor_gains({"joint_ids_map": [5, 0, 1], "stiffness": [1, 2, 3], "damping": [0] * 6})[0] == {
        0: 1,
        1: 2,
        5: 3,
    }


def test_an_export_allows_only_the_speeds_that_training_reached(go2):
    export("half", go2, reached=0.5)
    assert Runner(Path("half"), go2).limits.T.tolist() == [[-0.65, 0.65], [-0.65, 0.65], [-1.1, 1.1]]


def test_a_sideways_range_is_not_cut_to_the_forward_one():
    commands = parse(TrainLoco, ["robot=go2", "commands.vx=[-0.2,0.3]", "commands.vy=[-0.8,0.8]"]).commands
    assert commands.ranges(1.0)[:2] == [[-0.2, 0.3], [-0.8, 0.8]]
    assert commands.ranges(0.5)[:2] == [[-0.2, 0.3], [-0.4, 0.4]]


def test_somebody_elses_policy_is_exported_holding_the_joints_that_it_was_scored_with(armed):
    export("theirs", replace(armed, held={}, motors=[name if name in armed.joints else None for name in armed.motors]))
    import_policy("theirs", armed).write(Path("ours"))
    deploy = read_yaml("ours" / DEPLOY)
    offsets = dict(zip(deploy["joint_ids_map"], deploy["actions"]["JointPositionAction"]["offset"], strict=True))
    assert (offsets[3], deploy["stiffness"][3], offsets[14], deploy["stiffness"][14]) == (-0.3, 50, 0.9, 40)
    obs = np.random.default_rng(0).normal(size=423).astype(np.float32)
    assert (Runner(Path("theirs"), armed).act(obs) == Runner(Path("ours"), armed).act(obs)).all()


def test_joints_whose_names_differ_only_by_case_keep_their_own_motors(go2):
    names = ["knee", "Knee", "knee_joint", *go2.names[3:]]
    robot = replace(go2, joints=dict(zip(names, go2.joints.values(), strict=True)), motors=[])
    assert own_joints(names, robot) == names


def test_export_refuses_a_robot_that_the_run_cannot_drive():
    with pytest.raises(UserError, match="drives 12 motors, and x02 has 10"):
        run("export", ["run=go2", "robot=x02", "out=never"])
    assert not Path("never").exists()
