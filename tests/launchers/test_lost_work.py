"""No signal, copy, move or broken store loses work, or leaves a false record."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

from sinew.conf.errors import UserError
from sinew.conf.runs import find_run, tracking_uri
from sinew.datamodules.logs.write import write_log
from sinew.launchers import cli
from sinew.launchers.tracking import client
from sinew.launchers.tracking.client import MlflowRun

SINEW = [sys.executable, "-m", "sinew.launchers.cli"]
TINY = ["robot=go2", "ppo.envs=8", "gpus=0", "score=false"]


def tracked(name):
    """Finishes a run in this folder, and gives its MLflow id."""
    Path(name).mkdir(exist_ok=True)
    Path(name, "config.yaml").write_text("command: train-loco")
    return MlflowRun(Path(name).resolve(), {}).finish({"steps": 1})["mlflow_run_id"]


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def status(folder):
    return MlflowClient(tracking_uri()).get_run(Path(folder, "mlflow_run_id").read_text().strip()).info.status


def test_records_follow_a_copy_a_new_name_a_deletion_and_a_move(tmp_path, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    first = tracked("a")
    shutil.copytree("a", "copy")
    assert tracked("copy") != first
    Path("a").rename("renamed")
    second = tracked("a")
    assert (find_run(first).name, find_run(second).name) == ("renamed", "a")

    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("project").rename("moved"))
    third, store = tracked("b"), MlflowClient(tracking_uri())
    assert all(store.list_artifacts(run) for run in (first, third)) and not (tmp_path / "project").exists()
    store.delete_experiment(store.get_run(third).info.experiment_id)
    assert tracked("b") != third and status("b") == "FINISHED"


def test_a_server_that_never_answers_holds_up_neither_the_summary_nor_the_command(monkeypatch):
    monkeypatch.setattr(client, "SERVER_PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        run = MlflowRun(Path.cwd(), {})
        run.finish({"steps": 3})
        assert run.process.poll() is None and list(client.UNSENT.glob("*.json"))
        run.process.kill()
    assert json.loads(Path("summary.json").read_text()) == {"steps": 3, "mlflow_run_id": None}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_eval_is_marked_as_killed_and_leaves_no_process(number):
    command = psutil.Popen([*SINEW, "eval", "run=go2", "protocols=all", "out=scores"], stderr=subprocess.PIPE)
    wait_for(Path("scores/mlflow_run_id").exists)
    children = command.children(recursive=True)
    command.send_signal(number)
    assert b"Traceback" not in command.communicate(timeout=60)[1]
    wait_for(lambda: status("scores") == "KILLED")
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))


def test_train_rs_goes_on_after_a_stop_before_ppo(go2, go2_log):
    write_log(Path("log.csv"), go2_log, go2)
    command = subprocess.Popen([*SINEW, "train-rs", "robot=go2", "logs=log.csv", "ppo.envs=8", "steps=192", "out=fit"])
    wait_for(Path("fit/rs/parameters.json").exists)
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 130 and not Path("fit/checkpoints/last.ckpt").exists()
    cli.run("train-rs", ["resume=fit"])
    assert Path("fit/rs.pt").is_file() and status("fit") == "FINISHED"


def test_a_stopped_sweep_saves_its_run_and_resume_finishes_nests_and_tabulates_it():
    command = subprocess.Popen([*SINEW, "sweep", *TINY, "seeds=1", "steps=9600", "out=sweep"], stderr=subprocess.PIPE)
    wait_for(Path("sweep/run0/checkpoints/last.ckpt").exists)
    command.send_signal(signal.SIGTERM)
    assert b"Traceback" not in command.communicate(timeout=120)[1] and command.returncode == 143
    assert status("sweep/run0") == "KILLED" and not Path("sweep/run0/summary.json").exists()
    cli.run("sweep", ["resume=sweep"])
    assert json.loads(Path("sweep/summary.json").read_text())["mean/steps"] == 9600
    child = MlflowClient(tracking_uri()).get_run(Path("sweep/run0/mlflow_run_id").read_text().strip())
    assert child.data.tags["mlflow.parentRunId"] == Path("sweep/mlflow_run_id").read_text().strip()
    assert "all,steps,9600.0" in Path("sweep/table.csv").read_text()


def test_a_full_disk_and_a_taken_port_are_one_line_each():
    small_files = ["prlimit", "--fsize=1000"]
    full = subprocess.run([*small_files, *SINEW, "export", "run=go2", "out=copy"], capture_output=True, text=True)
    assert (full.returncode, len(full.stderr.splitlines())) == (2, 1), full.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="Cannot listen"):
        cli.run("ui", [f"port={taken.getsockname()[1]}"])
