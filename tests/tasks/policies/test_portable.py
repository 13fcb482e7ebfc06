"""An export runs alike in a runner that zeroes the gait clock at a stand and in one that does not."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from sinew.conf.robot import load_robot
from sinew.conf.runs import ONNX, SHIPPED
from sinew.tasks.policies.graph import open_session
from sinew.tasks.policies.importer import import_policy
from sinew.tasks.policies.portable import rename
from sinew.tasks.policies.runner import Runner


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_the_graph_zeroes_the_clock_of_each_standing_frame_and_has_unitrees_names(name):
    robot, random = load_robot(name), np.random.default_rng(0)
    policy = import_policy(name, robot)
    network = open_session(policy.model)
    rename(policy.model.graph.node, {"obs": "input", "actions": "output"})
    policy.model.graph.input[0].name, policy.model.graph.output[0].name = "input", "output"
    policy.write(Path("out"))
    for folder in (Path("out"), SHIPPED / name / "policy"):
        runner = Runner(folder, robot)
        assert (runner.input, runner.names[0]) == ("obs", "actions")
        slots = dict(zip((term.name for term in runner.terms), runner.slots(), strict=True))
        running = random.normal(0, 0.5, runner.width).astype(np.float32)
        standing = random.random(len(slots["gait_phase"])) < 0.5
        running[slots["velocity_commands"]] = np.where(standing[:, None], [0.05, 0.05, 0.05], [0.1, 0, 0])
        zeroed = running.copy()
        zeroed[slots["gait_phase"][standing]] = 0
        np.testing.assert_allclose(runner.act(running), network.run(None, {"obs": zeroed[None]})[0][0], atol=1e-5)
    import_policy("out", robot).write(Path("again"))
    assert onnx.load("again" / ONNX) == onnx.load("out" / ONNX)
