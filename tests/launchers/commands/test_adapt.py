import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from sinew.conf.errors import UserError
from sinew.conf.runs import find_run
from sinew.launchers import cli
from sinew.launchers.reports import adaptation
from sinew.tasks.evaluation import parity

QUICK = ["source=mujoco", "video=false", "out=run"]


@pytest.fixture(autouse=True)
def _short_trials(monkeypatch):
    monkeypatch.setattr(parity, "HOLD", 0.5)
    monkeypatch.setattr(adaptation, "cross_slots", lambda subject: 0.0)


def summary():
    return json.loads(Path("run/summary.json").read_text())


def test_plain_adapt_wins_back_tracking_across_a_resume_and_keeps_the_frozen_weights():
    cli.run("adapt", [*QUICK, "steps=3100"])
    first = summary()
    cli.run("adapt", ["resume=run", "steps=9100"])
    metrics = summary()
    assert (first["steps"], metrics["steps"], metrics["mlflow_run_id"]) == (3100, 9100, first["mlflow_run_id"])
    assert metrics["parity/after"] > metrics["parity/before"] + 8
    assert metrics["error/after"] < metrics["error/before"]
    assert (metrics["box_exits"], metrics["worse"]) == (0, False)
    shipped = onnx.load(find_run("go2") / "policy/exported/policy.onnx").graph.initializer
    assert all(tensor in onnx.load("run/policy/exported/policy.onnx").graph.initializer for tensor in shipped)
    assert {"polar.png", "path.png", "training.png"} <= {path.name for path in Path("run/report").iterdir()}


@pytest.mark.parametrize("method", ["paper", "residual_sac"])
def test_a_run_that_ruins_the_policy_says_so(capsys, method):
    cli.run("adapt", [*QUICK, f"method={method}", "steps=300", "ppo.lr=0.1", *["sac.updates=8"] * ("sac" in method)])
    assert summary()["worse"]
    assert "worse than the one that was given" in capsys.readouterr().err
    assert torch.load("run/checkpoints/last.ckpt", weights_only=True)["steps"] == 300


def test_a_policy_that_cannot_walk_barefoot_is_refused_before_anything_is_written(make_policy):
    make_policy()[0].write(Path("random"))
    with pytest.raises(UserError, match="does not walk barefoot"):
        cli.run("adapt", [*QUICK, "policy=random"])
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("word", "cause"), [("shoe=flt", "flat"), ("workers=2", "one robot"), ("source=go2", "interface")]
)
def test_bad_settings_name_the_cause(word, cause):
    with pytest.raises(UserError, match=cause):
        cli.run("adapt", [word])


TWINS = """
import numpy as np
from sinew.conf.robot import load_robot
from sinew.tasks.safebox.isaac_robot import simulate
from sinew.tasks.robots.shoes import shoe_edit

robot = load_robot("go2")
home, rows = np.array(robot.column("home")), []
home[::3] *= 4  # left and right shoes overlap, and the MJCF lets them
with simulate(robot, [shoe_edit("flat", robot)], 0.02) as isaac:
    for driven in (isaac, isaac, isaac.twin):
        driven.reset(pose=home)
        driven.set_gains(np.full(12, 30.0), np.full(12, 0.8))
        for step in range(15):
            driven.step(home + 0.2 * np.sin(0.3 * step + np.arange(12)), 0.02)
        reading = driven.read()
        rows.append([*reading.joint_pos, *reading.quat, *driven.position, *driven.velocity, *reading.gyro / 5])
np.save("rows.npy", rows)
"""


def test_the_shod_robot_moves_in_isaac_lab_as_it_does_in_plain_mujoco():
    subprocess.run([sys.executable, "-c", TWINS], check=True)  # a process holds one environment
    first, again, plain = np.load("rows.npy")
    assert first == pytest.approx(plain, abs=0.02)
    assert again == pytest.approx(first, abs=1e-3)
