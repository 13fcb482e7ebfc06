import numpy as np
import pytest
import torch

from sinew.conf.robot import load_robot


@pytest.fixture(scope="session")
def go2():
    return load_robot("go2")


@pytest.fixture
def readings():
    """A stream of distinct sensor readings, each with a command."""
    from sinew.tasks.robots.driven import Reading

    random = np.random.default_rng(0)
    quats = random.normal([4, 0, 0, 0], 0.3, (12, 4))
    quats /= np.linalg.norm(quats, axis=1, keepdims=True)
    return [
        (Reading(*random.normal(size=(2, 12)), quat, random.normal(size=3)), random.uniform(-0.5, 0.5, 3))
        for quat in quats
    ]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def make_policy(go2):
    """A random network over a scaled history, with the Go2's joints in another order."""
    from sinew.tasks.policies.graph import trace
    from sinew.tasks.policies.bundle import PolicyBundle
    from sinew.tasks.policies.runner import Controller

    def make(history=3, by_frame=False):
        scales = {"base_ang_vel": 0.25, "projected_gravity": 1, "velocity_commands": [2, 2, 0.25], "gait_phase": 1}
        scales |= {"joint_pos_rel": 1.5, "joint_vel_rel": 0.05, "last_action": 1}
        terms = {name: {"params": {"period": 0.5}, "scale": s, "history_length": history} for name, s in scales.items()}
        ranges = {key: [-2, 2] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")}
        deploy = {
            "joint_ids_map": [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8],
            "step_dt": 0.02,
            "stiffness": [20] * 12,
            "damping": [1] * 12,
            "default_joint_pos": [0.0] * 4 + [0.9] * 4 + [-1.8] * 4,
            "commands": {"base_velocity": {"ranges": ranges}},
            "actions": {"JointPositionAction": {"scale": [0.125] * 4 + [0.25] * 8}},
            "observations": terms | {"use_gym_history": by_frame},
        }
        width = Controller(deploy, go2).width
        layers = torch.nn.Linear(width, 128), torch.nn.ELU(), torch.nn.Linear(128, 12), torch.nn.Hardtanh(-5, 5)
        network = torch.nn.Sequential(*layers)
        return PolicyBundle(trace(network, {"obs": width}, "actions"), deploy), network

    return make
