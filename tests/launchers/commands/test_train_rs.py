import json
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch

from sinew.conf.errors import UserError
from sinew.datamodules.logs.write import write_log
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.split import cut
from sinew.launchers.cli import run
from sinew.tasks.robots.plant import Plant
from sinew.tasks.replay.env_cfg import ReplayTask
from sinew.tasks.rs.model import load_rs
from sinew.tasks.rs.reference import Replay
from sinew.tasks.robots.tendon import TendonPlant


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_calibrate_writes_a_true_mjcf_and_eval_scores_it_on_other_logs(go2, go2_log, truth):
    write_log(Path("<b>.csv"), go2_log, go2)
    run("train-rs", ["robot=go2", "logs=<b>.csv", "method=calibrate", "out=fit"])
    metrics = summary("fit")
    assert metrics["rmse/refined"] == metrics["rmse/calibrated"] < metrics["rmse/nominal"] / 50
    assert metrics["rmse/nominal/calf/high"] > 0 and metrics["steps"] > 0 and metrics["mlflow_run_id"]
    model = mujoco.MjModel.from_xml_path("fit/calibrated.xml")
    assert [model.joint(name).frictionloss[0] for name in go2.names] == pytest.approx(truth.friction, rel=0.1)
    assert model.numeric("sinew_target_delay").data[0] == pytest.approx(truth.delay, rel=0.1)
    assert "&lt;b&gt;.csv" in Path("fit/report/index.html").read_text()

    # This robot is close to the nominal one, so the fitted model must come out worse.
    run("collect", ["robot=go2", "seconds=4", "out=other"])
    run("eval", ["run=fit", "logs=other", "out=scores"])
    assert summary("scores")["rmse/calibrated"] > 2 * summary("scores")["rmse/nominal"]
    with pytest.raises(UserError, match="logs="):
        run("eval", ["run=fit"])


def test_a_run_resumes_without_its_logs_and_ships_the_best_policy_it_has_seen(go2, go2_log):
    write_log(Path("log.csv"), go2_log, go2)
    run("train-rs", ["robot=go2", "logs=log.csv", "method=paper", "ppo.envs=8", "steps=300", "out=fit"])
    Path("log.csv").unlink()
    first = summary("fit")
    run("train-rs", ["resume=fit", "steps=700"])
    metrics = summary("fit")
    assert (first["steps"], metrics["steps"]) == (384, 768) and metrics["mlflow_run_id"] == first["mlflow_run_id"]
    assert metrics["rmse/calibrated"] == metrics["rmse/nominal"] != metrics["rmse/refined"]
    state = torch.load("fit/checkpoints/last.ckpt", weights_only=True)["state_dict"]
    curve = np.genfromtxt("fit/metrics.csv", delimiter=",", names=True)["trainrmse"]
    assert state["lowest"] <= curve.min() * 1.0001
    assert torch.equal(load_rs("fit", go2).policy.actor[-1].weight, state["best.actor.4.weight"])


def test_logs_of_a_robot_on_its_back_are_refused_before_anything_is_written(go2, go2_log, record):
    plant = Plant(go2, fixed_base=True)
    plant.model.opt.gravity *= -1
    write_log(Path("log.csv"), record(plant, go2_log.target), go2)
    with pytest.raises(UserError, match=r"tilt=\[3.14,0\]"):
        run("train-rs", ["robot=go2", "logs=log.csv", "out=fit"])
    assert not Path("fit").exists()


def test_an_interrupted_collect_keeps_what_it_recorded(x02, monkeypatch):
    step = TendonPlant.step

    def interrupted(plant, *arguments):
        if plant.data.time > 2.995:
            raise KeyboardInterrupt
        step(plant, *arguments)

    monkeypatch.setattr(TendonPlant, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("collect", ["seconds=8", "out=logs"])
    (log,) = read_logs("logs", x02)
    assert log.seconds == pytest.approx(3, abs=0.02) and list(log.kp) == x02.column("kp")


def test_the_isaac_lab_task_moves_as_the_plain_replay_does_and_pays_eq_6(x02, record):
    targets = x02.column("home") + 0.2 * np.sin(np.arange(300)[:, None] * np.linspace(0.05, 0.2, 10))
    windows = cut([record(TendonPlant(x02, fixed_base=True), targets)])
    windows, rs, tilt = replace(windows, kp=windows.kp * [[1], [0.8], [1.2]]), load_rs("x02-rs", x02), [0.3, -0.2]
    expected = torch.from_numpy(Replay(x02, tilt).error(windows, rs)).float()
    with ReplayTask(x02, rs, windows, 100.0, (0, 0), tilt).open(envs=8) as env, torch.no_grad():
        observation, _ = env.reset()
        drawn = env.player.window.clone()
        for step in range(100):
            before = env.player.multiplier.clone()
            observation, reward, _, timed_out, _ = env.step(rs.policy(observation["policy"].unflatten(1, (4, 3, 10))))
            assert timed_out.tolist() == [step == 99] * 8
            if step < 99:
                error, change = expected[drawn, 2 * step + 1], env.player.multiplier - before
                assert torch.allclose(env.player.error, error, atol=2e-3)
                paid = torch.exp(-100 * env.player.error.square().sum(1)) - 0.01 * change.square().sum(1)
                assert torch.allclose(reward, paid, atol=1e-5)
