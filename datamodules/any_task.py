"""Rollouts of any task in Isaac Lab's registry."""

import math
from typing import Any

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.datamodules.isaac import IsaacDataModule, IsaacSource
from sinew.tasks.any_task import start_task


class RegisteredTaskDataModule(IsaacDataModule):
    def __init__(self, settings: TrainLoco, device: str | None = None, seed: int | None = None) -> None:
        super().__init__(settings, device, seed)
        self.settings = settings

    @property
    def widths(self) -> dict[str, int]:
        """Of `policy`, `critic` and `action`."""
        groups = self.env.single_observation_space
        spaces = {"policy": groups.get("policy"), "critic": groups.get("critic", groups.get("policy"))}
        spaces["action"] = self.env.single_action_space
        if not all(space is not None and space.shape for space in spaces.values()):
            task = self.settings.task
            raise UserError(f"{task} needs continuous actions and a 'policy' group of concatenated observations.")
        return {key: int(math.prod(space.shape)) for key, space in spaces.items()}

    def start_env(self, device: str, seed: int) -> Any:
        settings = self.settings
        return start_task(str(settings.task), settings.ppo.envs, device, seed, settings.physics.engine)

    def make_source(self) -> IsaacSource:
        return IsaacSource(self.env, stagger=getattr(self.env, "may_stagger", True))
