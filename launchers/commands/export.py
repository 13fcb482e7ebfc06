"""`sinew export`: a run's policy, in Unitree's layout, in a new folder."""

import shutil

import onnx

from sinew.conf.files import read_yaml
from sinew.conf.robot import load_robot
from sinew.conf.runs import DEPLOY, ONNX
from sinew.conf.tools import Export
from sinew.launchers.folder import conclude, new_folder
from sinew.launchers.policies import find_policy, locate
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.runner import Runner


def export(settings: Export) -> None:
    robot = load_robot(settings.robot) if settings.robot else None
    policy = find_policy(settings.run, robot)
    if robot and (policy / DEPLOY).is_file():
        Runner(policy, robot)  # refuses a robot that the policy cannot drive
    folder = new_folder(settings.out, "export")
    shutil.copytree(policy, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    source, config = locate(settings.run)
    if config and (policy / DEPLOY).is_file():  # a stored export gains what today's have
        PolicyBundle(onnx.load(policy / ONNX), read_yaml(policy / DEPLOY)).write(folder)
    conclude({"run": str(source)}, folder, "play", f"run={settings.run}")
