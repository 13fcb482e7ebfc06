"""Policies in Unitree's layout: exported/policy.onnx and params/deploy.yaml."""

import shutil
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import yaml

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.conf.runs import CHECKPOINT, find_run, run_robot
from sinew.conf.settings import build, read_yaml
from sinew.conf.tools import Export
from sinew.launchers.fit import load_checkpoint
from sinew.launchers.folder import atomic, conclude, new_folder
from sinew.lightning_modules.loco import Deployed, Loco
from sinew.tasks.loco.layout import Layout, gains
from sinew.tasks.runner import DEPLOY, ONNX


def export(settings: Export) -> None:
    run = find_run(settings.run)
    config = read_yaml(run / "config.yaml")
    # From the checkpoint where there is one: a run that was stopped has no policy/, or an older one.
    fresh = config["command"] == "train-loco" and not config.get("task") and (run / CHECKPOINT).is_file()
    if not fresh and not (run / "policy").is_dir():
        raise UserError(f"{settings.run} holds no policy. Export takes a run of train-loco or adapt.")
    checkpoint = load_checkpoint(run) if fresh else None
    folder = new_folder(settings.out, "export")
    if checkpoint:
        write_policy(checkpoint, run_robot(run), build(TrainLoco, config), folder)
    else:
        shutil.copytree(run / "policy", folder, dirs_exist_ok=True)
    conclude({"run": str(run)}, folder, "play", f"run={settings.run}")


def write_policy(checkpoint: Mapping[str, Any], robot: Robot, settings: TrainLoco, folder: Path) -> None:
    layout = Layout(robot, settings)
    module = Loco(layout, settings)
    module.load_state_dict(checkpoint["state_dict"])
    graph = Deployed(module, layout, settings.control.action_clip)
    write_graph(graph, layout.frame * layout.history, graph.outputs, folder)
    with atomic(folder / DEPLOY) as path:
        path.write_text(yaml.safe_dump(deployment(robot, settings, layout), sort_keys=False, default_flow_style=None))


def write_graph(graph: torch.nn.Module, width: int, outputs: Sequence[str], folder: Path) -> None:
    # The TorchScript exporter: it takes a fraction of a second, and writes one file that ONNX Runtime 1.22 reads.
    with atomic(folder / ONNX) as path, warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(1, width),)
        torch.onnx.export(
            graph, example, path, input_names=["obs"], output_names=outputs, opset_version=17, dynamo=False
        )


def deployment(robot: Robot, settings: TrainLoco, layout: Layout) -> dict[str, Any]:
    by_motor = [robot.motor_ids.index(motor) for motor in range(len(robot.joints))]
    kp, kd = gains(robot, settings)
    commands = settings.commands
    ranges = {"lin_vel_x": commands.vx, "lin_vel_y": commands.vy, "ang_vel_z": commands.wz, "heading": None}
    params = {"velocity_commands": {"command_name": "base_velocity"}, "gait_phase": {"period": settings.gait.period}}
    action = {
        "clip": None,
        "joint_names": [".*"],
        "scale": [settings.control.action_scale] * len(robot.joints),
        "offset": robot.column("home"),
        "joint_ids": None,
    }
    return {
        "joint_ids_map": robot.motor_ids,
        "step_dt": layout.period,
        "stiffness": [kp[joint] for joint in by_motor],
        "damping": [kd[joint] for joint in by_motor],
        "default_joint_pos": robot.column("home"),
        "commands": {"base_velocity": {"ranges": ranges}},
        "actions": {"JointPositionAction": action},
        "observations": {
            name: {
                "params": params.get(name, {}),
                "clip": None,
                "scale": [1.0] * layout.width([name]),
                "history_length": layout.history,
            }
            for name in layout.inputs
        },
    }
