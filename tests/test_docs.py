"""Runs the code of docs/python.md and docs/extending.md."""

import csv
import json
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml

from sinew.conf.errors import UserError
from sinew.conf.runs import read_rows
from sinew.launchers.cli import run
from sinew.launchers.reports import adaptation
from sinew.tasks.evaluation import field, parity
from sinew.tasks.evaluation.protocols import PROTOCOLS, Protocol, tracking
from sinew.tasks.evaluation.trial import Subject, Trial
from sinew.tasks.physics.scene import close_env
from sinew.tasks.policies.runner import Runner


def test_the_plain_trainers_script_logs_checkpoints_and_exports_a_policy_that_walks(write_page, go2):
    write_page("python.md")
    assert len(Path("train_go2.py").read_text().strip().splitlines()) < 25
    script = runpy.run_path("train_go2.py")
    with Path("logs/lightning_logs/version_0/metrics.csv").open() as file:
        assert [float(row["steps"]) for row in csv.DictReader(file)] == [6144 * (i + 1) for i in range(30)]
    assert script["trainer"].global_step == 30 * 16
    assert torch.load(script["checkpoint"].best_model_path, weights_only=True)["global_step"] >= 16
    trace = Subject(Path("policy"), go2).run(Trial([(0.5, 0, 0)], 4))
    assert not trace.fell and trace.end[0] == pytest.approx(2, abs=0.7)


def test_a_users_reward_scan_and_ground_train_on_ray_and_the_run_stands_alone(
    write_page, monkeypatch, one_process, go2
):
    (train, *overrides), *_ = write_page("extending.md")
    run(train, [*overrides, "ppo.envs=8", "steps=384", "score=false", "gpus=0", "workers=2"])
    assert all(read_rows(Path("mine"))[-1][f"reward/{name}"] < 0 for name in ("braking_power", "hips"))
    scan = yaml.safe_load(Path("mine/policy/params/deploy.yaml").read_text())["observations"]["height_scan"]
    assert (scan["func"], len(scan["scale"]), scan["history_length"]) == ("my_terms:height_scan", 18, 20)

    Path("my_terms.py").write_text("raise SystemExit('the run has its own copy')")
    monkeypatch.setitem(PROTOCOLS, "tracking", Protocol([Trial([(0.5, 0, 0)], 2.5)], tracking))
    brief = [replace(trial, seconds=0.3) for trial in field.trials(go2) if trial.seed == 0 and trial.name != "slope"]
    monkeypatch.setitem(PROTOCOLS, "field", Protocol(brief, field.metrics))
    run("train-loco", ["resume=mine", "steps=480", "workers=1"])
    run("export", ["run=mine", "out=exported"])
    run("eval", ["run=exported", "robot=go2", "out=scores"])
    assert json.loads(Path("scores/summary.json").read_text())["steps"] > 20
    close_env()
    with pytest.raises(UserError, match="observes height_scan, which source=go2 cannot measure"):
        run("play", ["run=mine", "source=go2", "interface=lo", "confirm=true", "out=played"])
    with pytest.raises(UserError, match="source=mujoco"):
        run("adapt", ["policy=mine", "out=played"])
    assert not Path("played").exists()


def test_a_users_adaptation_method_learns_and_its_export_holds_what_it_learned(write_page, monkeypatch, go2, readings):
    *_, (adapt, *overrides) = write_page("extending.md")
    monkeypatch.setattr(parity, "HOLD", 0.1)
    monkeypatch.setattr(adaptation, "cross_slots", lambda subject: 0.0)
    run(adapt, [*overrides, "source=mujoco", "steps=2000", "video=false", "out=run"])
    gain = read_rows(Path("run"))[-1]["gain/forward"]
    assert gain > 0.1  # shod, the robot falls short
    adapted, frozen = Runner(Path("run/policy"), go2), Runner(Path("run/frozen"), go2)
    for reading, _ in readings:
        assert adapted(reading, [0.5, 0, 0]) == pytest.approx(frozen(reading, [0.5 * (1 + gain), 0, 0]), abs=1e-4)
