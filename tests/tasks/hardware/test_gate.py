"""Nothing reaches a real robot unchecked. No test here opens the link: each is refused before that."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml, write_yaml
from sinew.conf.runs import DEPLOY, SHIPPED
from sinew.launchers.cli import run
from sinew.tasks.driving import make_plant
from sinew.tasks.hardware.gate import linked_robot, rehearse
from sinew.tasks.policies.runner import Runner


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("stiffness", [350] * 12, "stiffness of FL_hip is 350"),
        ("damping", [-1] * 12, "damping of FL_hip is -1"),
        ("default_joint_pos", [0] * 12, "home angle of FL_calf"),
        ("step_dt", 0.2, "control period"),
        ("stiffness", [3] * 12, "falls at|does not walk"),
    ],
)
def test_play_refuses_a_policy_that_would_hurt_the_robot(key, value, cause, monkeypatch):
    monkeypatch.setattr("sinew.tasks.hardware.session.connect", lambda *_: pytest.fail("the link was opened"))
    shutil.copytree(SHIPPED / "go2/policy", "policy")
    write_yaml("policy" / DEPLOY, read_yaml("policy" / DEPLOY) | {key: value})
    with pytest.raises(UserError, match=cause):
        run("play", ["run=policy", "robot=go2", "source=go2", "interface=lo", "domain=99", "confirm=true"])


def test_a_policy_that_only_stands_is_refused_and_one_that_walks_is_not(go2):
    runner = Runner(SHIPPED / "go2/policy", go2)
    rehearse(go2, make_plant(go2, runner), runner, runner.act, [1, 0, 0])
    with pytest.raises(UserError, match="does not walk"):
        rehearse(go2, make_plant(go2, runner), runner, lambda _: np.zeros(12))


def test_the_link_knows_its_robot_by_its_joints_and_not_by_its_name(go2):
    assert linked_robot("go2", replace(go2, name="rex", link=None)).link == go2.link
    Path("other.xml").write_text(Path(go2.mjcf).read_text().replace("-0.213", "-0.25"))
    with pytest.raises(UserError, match="not the robot that source=go2 drives"):
        linked_robot("go2", replace(go2, mjcf="other.xml"))
    strong = {name: replace(joint, effort=90) for name, joint in go2.joints.items()}
    with pytest.raises(UserError, match="effort of FR_hip_joint is 90"):
        linked_robot("go2", replace(go2, joints=strong))
    assert linked_robot("go2", replace(go2, link=replace(go2.link, max_kp=999))).link.max_kp == 100
