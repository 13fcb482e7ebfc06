import json
import shutil
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import write_log
from sinew.datamodules.velocity import VelocityDataModule
from sinew.launchers.cli import run
from sinew.launchers.tracking.logger import read_rows
from sinew.tasks.driving import make_plant
from sinew.tasks.robots.hidden import Secrets
from sinew.tasks.robots.model import at_home
from sinew.tasks.robots.plant import Plant
from sinew.tasks.robots.tendon import TendonPlant
from sinew.tasks.rs.model import load_rs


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


def test_a_fit_that_is_no_true_model_is_no_result(go2, go2_log):
    write_log(Path("log.csv"), replace(go2_log, target=np.roll(go2_log.target, -round(0.07 / go2_log.dt), 0)), go2)
    with pytest.raises(UserError, match="not a true model"):
        run("train-rs", ["robot=go2", "logs=log.csv", "method=calibrate", "out=fit"])
    assert Path("fit/report/index.html").is_file() and not Path("fit/rs.pt").exists()
    with pytest.raises(UserError, match="gave no true model"):
        load_rs("fit", go2)


def test_a_kd_that_the_logs_contradict_is_refused(go2, go2_log):
    write_log(Path("log.csv"), go2_log, go2)
    with pytest.raises(UserError, match="do not bear out kd="):
        run("train-rs", ["robot=go2", "logs=log.csv", "kd=3", "out=fit"])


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


def test_a_walk_and_a_hang_give_one_model_that_training_and_the_plant_carry(go2, walk_log):
    run("collect", ["robot=go2", "plant=hidden1", "seconds=8", "speed=0.2", "out=logs"])
    shutil.copy(walk_log, "logs/walk.csv")
    run("train-rs", ["robot=go2", "logs=logs", "method=calibrate", "out=fit"])
    metrics, secrets = summary("fit"), Secrets.of(go2, 1)
    assert metrics["fit/mass"] == pytest.approx(secrets.mass, abs=0.4)
    assert metrics["fit/delay"] == pytest.approx(secrets.delay, abs=0.004)
    for kind in ("", "hanging/"):
        assert metrics[f"{kind}rmse/refined"] < 0.4 * metrics[f"{kind}rmse/nominal"]
    assert "calf torque" in Path("fit/report/index.html").read_text()
    loaded = at_home(go2)[0].body_mass.sum() + metrics["fit/mass"]
    assert mujoco.MjModel.from_xml_path("fit/calibrated.xml").body_mass.sum() == pytest.approx(loaded, abs=1e-3)
    assert make_plant(go2, rs=load_rs("fit", go2)).model.body_mass.sum() == pytest.approx(loaded)

    settings = parse(TrainLoco, ["robot=go2", "rs=fit", "ppo.envs=8", "gpus=0", "randomise.com=0.01"])
    assert settings.stride.delay == pytest.approx(secrets.delay, abs=0.004) and settings.randomise.com == 0.01
    masses = VelocityDataModule(settings).env.scene["robot"].data.body_mass.torch.sum(1)
    assert masses.tolist() == pytest.approx([loaded] * 8, abs=0.5)


def test_hanging_gets_ppo_only_when_it_is_asked_for(go2, go2_log):
    write_log(Path("log.csv"), go2_log, go2)
    run("train-rs", ["robot=go2", "logs=log.csv", "rounds=1", "gpus=0", "out=fit"])
    assert not read_rows(Path("fit")) and load_rs("fit/checkpoints/last.ckpt", go2).policy
    run("train-rs", ["resume=fit", "steps=1"])
    assert summary("fit")["steps"] == 256 * 24 and len(read_rows(Path("fit"))) == 1


def test_a_walk_that_calibration_explains_gets_no_policy_and_no_ppo(go2, walk_log):
    run("train-rs", ["robot=go2", f"logs={walk_log}", "rounds=2", "gpus=0", "out=fit"])
    assert load_rs("fit", go2).policy is None and not read_rows(Path("fit"))
    page = Path("fit/report/index.html").read_text()
    assert 'src="data:image/png' in page and "Armature is" in page
