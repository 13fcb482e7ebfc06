"""A second robot's link is a codec and a block of its YAML."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import yaml

from sinew.conf.errors import UserError
from sinew.conf.robot import link_owner, load_robot
from sinew.tasks.hardware.guard import Guard
from sinew.tasks.hardware.link import LinkedRobot, Stopped
from sinew.tasks.robots.plant import Plant

CODEC = """
import numpy as np
from sinew.tasks.hardware.codec import Codec, RobotState

class Plain(Codec):
    stop_buttons = "the red button"

    def decode(self, sample):
        reading, stop = sample
        return RobotState(reading, np.zeros(10), np.array([0, 0, 9.81]), 0, np.zeros(3), stop, False)

    def encode(self, target, kp, kd):
        return target, kp, kd
"""


def test_a_biped_with_its_own_codec_is_moved_guarded_and_stopped(x02):
    Path("my_link.py").write_text(CODEC)
    link = {"name": "biped", "codec": "my_link:Plain", "damping": 7, "collapsed": 0.3}
    link |= {"max_kp": 200, "max_kd": 10, "hot": 80}
    link |= {key: [0] * 10 for key in ("folded", "stand_kp", "stand_kd")}
    Path("mine.yaml").write_text(yaml.safe_dump(asdict(x02) | {"motors": x02.names, "link": link}, sort_keys=False))
    robot = load_robot("mine.yaml")
    assert link_owner("biped", robot).link.damping == 7
    with pytest.raises(UserError, match="source=go2 drives 12 motors"):
        link_owner("go2", robot)
    plant, guard, pressed, sent = Plant(robot, fixed_base=True), Guard(robot, 0.08, hanging=True), [False], []

    def exchange(order):
        guard.observe((plant.read(), pressed[0]), plant.data.time)
        guard.accept(order, plant.data.time)
        if command := guard.command(plant.data.time):
            sent.append(command)
            plant.set_gains(*command[1:])
            plant.step(command[0], order.seconds)
        return guard.status()

    linked, pose = LinkedRobot(robot, exchange, lambda *_: None, hanging=True), np.add(robot.column("home"), 0.2)
    linked.reset(pose=pose)
    assert linked.read().joint_pos == pytest.approx(pose, abs=0.12)
    pressed[0] = True
    with pytest.raises(Stopped, match="the red button was pressed"):
        linked.step(pose, 0.02)
    assert not sent[-1][1].any() and (sent[-1][2] == 7).all()
