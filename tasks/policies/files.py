"""Finds the files of a policy, in the layouts that trainers write."""

import re
from dataclasses import dataclass
from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.runs import CONFIG, DEPLOY, ONNX
from sinew.tasks.policies import rl_sar

FORMATS = "a Sinew run, or an ONNX graph, a TorchScript or an rsl_rl checkpoint, or the folder that holds one"


@dataclass
class Files:
    network: Path
    root: Path  # the folder that its descriptions are in, or in whose params/

    @property
    def deploy(self) -> Path | None:
        return next(filter(Path.is_file, (self.root / DEPLOY, self.root / DEPLOY.name)), None)

    @property
    def env(self) -> Path:
        return self.root / DEPLOY.with_name("env.yaml")

    @property
    def agent(self) -> Path:
        return self.root / DEPLOY.with_name("agent.yaml")


def find_files(path: Path) -> Files:
    folder = path if path.is_dir() else path.parent
    network = path if path.is_file() and path.suffix not in (".yaml", ".yml") else None
    if folder.name in (ONNX.parent.name, DEPLOY.parent.name):
        folder = folder.parent
    if network:
        return Files(network, folder)
    # As in Unitree's runner, a folder of versions stands for its last.
    inside = sorted((one for one in folder.iterdir() if one.is_dir()), reverse=True)
    for root in sorted([folder, *inside], key=lambda root: root != folder / "policy"):
        if file := _network_in(root):
            return Files(file, root)
    raise UserError(f"{path} holds no policy. Name {FORMATS}.")


def _network_in(root: Path) -> Path | None:
    if config := rl_sar.read_config(root / CONFIG):
        return root / config["model_name"]
    checkpoints = sorted(root.glob("model_*.pt"), key=lambda file: int(re.sub(r"\D", "", file.stem) or 0))
    others = sorted({*root.glob("*.onnx"), *root.glob("*.pt")} - set(checkpoints), key=lambda file: file.suffix)
    usual = [root / ONNX, root / ONNX.name, root / ONNX.with_suffix(".pt")]
    if file := next(filter(Path.is_file, usual), None):
        return file
    if len({file.stem for file in others}) > 1 and not checkpoints:
        raise UserError(f"{root} holds several networks: {', '.join(file.name for file in others)}. Name one.")
    return next(iter([*(file for file in others if file.suffix == ".onnx"), *checkpoints[::-1], *others]), None)
