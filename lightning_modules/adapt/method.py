"""What `adapt` asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sinew.conf.adapt import Adapt
from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.runs import CONFIG, FROZEN, run_robot
from sinew.conf.settings import build
from sinew.conf.user_code import resolve
from sinew.lightning_modules.learner import Learner
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.importer import import_policy
from sinew.tasks.safebox.walk import Row


class Adaptation(Learner, ABC):
    """A method is made as `Method(settings, policy, robot)`, and is then an ordinary LightningModule.

    Each batch is the robot's next `rollout` steps: a TensorDict with the keys of `Walk.step`, and those that `behave`
    adds. A real robot calls `behave` from its own thread, also during an update, so it should act with a copy of the
    weights that `on_train_epoch_start` makes.
    """

    rollout: int  # robot steps between updates

    @abstractmethod
    def behave(self, obs: np.ndarray, leg: int, explore: bool) -> tuple[np.ndarray, Row]:
        """The action for one observation, and what to record of the choice.

        `leg` changes with each of SafeBox's waypoints. `explore` is false while the robot brakes or turns back.
        """

    @abstractmethod
    def export(self) -> PolicyBundle:
        """The frozen policy with what has been learned inside its graph."""

    @classmethod
    def arguments_in_run(cls, folder: Path, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        robot = run_robot(folder)
        policy = import_policy(str(folder / FROZEN), robot)
        return {"settings": build(Adapt, read_yaml(folder / CONFIG)), "policy": policy, "robot": robot}


def method_class(settings: Adapt) -> type[Adaptation]:
    method = resolve(str(settings.method_class), "method")
    if not (isinstance(method, type) and issubclass(method, Adaptation)):
        raise UserError(f"method={settings.method} must be a subclass of {__name__}.Adaptation.")
    if method.__abstractmethods__:
        raise UserError(f"method={settings.method} does not define {' or '.join(sorted(method.__abstractmethods__))}.")
    return method
