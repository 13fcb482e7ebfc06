"""What the first release stored still resumes, exports and loads, and the keys of its docs still work."""

import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.files import read_yaml
from sinew.conf.runs import SHIPPED, read_rows, run_robot
from sinew.conf.settings import build, flatten, parse
from sinew.launchers.cli import COMMANDS, run
from sinew.launchers.reports import adaptation
from sinew.tasks.evaluation import parity
from sinew.tasks.policies.runner import Runner
from sinew.tasks.rs.model import RsModel, load_rs

STORED = Path(__file__).parent / "stored"


def restore(name):
    folder = Path(shutil.copytree(STORED / name, name))
    if name.startswith("adapt"):
        shutil.copytree(SHIPPED / "go2/policy", folder / "frozen")
    return folder


@pytest.mark.parametrize("name", ["train-loco-go2", "train-loco-x02"])
def test_a_stored_checkpoint_exports_the_policy_that_its_release_did(name):
    folder = restore(name)
    run("export", [f"run={folder}/checkpoints/last.ckpt", "out=again"])
    assert read_yaml(Path("again/params/deploy.yaml")) == read_yaml(folder / "policy/params/deploy.yaml")
    now, then = (Runner(policy, run_robot(folder)) for policy in (Path("again"), folder / "policy"))
    for obs in np.random.default_rng(0).normal(size=(10, 1, now.width)).astype(np.float32):
        for ours, theirs in zip(now.session.run(None, {"obs": obs}), then.session.run(None, {"obs": obs}), strict=True):
            assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "more"),
    [("train-loco-go2", 32), ("train-loco-x02", 32), ("train-rs", 192), ("adapt-shoes", 300), ("adapt-film", 32)],
)
def test_a_stored_run_goes_on_from_where_it_was(name, more, monkeypatch):
    monkeypatch.setattr(parity, "HOLD", 0.1)
    monkeypatch.setattr(adaptation, "cross_slots", lambda subject: 0.0)
    folder = restore(name)
    before, rows = torch.load(folder / "checkpoints/last.ckpt", weights_only=True), read_rows(folder)
    run(read_yaml(folder / "config.yaml")["command"], [f"resume={folder}", f"steps={before['steps'] + more}"])
    after = load_checkpoint(folder / "checkpoints/last.ckpt")
    assert (before["format"], after["format"], after["steps"]) == (1, 2, before["steps"] + more)
    assert (
        read_rows(folder)[:-1] == rows and json.loads((folder / "summary.json").read_text())["steps"] == after["steps"]
    )
    adams = [optimiser["state"] for optimiser in after["optimizer_states"]]
    assert after["global_step"] == sum(int(next(iter(state.values()))["step"]) for state in adams if state)
    for key, value in before["state_dict"].items():
        assert after["state_dict"][key] > value if key.endswith(".count") else key in after["state_dict"]
    if "Rollouts" in before:
        (state,) = (after[key] for key in ("VelocityDataModule", "ReplayDataModule") if key in after)
        assert state["counter"] == before["Rollouts"]["counter"] + more // 8


def test_a_stored_rs_model_loads_from_its_run_or_its_checkpoint_and_is_trained_in(go2):
    folder = restore("train-rs")
    stored = RsModel.load(folder / "rs.pt")
    torch.testing.assert_close(
        load_rs(f"{folder}/checkpoints/last.ckpt", go2).policy.state_dict(), stored.policy.state_dict()
    )
    run("train-loco", ["robot=go2", f"rs={folder}", "ppo.envs=4", "steps=48", "score=false", "gpus=0", "out=run"])
    assert read_yaml(Path("run/config.yaml"))["method"] == "rsr"
    assert RsModel.load(Path("run/rs/rs.pt")).friction.tolist() == stored.friction.tolist()


@pytest.mark.parametrize("folder", [*sorted(STORED.glob("*/")), *sorted(SHIPPED.iterdir())], ids=lambda path: path.name)
def test_every_key_of_the_first_release_that_has_an_effect_can_still_be_typed(folder):
    config = read_yaml(folder / "config.yaml")
    schema = resolve_name(f"sinew.conf.{COMMANDS[config['command']].schema}")
    idle = (*(f"{group}." for group in build(schema, config).unused()), "logs.")
    keys = {key: value for key, value in flatten(config).items() if value is not None}
    keys = {key: value for key, value in keys.items() if not f"{key}.".startswith(idle)}
    overrides = [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in keys.items()]
    now = flatten(parse(schema, overrides).to_config())
    for key, value in keys.items():
        assert now.get(key, now.get(f"observations.{key.removeprefix('noise.')}.noise")) == value


@pytest.mark.parametrize(
    "line",
    [
        "train-rs robot=go2 rounds=0 ppo.std=0.2 ppo.lr=1e-3 ppo.iterations=100",
        "train-rs method=paper preset=paper",
        "train-rs method=calibrate",
        "train-loco ROBOT=go2 RS=x02-rs rewards.tilt=-4 commands.vx=[-1,2] physics.engine=warp minutes=2",
        "train-loco method=rma steps=2e6 ppo.kl_final=0.035 ppo.std_final=0.5 control.cruise=0",
        "train-loco task=my_package.tasks:My-Task-v0 steps=5e6",
        "adapt policy=path/to/theirs shoe=skates method=residual_sac sac.updates=8 box.margin=0.3 preset=paper",
        "adapt source=go2 interface=lo domain=1 confirm=true tracker=/mocap stale=0.1",
        "collect robot=go2 source=go2 interface=lo seconds=60 speed=0.3 seed=1 out=logs",
        "eval run=a,b protocols=all plant=nominal shoe=none robot=go2",
        "eval run=go2-rs logs=other kp=hip:20,thigh:20,calf:40 kd=[1,1,2]",
        "play run=x02 course=stairs command=[0.3,0,0] seconds=3 live=true",
        "serve-robot interface=lo domain=1 shoe=flat hang=true tracker=/mocap seconds=5",
        "sweep command=adapt seeds=6 video=false parallel=1",
        "sweep ROBOT=go2 METHOD=eiwm,iwm,ppo SEEDS=3",
        "sweep ROBOT=go2 seed=4,7",
        "export run=go2 out=there",
        "ui port=5001",
    ],
)
def test_the_commands_of_the_first_releases_docs_are_still_accepted(line):
    name, *overrides = line.split()
    schema = resolve_name(f"sinew.conf.{COMMANDS[name].schema}")
    assert parse(schema, overrides) != schema()
