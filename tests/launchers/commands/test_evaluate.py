import json
import os
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import polars as pl
import pytest
from mlflow import MlflowClient

from sinew.conf.errors import UserError
from sinew.conf.robot import load_robot
from sinew.conf.runs import tracking_uri
from sinew.launchers.cli import run
from sinew.launchers.reports import compare
from sinew.launchers.reports.curves import draw_curves
from sinew.launchers.reports.video import film
from sinew.launchers.reports.viewer import SPACE, Keyboard
from sinew.tasks.evaluation.trial import Subject

pytestmark = pytest.mark.usefixtures("one_process")


def test_several_runs_share_one_table_and_one_mlflow_run(constant_run):
    first, second = constant_run("a|b", "x02", np.nan), constant_run("plain", "x02", np.nan)
    (first / "metrics.csv").write_text("steps,seconds,reward/mean,terrain/level\n10,1,,1\n20,2,1,2\n30,3,3,6\n")
    run("eval", [f"run={first},{second}", "protocols=obstacle", "out=out"])
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["a_b/training/terrain_level"] == 3
    assert summary["steps"] == 20
    assert MlflowClient(tracking_uri()).get_run(summary["mlflow_run_id"]).data.metrics["plain/obstacle/success"] == 0
    assert Path("out/report/table.md").read_text().split()[:6] == ["|", "figure", "|", "a_b", "|", "plain"]
    assert Path("out/report/training.png").is_file()


def test_a_shod_robot_is_scored_on_several_cores_as_on_one(constant_run):
    """In a process of its own, as a user runs it: only one without PyTorch forks."""
    keys = [f"run={constant_run('run', 'go2', 3.0)}", "shoe=flat", "payload=2", "protocols=obstacle"]
    command = [Path(sys.executable).with_name("sinew"), "eval", *keys, "out=forked"]
    subprocess.run(command, env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"}, check=True)
    run("eval", [*keys, "out=alone"])
    forked, alone = (json.loads(Path(out, "summary.json").read_text()) for out in ("forked", "alone"))
    assert forked["steps"] == alone["steps"] > 10


def test_each_reward_and_each_kind_of_ground_is_drawn_only_for_a_run_that_has_them():
    row = {"steps": 1, "reward/mean": 0.1}
    draw_curves([row], Path("flat"))
    draw_curves([row | {"reward/$a^^$": -1.0, "reward/_b": 1.0, "terrain/falls/flights": 0.5}], Path("rough"))
    assert [path.name for path in Path("flat").iterdir()] == ["training.png"]
    assert {path.name for path in Path("rough").iterdir()} == {"training.png", "rewards.png", "terrain.png"}


@pytest.mark.parametrize("rewards", [[1.0, 7.9, 8.1, 10.0], [9.0, 1.0, 8.1, 10.0]], ids=["rising", "high at first"])
def test_convergence_is_the_first_iteration_at_four_fifths_of_the_final_reward(rewards):
    curves = pl.DataFrame({"steps": [5, 10, 15, 20], "seconds": [1, 2, 3, 4], "reward/mean": rewards})
    metrics = compare.training_metrics(curves.to_dicts())
    assert (metrics["training/iterations_to_80"], metrics["training/steps_to_80"]) == (3, 15)


@pytest.mark.parametrize(
    ("command", "overrides", "message"),
    [
        ("eval", "run=go2_run protocols=stair", "Did you mean 'stairs'"),
        ("eval", "run=go2_run,x02_run", "go2 and x02"),
        ("eval", "run=go2_run/policy", "Add robot="),
        ("eval", "run=go2_run robot=x02", "drives 12 motors"),
        ("eval", "run=go2_run plant=tendon", "plant=nominal"),
        ("eval", "run=go2_run logs=x", "not a run of train-rs"),
        ("eval", "run=go2_run payload=-1", "payload"),
        ("eval", "run=go2_run delay=30", "delay"),
        ("eval", "run=go2_run rs=x02-rs", "x02"),
        ("eval", "run=x02_run rs=x02-rs plant=tendon", "Give one of them"),
        ("eval", "run=x02-rs payload=2", "is an RS model"),
        ("play", "run=go2_run source=go2 interface=lo payload=2", "payload=2.0 would describe a simulation"),
        ("play", "run=x02-rs", "holds no exported policy"),
        ("play", "run=go2_run command=[1,0]", "three numbers"),
        ("play", "run=go2_run live=true", "needs a display"),
        ("play", "run=go2_run source=go2", "interface= is required"),
        ("play", "run=go2_run interface=lo", "are for source=go2"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(constant_run, monkeypatch, command, overrides, message):
    for name in ("go2", "x02"):
        constant_run(f"{name}_run", name)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(UserError, match=message):
        run(command, [*overrides.split(), "out=out"])
    assert not Path("out").exists()


def test_a_video_shows_the_robot_in_its_shoes(constant_run):
    try:
        run("play", [f"run={constant_run('run', 'go2')}", "shoe=flat", "seconds=0.4", "out=out"])
    except UserError:
        pytest.skip("this machine has no EGL")
    header, *frames = imageio_ffmpeg.read_frames("out/play.mp4")
    assert (len(frames), header["size"]) == (10, (640, 480))
    red, green, _ = np.frombuffer(frames[-1], np.uint8).reshape(-1, 3).T.astype(int)
    assert (red > green + 50).sum() > 500


def test_without_gl_recording_says_what_to_install_and_returns(constant_run, monkeypatch, capsys):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert not film({"": Subject(constant_run("run", "go2") / "policy", load_robot("go2"))}, Path("video.mp4"))
    assert "libegl1" in capsys.readouterr().err
    assert not Path("video.mp4").exists()


def test_keys_step_the_command_within_the_policys_limits():
    keyboard = Keyboard([], np.array([[-0.5, -0.5, -1], [0.3, 0.5, 1]]))
    for key in (265, 265, 265, 265, 264, 263, 269, ord("Q")):
        keyboard.press(key)
    assert keyboard.command == pytest.approx([0.2, -0.1, 0.2])
    keyboard.press(SPACE)
    assert not keyboard.command.any()
