from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import yaml
from scipy.spatial.transform import Rotation
from torch import nn

from sinew.conf.errors import UserError
from sinew.tasks.policies.graph import trace
from sinew.tasks.policies.importer import import_policy
from sinew.tasks.policies.runner import Runner

PHYSX = [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]  # SDK motor of each policy joint; not its own inverse
MODEL_FROM_SDK = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
FRAME = ["commands", "lin_vel", "ang_vel", "gravity_vec", "dof_pos", "dof_vel", "actions"]
SAR = {
    "model_name": "policy.pt",
    "num_observations": 48,
    "observations": FRAME,
    "observations_history": [0, 3, 1],
    "clip_obs": 1.5,
    "clip_actions_lower": [-0.1] * 12,
    "clip_actions_upper": [0.2] * 12,
    "rl_kp": list(range(20, 32)),
    "rl_kd": [0.5] * 12,
    "action_scale": [0.125] * 4 + [0.25] * 8,
    "ang_vel_scale": 0.25,
    "dof_pos_scale": 1.0,
    "dof_vel_scale": 0.05,
    "commands_scale": [2.0, 2.0, 0.25],
    "default_dof_pos": np.linspace(-1, 1, 12).tolist(),
    "joint_mapping": PHYSX,
}


def mlp(inputs, activation=nn.ELU):
    return nn.Sequential(nn.Linear(inputs, 16), activation(), nn.Linear(16, 12))


def write_sar(network, **changes):
    folder = Path("go2/walk")
    folder.mkdir(parents=True)
    Path("go2/base.yaml").write_text(yaml.dump({"go2": {"dt": 0.005, "decimation": 4, "num_of_dofs": 12}}))
    (folder / "config.yaml").write_text(yaml.dump({"go2/walk": SAR | changes}))
    torch.jit.script(network).save(folder / "policy.pt")
    return str(folder)


def write_deploy(terms=("base_ang_vel", "velocity_commands", "joint_pos_rel")):
    deploy = {
        "joint_ids_map": PHYSX,
        "step_dt": 0.02,
        "stiffness": [20] * 12,
        "damping": [1] * 12,
        "default_joint_pos": [0] * 12,
        "commands": {"base_velocity": {"ranges": {key: [-1, 1] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")}}},
        "actions": {"JointPositionAction": {"scale": [0.25] * 12}},
        "observations": {term: {"params": {}} for term in terms},
    }
    Path("params").mkdir(exist_ok=True)
    Path("params/deploy.yaml").write_text(yaml.dump(deploy, sort_keys=False))


def imported(name, robot):
    import_policy(name, robot).write(Path("imported"))
    return Runner(Path("imported"), robot)


@pytest.mark.parametrize("priority", ["time", "term"])
def test_an_rl_sar_policy_gives_the_targets_that_rl_sar_would(go2, readings, priority):
    network = mlp(3 * 48)
    runner = imported(write_sar(network, observations_history_priority=priority), go2)
    frames = []
    for step, (reading, command) in enumerate(readings):
        q, dq = (values[MODEL_FROM_SDK][PHYSX] for values in (reading.joint_pos, reading.joint_vel))
        gravity = Rotation.from_quat(reading.quat, scalar_first=True).inv().apply([0, 0, -1])
        terms = [command * [2, 2, 0.25], np.zeros(3), reading.gyro / 4, gravity, q - SAR["default_dof_pos"], dq / 20]
        frames.insert(0, [*terms, runner.action])
        target = runner(reading, command)
        if step >= 3:  # until then rl_sar's history holds zeros
            chosen = [frames[age] for age in (0, 3, 1)]
            parts = chosen if priority == "time" else zip(*chosen, strict=True)
            obs = np.concatenate([np.concatenate(part) for part in parts]).clip(-1.5, 1.5)
            action = network(torch.tensor(obs).float()).detach().numpy().clip(-0.1, 0.2)
            expected = SAR["default_dof_pos"] + action * SAR["action_scale"]
            assert target[MODEL_FROM_SDK][PHYSX] == pytest.approx(expected, abs=1e-5)
    assert runner.kp[MODEL_FROM_SDK][PHYSX].tolist() == SAR["rl_kp"]
    assert runner.period == 0.02


@pytest.mark.parametrize("version", [1, 2, 3, 5])
def test_an_rsl_rl_checkpoint_acts_as_its_actor_and_normaliser(go2, version):
    from rsl_rl.modules import EmpiricalNormalization

    actor, normaliser = mlp(18, nn.Tanh), EmpiricalNormalization(18)
    normaliser.update(torch.randn(50, 18) * 0.1 + 1)
    model = {**actor.state_dict(prefix="actor."), **mlp(30).state_dict(prefix="critic."), "std": torch.ones(12)}
    newest = {**actor.state_dict(prefix="mlp."), **normaliser.state_dict(prefix="obs_normalizer.")}
    checkpoint = {
        1: {"model_state_dict": model},
        2: {"model_state_dict": model, "obs_norm_state_dict": normaliser.state_dict()},
        3: {"model_state_dict": model | normaliser.state_dict(prefix="actor_obs_normalizer.")},
        5: {"actor_state_dict": newest | {"distribution.std_param": torch.ones(12)}},
    }[version]
    torch.save(checkpoint, "model_100.pt")
    torch.save({}, "model_99.pt")
    write_deploy()
    Path("params/agent.yaml").write_text("policy:\n  activation: tanh\n  dims: !!python/tuple [16]\n")
    obs = torch.randn(1, 18)
    expected = actor(obs if version == 1 else normaliser(obs)).detach().numpy()
    assert imported(".", go2).session.run(None, {"obs": obs.numpy()})[0] == pytest.approx(expected, abs=1e-5)


def test_unitrees_policy_gives_its_published_outputs(go2, shared_data):
    runner = imported(str(shared_data / "go2_policy/exported/policy.onnx"), go2)
    obs = np.zeros((1, 45), np.float32)
    obs[0, 5:7] = -1, 0.5
    assert runner.session.run(None, {"obs": obs})[0][0, :3] == pytest.approx([-0.1999, 0.0564, 0.6224], abs=1e-4)


def test_an_unknown_term_is_refused_by_name(go2):
    with pytest.raises(UserError, match="height_scan"):
        import_policy(write_sar(mlp(48), observations=["height_scan"]), go2)
    write_deploy(["base_ang_vel", "height_scan"])
    onnx.save(trace(mlp(6), {"obs": 6}, "actions"), "policy.onnx")
    with pytest.raises(UserError, match="height_scan.*add constant"):
        import_policy("policy.onnx", go2)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory = nn.GRU(3 * 48, 12)

    def forward(self, obs):
        return self.memory(obs)[0]


def test_any_layer_that_onnx_runtime_runs_is_taken(go2):
    write_deploy()
    network, obs = mlp(18, nn.PReLU), torch.randn(1, 18)
    onnx.save(trace(network, {"obs": 18}, "actions"), "policy.onnx")
    assert imported("policy.onnx", go2).act(obs[0].numpy()) == pytest.approx(network(obs)[0].tolist(), abs=1e-5)


def test_a_recurrent_network_is_refused_by_name(go2):
    with pytest.raises(UserError, match="GRU"):
        import_policy(write_sar(Recurrent()), go2)
    write_deploy()
    torch.save({"model_state_dict": nn.LSTM(18, 4).state_dict(prefix="memory_a.rnn.")}, "model_1.pt")
    with pytest.raises(UserError, match="memory_a.rnn"):
        import_policy("model_1.pt", go2)


class Smoothed(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp(3 * 48)
        self.register_buffer("last", torch.zeros(1, 12))

    def forward(self, obs):
        self.last.copy_((self.last + self.net(obs).detach()) / 2)
        return self.last.clone()


def test_a_network_that_the_graph_does_not_reproduce_is_refused(go2):
    with pytest.raises(UserError, match="differ from the original's"):
        import_policy(write_sar(Smoothed()), go2)


@pytest.mark.parametrize("name", ["policy.onnx", "model_1.pt"])
def test_a_broken_or_undescribed_file_names_the_cause(go2, name):
    Path(name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UserError, match="deploy.yaml"):
        import_policy(name, go2)
    write_deploy()
    with pytest.raises(UserError, match=name):
        import_policy(name, go2)


def test_a_yaml_of_another_width_is_refused(go2):
    write_deploy()
    torch.save({"model_state_dict": mlp(45).state_dict(prefix="actor.")}, "model_1.pt")
    with pytest.raises(UserError, match="18 values"):
        import_policy("model_1.pt", go2)
