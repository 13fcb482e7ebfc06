"""Finds the policy, the robot and the shoe that a command's keys name."""

from pathlib import Path
from typing import Any

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Choice
from sinew.conf.robot import load_robot
from sinew.conf.runs import find_run, run_robot
from sinew.conf.settings import read_yaml
from sinew.launchers.evaluate.trial import Subject
from sinew.tasks.adapt.shoes import shoe_edit
from sinew.tasks.runner import DEPLOY


def default_run(settings: Choice) -> str:
    name = load_robot(settings.robot or "go2").name
    print(f"No run= was given, so this is the shipped {name}.")
    return name


def locate(run: str) -> tuple[Path, dict[str, Any]]:
    """A run's folder and config. A bare folder in Unitree's layout has no config."""
    bare = Path(run).expanduser().resolve()
    if (bare / DEPLOY).is_file():
        return bare, {}
    folder = find_run(run)
    return folder, read_yaml(folder / "config.yaml")


def find_subject(run: str, settings: Choice) -> Subject:
    folder, config = locate(run)
    policy = folder / "policy" if config else folder
    if not (policy / DEPLOY).is_file():
        raise UserError(f"{folder} holds no exported policy. Name a finished run of train-loco or adapt.")
    if not config and not settings.robot:
        raise UserError(f"{run} does not say which robot it drives. Add robot=, for example robot=go2.")
    robot = load_robot(settings.robot) if settings.robot else run_robot(folder)
    shoe = settings.shoe or config.get("shoe")
    if shoe and not settings.shoe:
        print(f"{run} wears shoe={shoe}, which it was adapted to; shoe=none takes it off.")
    return Subject(policy, robot, settings.plant, [shoe_edit(shoe, robot)] if shoe else [])
