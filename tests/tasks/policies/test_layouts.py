"""Policies in the layouts that other trainers write. Expected targets follow each trainer's own rules."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import yaml
from scipy.spatial.transform import Rotation
from torch import nn

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml, write_yaml
from sinew.launchers.cli import run
from sinew.launchers.policies import find_policy
from sinew.tasks.driving import check_source, make_plant
from sinew.tasks.policies.graph import trace
from sinew.tasks.policies.runner import Runner

PARTS, LEGS = ("hip", "thigh", "calf"), ("FL", "FR", "RL", "RR")
PHYSX = [f"{leg}_{part}_joint" for part in PARTS for leg in LEGS]  # as Isaac Lab prints it for a Go2
SDK = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in PARTS]
ISAAC_LAB = """
decimation: 4
sim: {dt: 0.005, gravity: !!python/tuple [0, 0, -9.81]}
scene:
  robot:
    init_state: {joint_pos: {.*L_hip_joint: 0.1, .*R_hip_joint: -0.1, .*_thigh_joint: 0.8, .*_calf_joint: -1.5}}
    actuators:
      legs: {joint_names_expr: [.*], stiffness: {.*_calf_joint: 40, .*_(hip|thigh)_joint: 25}, damping: 0.5}
actions:
  joint_pos:
    class_type: isaaclab.envs.mdp.actions.joint_actions:JointPositionAction
    joint_names: [.*]
    scale: {.*_hip_joint: 0.125, .*_(thigh|calf)_joint: 0.25}
    use_default_offset: true
commands:
  base_velocity: {ranges: {lin_vel_x: !!python/tuple [-1, 2], lin_vel_y: [-1, 1], ang_vel_z: [-1, 1], heading: null}}
observations:
  policy:
    history_length: null
    speed: {func: "isaaclab.envs.mdp.observations:base_lin_vel", scale: 2.0}
    command: {func: "isaaclab.envs.mdp.observations:generated_commands", params: {command_name: base_velocity}}
    angles:
      func: isaaclab.envs.mdp.observations:joint_pos_rel
      params: {asset_cfg: {joint_ids: !!python/object/apply:builtins.slice [null, null, null]}}
      clip: !!python/tuple [-1, 1]
      scale: 3.0
    height_scan: null
"""
MJLAB = """
decimation: 2
sim: {mujoco: {timestep: 0.005}}
actions: {joint_pos: {scale: 0.5}}
commands: {twist: {ranges: {lin_vel_x: [-2, 3], lin_vel_y: [-1, 1], ang_vel_z: [-1, 1]}}}
observations:
  actor:
    terms:
      base_ang_vel: {func: !!python/name:mjlab.envs.mdp.observations.builtin_sensor '', params: {sensor_name: robot/imu_ang_vel}}
      command: {func: !!python/name:mjlab.envs.mdp.observations.generated_commands '', params: {command_name: twist}}
      joint_pos: {func: !!python/name:mjlab.envs.mdp.observations.joint_pos_rel ''}
"""  # noqa: E501
METADATA = {
    "joint_names": ",".join(SDK),
    "joint_stiffness": ",".join(map(str, range(20, 32))),
    "joint_damping": "1.000," * 11 + "2.000",
    "default_joint_pos": ",".join(["0.000,0.900,-1.800"] * 4),
    "action_scale": "0.5",
    "observation_names": "base_ang_vel,command,joint_pos",
}


def save(path, width, output="actions", metadata=None, **params):
    """A random network, and the files of params/ beside it."""
    network, path = nn.Sequential(nn.Linear(width, 16), nn.ELU(), nn.Linear(16, 12)), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".pt":
        torch.jit.script(network).save(path)
    else:
        model = trace(network, {"obs": width}, output)
        onnx.helper.set_model_props(model, metadata or {})
        onnx.save(model, path)
    for name, text in params.items():
        Path("theirs/params").mkdir(parents=True, exist_ok=True)
        Path(f"theirs/params/{name}.yaml").write_text(text)
    return lambda *parts: network(torch.tensor(np.concatenate(parts)).float()).detach().numpy()


def opened(name, robot):
    """Its runner, on a simulated robot whose base moves at 1, 2 and 3 m/s."""
    runner = Runner(find_policy(name, robot), robot)
    make_plant(robot, runner).data.qvel[:3] = 1, 2, 3
    return runner


def order(names, robot):
    return [robot.names.index(name) for name in names]


def complete(folder, **values):
    text = (path := Path(folder, "params/deploy.yaml")).read_text()
    for key, value in values.items():
        text = text.replace(f"{key}: ???", f"{key}: {value}")
    path.write_text(text)


@pytest.mark.parametrize("file", ["exported/policy.onnx", "exported/policy.pt"])
def test_isaac_labs_export_acts_as_its_env_yaml_says(go2, readings, file):
    network = save(f"theirs/{file}", 18, env=ISAAC_LAB, agent="clip_actions: 0.1")
    runner, joints = opened("theirs", go2), order(PHYSX, go2)
    default, scale = np.array([0.1, -0.1] * 2 + [0.8] * 4 + [-1.5] * 4), np.repeat([0.125, 0.25, 0.25], 4)
    for reading, command in readings:
        action = network([2, 4, 6], command, 3 * (reading.joint_pos[joints] - default).clip(-1, 1))
        assert runner(reading, command)[joints] == pytest.approx(default + scale * action.clip(-0.1, 0.1), abs=1e-5)
    assert (runner.period, runner.kp[joints].tolist(), runner.limits[1, 0]) == (0.02, [25] * 8 + [40] * 4, 2)
    with pytest.raises(UserError, match="base_lin_vel, which source=go2 cannot measure"):
        check_source(Connection(source="go2", interface="lo"), go2, runner)


@pytest.mark.parametrize(("params", "period"), [({}, 0.02), ({"env": MJLAB}, 0.01)])
def test_mjlabs_graph_acts_as_its_metadata_says(go2, readings, params, period):
    network = save("theirs/2026-01-01.onnx", 18, metadata=METADATA, **params)
    runner, joints, default = opened("theirs", go2), order(SDK, go2), np.array([0, 0.9, -1.8] * 4)
    for reading, command in readings:
        action = network(reading.gyro, command, reading.joint_pos[joints] - default)
        assert runner(reading, command)[joints] == pytest.approx(default + 0.5 * action, abs=1e-5)
    assert (runner.period, runner.kp[joints].tolist()) == (period, list(range(20, 32)))


def test_a_yaml_that_contradicts_the_graph_is_refused_by_its_key(go2):
    save("theirs/policy.onnx", 18, metadata=METADATA)
    deploy = read_yaml(find_policy("theirs", go2) / "params/deploy.yaml") | {"stiffness": 70}
    write_yaml(Path("theirs/deploy.yaml"), deploy)
    with pytest.raises(UserError, match="stiffness gives the policy's joint 0 70.*has 20"):
        opened("theirs", go2)
    write_yaml(Path("theirs/deploy.yaml"), deploy | {"overrides_metadata": True})
    assert set(opened("theirs", go2).kp) == {70}


def test_what_the_files_leave_out_is_asked_for_by_name_and_an_answer_is_never_overwritten(go2, readings):
    names = {"observation_names": "phase,command,height_scan"}
    network = save("theirs/walk.onnx", 7, metadata=METADATA | names)
    with pytest.raises(UserError, match="gait_phase.params.period, observations.height_scan.params.constant"):
        opened("theirs", go2)
    complete("walk-described", period=0.4)
    for name in ("theirs", "walk-described"):
        with pytest.raises(UserError, match="height_scan.params.constant"):
            opened(name, go2)
    complete("walk-described", constant=[0.3, 0.7])
    angle, runner = 2 * np.pi * 2 * 0.02 / 0.4, opened("walk-described", go2)
    runner(readings[0][0], np.array([0.5, 0, 0]))
    assert runner.action == pytest.approx(network([np.sin(angle), np.cos(angle), 0.5, 0, 0, 0.3, 0.7]), abs=1e-5)


@pytest.mark.parametrize("trainer", ["legged_gym", "playground"])
def test_a_bare_network_gets_a_draft_in_its_trainers_layout(go2, readings, trainer):
    file = {"legged_gym": "policy_1.pt", "playground": "go2_policy.onnx"}[trainer]
    network = save(file, 48, output="continuous_actions")
    with pytest.raises(UserError, match="stiffness, damping, default_joint_pos, actions.JointPositionAction.scale"):
        opened(file, go2)
    complete(folder := f"{Path(file).stem}-described", stiffness=20, damping="'0.5'", default_joint_pos=0.2, scale=0.25)
    runner, action = opened(folder, go2), np.zeros(12)
    for reading, command in readings:
        gravity = Rotation.from_quat(reading.quat, scalar_first=True).inv().apply([0, 0, -1])
        angles, speeds = reading.joint_pos - 0.2, reading.joint_vel
        if trainer == "legged_gym":
            action = network([2, 4, 6], reading.gyro / 4, gravity, command * [2, 2, 0.25], angles, speeds / 20, action)
        else:
            action = network([1, 2, 3], reading.gyro, gravity, angles, speeds, action, command)
        assert runner(reading, command) == pytest.approx(0.2 + action / 4, abs=1e-5)


def test_rl_sars_joints_go_by_name_on_a_robot_that_lists_no_motors(go2):
    save("robot/group/walk/net.pt", 3)
    Path("robot/base.yaml").write_text(yaml.dump({"robot": {"dt": 0.005, "decimation": 4, "joint_names": SDK}}))
    config = {"model_name": "net.pt", "num_observations": 3, "observations": ["commands"], "commands_scale": 1}
    config |= {"clip_obs": 9, "rl_kp": 30, "rl_kd": 1, "action_scale": 1, "num_of_dofs": 12}
    config |= {"default_dof_pos": list(range(12)), "joint_mapping": list(range(12))}
    Path("robot/group/walk/config.yaml").write_text(yaml.dump({"robot/group/walk": config}))
    runner = opened("robot/group", replace(go2, motors=[], link=None))
    assert runner.home[order(SDK, go2)].tolist() == list(range(12))


def test_a_beta_actor_gives_rsl_rls_own_mean_and_is_never_taken_for_a_gaussian(go2):
    from rsl_rl.modules import BetaDistribution

    layers = nn.Sequential(nn.Linear(18, 16), nn.ELU(), nn.Linear(16, 24))
    save("unused.onnx", 18, env=ISAAC_LAB)
    torch.save({"actor_state_dict": layers.state_dict(prefix="mlp.")}, "theirs/model_5.pt")
    with pytest.raises(UserError, match="BetaDistribution or"):
        opened("theirs", go2)
    actor = {"activation": "elu", "distribution_cfg": {"class_name": "BetaDistribution", "action_range": [-2, 3]}}
    write_yaml(Path("theirs/params/agent.yaml"), {"actor": actor})
    obs = torch.randn(1, 18)
    expected = BetaDistribution(12, (-2, 3)).deterministic_output(layers(obs).view(1, 2, 12))
    assert opened("theirs", go2).act(obs[0].numpy()) == pytest.approx(expected[0].detach().numpy(), abs=1e-5)


def test_export_writes_an_imported_policy_and_eval_asks_for_its_robot():
    save("theirs/exported/policy.onnx", 18, env=ISAAC_LAB)
    with pytest.raises(UserError, match="Add robot="):
        run("eval", ["run=theirs"])
    run("export", ["run=theirs", "robot=go2", "out=ours"])
    assert read_yaml(Path("ours/params/deploy.yaml"))["joint_ids_map"] == [SDK.index(name) for name in PHYSX]
