"""`train-loco` as users run it, on a few environments."""

import json
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
import yaml
from mlflow import MlflowClient

from sinew.conf.errors import UserError
from sinew.conf.robot import load_robot
from sinew.conf.runs import SHIPPED, find_run, tracking_uri
from sinew.launchers.cli import run
from sinew.tasks.evaluation.score import score
from sinew.tasks.evaluation.trial import Subject, Trial

SMALL = ["preset=cpu", "gpus=0", "ppo.envs=8", "ppo.rollout=4", "ppo.minibatches=2", "score=false"]


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def curve(folder):
    client = MlflowClient(tracking_uri())
    assert len(client.search_runs([client.get_experiment_by_name("sinew").experiment_id])) == 1
    return sorted(point.step for point in client.get_metric_history(summary(folder)["mlflow_run_id"], "reward/mean"))


def test_a_run_is_logged_guarded_resumed_and_exported():
    run("train-loco", ["robot=go2", "steps=90", "out=first", *SMALL])
    assert summary("first")["steps"] == 96  # three whole rollouts
    run_id = summary("first")["mlflow_run_id"]
    client = MlflowClient(tracking_uri())
    assert {"config.yaml", "policy", "report"} <= {item.path for item in client.list_artifacts(run_id)}
    assert client.get_run(run_id).data.params["method"] == "eiwm"  # the Go2 has no RS model
    assert find_run(run_id) == Path("first").resolve()

    before = Path("first/checkpoints/last.ckpt").read_bytes()
    with pytest.raises(UserError, match="not empty.*resume=first"):
        run("train-loco", ["robot=go2", "out=first", *SMALL])
    with pytest.raises(UserError, match="keeps its robot=go2"):
        run("train-loco", ["resume=first", "robot=x02"])
    assert Path("first/checkpoints/last.ckpt").read_bytes() == before

    Path("first").rename("moved")
    run("train-loco", ["resume=moved", "steps=160"])
    assert curve("moved") == [32, 64, 96, 128, 160]
    assert client.get_run(run_id).info.status == "FINISHED"
    checkpoint = torch.load("moved/checkpoints/last.ckpt", weights_only=True)
    assert (checkpoint["format"], checkpoint["VelocityDataModule"]["counter"]) == (2, 20)

    run("export", ["run=moved", "out=again"])
    for name in ("exported/policy.onnx", "params/deploy.yaml"):
        assert Path("again", name).read_bytes() == Path("moved/policy", name).read_bytes()


def test_sigterm_saves_and_the_run_goes_on_from_there():
    overrides = [sys.executable, "-m", "sinew.launchers.cli", "train-loco", "robot=go2", "steps=1e9", "out=run", *SMALL]
    with subprocess.Popen(overrides, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if " left " in line)
        time.sleep(0.5)
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 143
    steps = torch.load("run/checkpoints/last.ckpt", weights_only=True)["steps"]
    with Path("run/metrics.csv").open("a") as file:  # as a kill between the two writes of a save would leave it
        file.write(f"{steps + 32},1\n")
    run("train-loco", ["resume=run", f"steps={steps + 64}"])
    assert curve("run") == list(range(32, steps + 96, 32))


def test_an_mlflow_outage_costs_neither_the_run_nor_its_curve(monkeypatch, capfd):
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as broken:  # answers 501 to everything
        threading.Thread(target=broken.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{broken.server_port}")
        run("train-loco", ["robot=x02", "method=rma", "steps=160", "out=run", *SMALL])
        broken.shutdown()
    assert capfd.readouterr().err.count("Warning: MLflow failed") == 1
    assert summary("run")["steps"] == 160
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    run("train-loco", ["resume=run"])
    assert curve("run") == [32, 64, 96, 128, 160]


@pytest.mark.parametrize(("robot", "method", "widths"), [("go2", "ppo", (47, 74)), ("x02", "rsr", (60 * 40, 50))])
def test_the_paper_presets_train_at_the_papers_sizes(robot, method, widths):
    run("train-loco", [f"robot={robot}", "steps=64", "out=run", *SMALL, "preset=paper"])
    assert yaml.safe_load(Path("run/config.yaml").read_text())["method"] == method
    weights = torch.load("run/checkpoints/last.ckpt", weights_only=True)["state_dict"]
    assert tuple(len(weights[f"normalisers.{key}.mean"]) for key in ("policy", "critic")) == widths
    if robot == "go2":
        assert sum(value.numel() for key, value in weights.items() if key.startswith("actor.")) == 190_348


def test_another_robots_rs_model_is_refused_before_anything_is_written():
    with pytest.raises(UserError, match="fitted to the robot x02"):
        run("train-loco", ["robot=go2", "rs=x02-rs", "out=run"])
    assert not Path("run").exists()


def test_a_users_own_isaac_lab_task_trains():
    Path("my_task.py").write_text((Path(__file__).parents[1] / "my_task.py").read_text())
    run("train-loco", ["task=my_task:Reach-v0", "gpus=0", "ppo.envs=32", "ppo.std=0.5", "steps=15000", "out=run"])
    first = Path("run/metrics.csv").read_text().splitlines()[:2]
    start = float(dict(zip(*(line.split(",") for line in first), strict=True))["reward/mean"])
    assert start < 0 and summary("run")["reward/mean"] > 0.6 * start
    assert Path("run/policy/exported/policy.onnx").is_file()


def test_the_shipped_go2_tracks_within_its_promise():
    metrics = score(SHIPPED / "go2/policy", load_robot("go2"))
    assert metrics["error/planar"] < 0.045 and metrics["error/yaw"] < 0.045 and metrics["falls"] == 0


def test_the_shipped_x02_runs_as_far_as_the_papers_on_the_tendon_plant():
    metrics = score(SHIPPED / "x02/policy", load_robot("x02"), protocols=["running"])
    assert metrics["running/falls"] == 0 and metrics["estimate/velocity"] < 0.15
    for speed, paper in ((1.5, 0.9), (2.0, 1.6), (2.5, 1.8)):
        assert metrics[f"distance_error/{speed}"] < paper


def test_the_shipped_x02_stands_still_and_its_cruise_control_does_not_surge():
    subject = Subject(SHIPPED / "x02/policy", load_robot("x02"), "belt")
    standing, walking = subject.run_together([Trial([(speed, 0, 0)], 10, steer=True) for speed in (0, 0.6)])
    assert standing["contact"][standing.after(4)].all()
    strides = walking["velocity"][-260:, 0].reshape(10, -1).mean(1)
    assert not walking.fell and strides == pytest.approx(0.6, abs=0.05)


@pytest.mark.gpu
def test_a_gpu_learns_what_a_cpu_does_from_graphs(capsys):
    run("train-loco", ["robot=go2", "gpus=1", "out=run"])
    assert "plain speed" not in capsys.readouterr().out
    assert yaml.safe_load(Path("run/config.yaml").read_text())["method"] == "eiwm"
    assert summary("run")["error/planar"] < 0.06 and summary("run")["falls"] == 0


@pytest.mark.gpu
def test_the_x02_learns_to_walk_on_a_gpu_from_graphs(capsys):
    run("train-loco", ["gpus=1", "ppo.iterations=300", "out=run"])
    assert 9 < summary("run")["distance/0.6"] < 15 and "plain speed" not in capsys.readouterr().out


@pytest.mark.gpu
def test_an_rs_policy_is_learned_on_a_gpu_from_graphs(capsys):
    run("train-rs", ["method=paper", "gpus=1", "out=run"])
    assert summary("run")["rmse/refined"] < summary("run")["rmse/nominal"]
    assert "plain speed" not in capsys.readouterr().out
