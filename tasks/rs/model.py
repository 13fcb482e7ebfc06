"""An RS model: what the logs taught about one robot, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import mujoco
import numpy as np
import torch

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.errors import UserError
from sinew.conf.files import save_tensors
from sinew.conf.robot import Robot
from sinew.conf.runs import SUMMARY, find_run, run_robot, unfinished_checkpoint
from sinew.tasks.robots.identity import difference
from sinew.tasks.robots.model import robot_spec
from sinew.tasks.rs.load import SIZE, add_load
from sinew.tasks.rs.policy import POLICIES, RsPolicy
from sinew.tasks.rs.windows import STEP

FILE = "rs.pt"
START = Path("rs/start.pt")  # in a run of train-rs: the model that PPO starts from
REFUSED = Path("rs/refused.txt")  # why the run has no model
ARRAYS = ("armature", "damping", "friction", "payload")
VERSION = 2  # 1 had no load


@dataclass
class RsModel:
    """Joint arrays are in the order of `joints`, and replace the MJCF's values."""

    robot: str
    joints: list[str]
    armature: np.ndarray  # kg m^2
    damping: np.ndarray  # N m s / rad
    friction: np.ndarray  # N m
    delay: float  # s, of the targets
    period: float  # s, between calls of the policy
    policy: RsPolicy | None = None
    payload: np.ndarray = field(default_factory=lambda: np.zeros(SIZE))  # on the base, as load.py lays it out

    @classmethod
    def nominal(cls, robot: Robot) -> Self:
        """The model that changes nothing."""
        model = robot_spec(robot).compile()
        dofs = [model.joint(name).dofadr[0] for name in robot.names]
        values = (model.dof_armature[dofs], model.dof_damping[dofs], model.dof_frictionloss[dofs])
        return cls(robot.name, robot.names, *values, delay=0.0, period=robot.period)

    @property
    def hold(self) -> int:
        """Steps of a replay in one period."""
        return max(1, round(self.period / STEP))

    def edit(self, spec: mujoco.MjSpec) -> None:
        """Write the armature, damping, friction and load into a robot's model."""
        for index, name in enumerate(self.joints):
            joint = spec.joint(name)
            joint.armature = self.armature[index]
            joint.damping[0] = self.damping[index]
            joint.frictionloss = self.friction[index]
        add_load(spec, self.payload)

    def take_best(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Give the policy the best weights that a checkpoint of train-rs has seen."""
        if self.policy is not None:
            self.policy.load_state_dict({key: weights[f"best.{key}"] for key in self.policy.state_dict()})

    def save(self, path: Path) -> None:
        saved = {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in vars(self).items()}
        if self.policy is not None:
            method = next(name for name, kind in POLICIES.items() if isinstance(self.policy, kind))
            saved["policy"] = (method, {key: value.cpu() for key, value in self.policy.state_dict().items()})
        save_tensors(path, {"version": VERSION, **saved})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            saved = torch.load(path, weights_only=True)
        except Exception:  # a damaged file fails in many ways
            raise UserError(f"{path} is missing or damaged, or is not an RS model.") from None
        if not isinstance(saved, dict) or saved.pop("version", None) not in range(1, VERSION + 1):
            raise UserError(f"{path} is not in version {VERSION} of the RS format, or an earlier one. Upgrade Sinew.")
        saved.update({key: np.array(saved[key]) for key in ARRAYS if key in saved})
        model = cls(**saved)
        if saved["policy"]:
            method, weights = saved["policy"]
            model.policy = POLICIES[method](len(model.joints))
            model.policy.load_state_dict(weights)
        return model


def load_rs(run: str, robot: Robot) -> RsModel:
    """The RS model of a RUN, which must have been fitted to `robot`."""
    folder, checkpoint = find_run(run), unfinished_checkpoint(run)
    if (folder / REFUSED).is_file():
        raise UserError(f"{run} gave no true model: {(folder / REFUSED).read_text(encoding='utf-8')}.")
    if checkpoint and (folder / START).is_file():
        model = RsModel.load(folder / START)
        model.take_best(load_checkpoint(checkpoint)["state_dict"])
    elif (folder / FILE).is_file():
        model = RsModel.load(folder / FILE)
    else:
        raise UserError(f"{run} holds no RS model ({FILE}). Name a run of train-rs.")
    other = f"The RS model {run} was fitted to the robot {model.robot}, not to {robot.name}"
    if model.joints != robot.names:
        raise UserError(f"{other}: it has the joints {model.joints}, and not {robot.names}.")
    # A run of train-loco keeps a copy of its RS model with no robot of its own, and has made this check.
    is_run = (folder / SUMMARY).is_file() or (folder / START).is_file()
    if is_run and (moved := difference(robot, robot.names, run_robot(folder), model.joints)):
        raise UserError(f"{other}: {moved}.")
    return model
