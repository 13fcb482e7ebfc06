import re
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import yaml
from onnx import TensorProto, helper, numpy_helper

from sinew.conf import user_code
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import load_robot
from sinew.conf.settings import parse
from sinew.launchers.cli import run, set_environment
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import trace
from sinew.tasks.policies.runner import Controller
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.excite import PERIOD, excitation
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.model import RsModel

set_environment()


@pytest.fixture(scope="session")
def shared_data():
    """Third-party logs and policies, which the repository does not carry."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party Go2 logs and policy are not in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setattr("sinew.launchers.tracking.client.UNSENT", tmp_path / ".state/sinew/unsent")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in user_code._imported():
        del sys.modules[name]
    user_code._user_folders.clear()


@pytest.fixture
def write_page():
    """Writes out each code block of a page of the docs that starts with a comment naming its file."""

    def write(page):
        text = (Path(__file__).parents[1] / "docs" / page).read_text()
        for block, name in re.findall(r"(?s)```\w+\n(# (\w+\.(?:py|yaml))\n.*?)```", text):
            with Path(name).open("a") as file:
                file.write(block + "\n\n")
        return [line.split()[1:] for line in re.findall(r"(?m)^sinew .*?(?= +#|$)", text)]

    return write


@pytest.fixture(scope="session")
def velocity_task():
    """Opens the velocity task that some overrides describe, and gives its DataModule."""

    @contextmanager
    def open_task(*overrides, robot=None, device="cpu", edit=lambda cfg: None):
        from sinew.datamodules.velocity import VelocityDataModule

        data = VelocityDataModule(parse(TrainLoco, ["preset=cpu", *overrides]), robot, device, seed=0)
        edit(data.env_cfg)
        try:
            with torch.no_grad():
                yield data
        finally:
            data.teardown("fit")

    return open_task


@pytest.fixture(scope="session")
def go2():
    return load_robot("go2")


@pytest.fixture(scope="session")
def x02():
    return load_robot("x02")


@pytest.fixture(scope="session")
def record():
    """Logs a plant that is stepped row by row, which shares no code with the replay."""

    def record(plant, targets, late=0):
        kp, kd = (np.array(plant.robot.column(key), float) for key in ("kp", "kd"))
        rows = []
        for row in range(len(targets)):
            rows.append(plant.read())
            plant.step(targets[max(0, row - late)], PERIOD)
        position, velocity = (np.array([getattr(row, key) for row in rows]) for key in ("joint_pos", "joint_vel"))
        return JointLog("simulated", PERIOD, targets, position, velocity, kp, kd)

    return record


@pytest.fixture(scope="session")
def truth(go2):
    values = {"armature": [0.02, 0.015, 0.04], "damping": [0.2, 0.1, 0.4], "friction": [0.15, 0.25, 0.6]}
    return replace(RsModel.nominal(go2), delay=PERIOD, **{key: np.tile(leg, 4) for key, leg in values.items()})


@pytest.fixture(scope="session")
def go2_log(go2, truth, record):
    """12 s of a simulated Go2 with the joints of `truth`."""
    plant = Plant(go2, [truth.edit], fixed_base=True, damping=0)
    return record(plant, excitation(go2, 12, 0.2, seed=0), late=1)


@pytest.fixture
def readings():
    """A stream of distinct sensor readings, each with a command."""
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


@pytest.fixture
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture
def constant_run(tmp_path):
    """Makes a run folder whose policy gives the same outputs whatever it observes."""

    def make(name, robot_name, action=0.0, **extras):
        robot, folder = load_robot(robot_name), tmp_path / name
        outputs = {"actions": np.full(len(robot.joints), action), **extras}
        tensors = {key: numpy_helper.from_array(np.float32([value])) for key, value in outputs.items()}
        graph = helper.make_graph(
            [helper.make_node("Constant", [], [key], value=tensor) for key, tensor in tensors.items()],
            name,
            [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, 3])],
            [helper.make_tensor_value_info(key, TensorProto.FLOAT, tensor.dims) for key, tensor in tensors.items()],
        )
        deploy = {
            "joint_ids_map": robot.motor_ids,
            "step_dt": robot.period,
            "stiffness": [60] * len(robot.joints),
            "damping": [2] * len(robot.joints),
            "default_joint_pos": robot.column("home"),
            "commands": {
                "base_velocity": {"ranges": {key: [-3, 3] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")}}
            },
            "actions": {"JointPositionAction": {"offset": robot.column("home")}},
            "observations": {"velocity_commands": {"params": {}}},
        }
        for part in ("exported", "params"):
            (folder / "policy" / part).mkdir(parents=True)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
        onnx.save(model, folder / "policy/exported/policy.onnx")
        (folder / "policy/params/deploy.yaml").write_text(yaml.safe_dump(deploy))
        (folder / "config.yaml").write_text(yaml.safe_dump({"command": "train-loco", "robot": robot_name}))
        return folder

    return make


@pytest.fixture(scope="session")
def walk_log(go2, tmp_path_factory):
    """A CSV of the shipped Go2 walking on the simulated robot `hidden1`."""
    folder = tmp_path_factory.mktemp("walk") / "logs"
    run("collect", ["policy=go2", "plant=hidden1", "seconds=24", f"out={folder}"])
    return folder / "go2-simulated.csv"
