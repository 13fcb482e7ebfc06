"""A policy's files, in the layout of Unitree's runner."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from sinew.conf.files import atomic, write_yaml
from sinew.conf.robot import Robot
from sinew.conf.runs import DEPLOY, ONNX
from sinew.conf.user_code import CODE
from sinew.tasks.policies.portable import portable
from sinew.tasks.policies.runner import Controller


@dataclass
class PolicyBundle:
    model: onnx.ModelProto
    deploy: dict[str, Any]
    code: Path | None = None  # the folder with the terms that it observes and no runner knows

    @property
    def input(self) -> str:
        return self.model.graph.input[0].name

    @property
    def output(self) -> str:
        return self.model.graph.output[0].name

    def controller(self, robot: Robot) -> Controller:
        return Controller(self.deploy, robot, self.code)

    def write(self, folder: Path) -> None:
        model, deploy = portable(self.model, self.deploy)
        with atomic(folder / ONNX) as path:
            path.write_bytes(model.SerializeToString())
        write_yaml(folder / DEPLOY, deploy)
        if self.code:
            shutil.copytree(self.code, folder / CODE, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
