import os
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

from sinew.conf.errors import UserError
from sinew.conf.files import CONF
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import load_robot
from sinew.conf.settings import build, flatten, parse
from sinew.conf.sweep import Sweep
from sinew.launchers.cli import COMMANDS, run

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("robto=go2", "Did you mean 'robot'"),
        ("ppo.lrr=1", "Did you mean 'ppo.lr'"),
        ("lr=1e-3", "Did you mean 'ppo.lr'"),
        ("rewards.tlit=-1", "Did you mean 'rewards.tilt'"),
        ("robot=go3", "Did you mean 'go2'"),
        ("method=eiwn", "Did you mean 'eiwm'"),
        ("steps=many", "Bad value for 'steps'"),
        ("steps=0", "at least 1"),
        ("ppo.lr=.nan", "not a finite number"),
        ("ppo.gamma=1.5", "between 0 and 1"),
        ("commands.vx=[1,-1]", "is a range"),
        ("network.taps=[0,99]", "network.taps"),
        ("network.inputs=[joint_pos_rel]", "needs velocity_commands and gait_phase"),
        ("rewards.mine={func: mine:energy}", "needs a weight"),
        ("rewards.mean={func: mine:energy, weight: 1}", "needs another name"),
        ("observations.scan={func: mine:scan}", "Nothing reads observations.scan"),
        ("observations.base_ang_vel={func: mine:gyro}", "runner measures 'base_ang_vel' its own way"),
        ("network.privileged=[fricton]", "Did you mean 'friction'"),
        ("noise.joint_pos=1", "Did you mean 'observations.joint_pos_rel'"),
        ("config=nowhere.yaml", "Cannot read nowhere.yaml"),
        ("init=x02-rs", "a run of train-rs, not of train-loco"),
        ("go2", "key=value"),
        ("gpus=64", "this machine has"),
        ("resume=nowhere", "not a run folder"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(word, message):
    with pytest.raises(UserError, match=message):
        parse(TrainLoco, [word])


@pytest.mark.parametrize("text", ["010", "no", "1e3", "a: b", "${seed}", "my run [2]"])
def test_a_folder_name_stays_text(text):
    assert parse(TrainLoco, [f"out={text}"]).out == text


def test_words_beat_the_preset_and_the_preset_beats_the_schema():
    settings = parse(TrainLoco, ["ROBOT=go2", "preset=paper", "ppo.envs=8", "steps=1e6"])
    assert (settings.ppo.envs, settings.gait.period, settings.method, settings.steps) == (8, 0.6, "ppo", 1_000_000)


@pytest.mark.parametrize("robot", ["go2", "x02"])
@pytest.mark.parametrize("preset", ["cpu", "gpu", "paper"])
def test_stored_settings_read_back_the_same(robot, preset):
    settings = parse(TrainLoco, [f"robot={robot}", f"preset={preset}"])
    assert build(TrainLoco, yaml.safe_load(yaml.safe_dump(settings.to_config()))) == settings


def test_a_robot_four_times_as_tall_takes_strides_twice_as_long_in_time():
    entries = asdict(load_robot("go2")) | {"name": "giant", "height": 4 * 0.295}
    Path("giant.yaml").write_text(yaml.safe_dump(entries, sort_keys=False))
    small, tall = parse(TrainLoco, ["robot=go2"]), parse(TrainLoco, ["robot=giant.yaml"])
    assert tall.gait.period == pytest.approx(2 * small.gait.period)
    assert tall.gait.lift == pytest.approx(4 * small.gait.lift)
    assert tall.control.kp is None


def test_your_biped_keeps_its_period_and_the_presets_horizons_in_seconds():
    entries = asdict(load_robot("x02")) | {"name": "mine", "height": 0.85, "period": 0.01, "rs": None}
    Path("mine.yaml").write_text(yaml.safe_dump(entries, sort_keys=False))
    tuned, mine = parse(TrainLoco, ["preset=cpu"]), parse(TrainLoco, ["preset=cpu", "robot=mine.yaml"])
    assert (tuned.control.period, mine.control.period, mine.control.cruise) == (0.02, None, tuned.control.cruise)
    assert mine.ppo.gamma**100 == pytest.approx(tuned.ppo.gamma**50, rel=0.01)
    assert mine.network.taps == [2 * tap for tap in tuned.network.taps]


def test_a_robot_yaml_saved_on_windows_is_the_same_robot():
    text = (CONF / "robots/go2.yaml").read_text().replace("go2.xml", str(CONF / "robots/go2.xml"))
    Path("mine.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_robot("mine.yaml") == load_robot("go2")


def test_a_sweep_splits_on_commas_but_not_inside_lists():
    settings = parse(Sweep, ["seeds=2", "method=eiwm,iwm", "network.actor=[64,64],[32]"])
    assert settings.axes == {"method": ["eiwm", "iwm"], "network.actor": ["[64,64]", "[32]"], "seed": ["0", "1"]}


def test_a_mistyped_key_is_refused_before_pytorch_loads():
    command = [sys.executable, "-X", "importtime", "-m", "sinew.launchers.cli", "train-loco", "stesp=5"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "Did you mean 'steps'" in result.stderr
    assert "torch" not in result.stderr


def test_make_passes_text_as_text():
    overrides = ["make", "-s", "-C", ROOT, "train-loco", "ROBOT=it's $(shell touch made) `touch made`"]
    result = subprocess.run(overrides, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""})
    assert "robot=it's $(shell touch made) `touch made` is neither" in result.stderr
    assert not (ROOT / "made").exists()


def test_a_config_file_goes_over_the_preset_that_it_selects_and_under_what_is_typed():
    Path("mine.yaml").write_text("robot: go2\nsteps: 1e6\nppo: {lr: 3e-4, envs: 8}\nrewards: {tilt: -4}\nout: ${HOME}")
    settings = parse(TrainLoco, ["ppo.envs=16", "config=mine.yaml", "rewards.tilt.weight=-3"])
    assert (settings.gait.period, settings.steps, settings.ppo.lr, settings.ppo.envs) == (0.44, 10**6, 3e-4, 16)
    assert (settings.rewards["tilt"].weight, settings.rewards["height"].weight, settings.out) == (-3, -40, "${HOME}")


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in ("new-robot", "serve-robot")])
def test_every_command_takes_a_config_file(name):
    key, value = {"ui": ("port", 5001)}.get(name, ("out", "there"))
    Path("mine.yaml").write_text(f"{key}: {value}")
    assert getattr(parse(resolve_name(f"sinew.conf.{COMMANDS[name].schema}"), ["config=mine.yaml"]), key) == value


def test_a_term_keeps_its_function_when_its_weight_or_a_parameter_changes():
    declared = "rewards.mine={func: mine:energy, weight: 0.5, params: {k: 1.0}}"
    terms = parse(TrainLoco, [declared, "rewards.mine=2", "rewards.track_yaw.params.std=0.3"]).reward_terms
    assert (terms["mine"].func, terms["mine"].weight, terms["mine"].params) == ("mine:energy", 2, {"k": 1.0})
    assert terms["track_yaw"].params == {"std": 0.3} and terms["track_yaw"].func.endswith(":track_yaw")


@pytest.mark.parametrize("robot", ["go2", "x02"])
def test_a_gpu_changes_the_number_of_environments_and_nothing_else(robot, monkeypatch):
    on_cpu = parse(TrainLoco, [f"robot={robot}"])
    monkeypatch.setattr("sinew.conf.training.count_gpus", lambda: 1)
    on_gpu = parse(TrainLoco, [f"robot={robot}"])
    cpu, gpu = flatten(on_cpu.to_config()), flatten(on_gpu.to_config())
    assert {key for key in cpu if cpu[key] != gpu[key]} == {"preset", "gpus", "ppo.envs"} and on_gpu.preset == "gpu"
    # A given budget is not spent in fewer updates than on a CPU.
    assert parse(TrainLoco, [f"robot={robot}", f"steps={on_cpu.budget}"]).ppo.envs == on_cpu.ppo.envs


def test_init_takes_the_runs_settings_but_not_its_budget_or_its_first_lessons():
    settings = parse(TrainLoco, ["init=go2", "rewards.tilt=-4"])
    assert (settings.robot, settings.method, settings.steps, settings.shaping.ramp) == ("go2", "eiwm", None, 0)
    assert (settings.rewards["tilt"].weight, settings.rewards["height"].weight) == (-4, -40)


def test_help_lists_nested_keys_with_their_comments(capsys):
    run("train-loco", ["--help"])
    text = capsys.readouterr().out
    assert re.search(r"gait.period=0.5 +s\n", text)
    assert all(key in text for key in ("ppo.lr=", "randomise.push_every=", "rewards.tilt", "config=", "init="))
