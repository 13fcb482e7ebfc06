import numpy as np
import onnx
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper

from sinew.conf.robot import load_robot


@pytest.fixture(autouse=True)
def _one_process(monkeypatch):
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
