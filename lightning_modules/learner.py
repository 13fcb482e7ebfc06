"""The base of every LightningModule here. An epoch is one iteration: one batch of fresh experience, and its update."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from lightning import Callback, LightningModule
from torch import Tensor

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.errors import UserError
from sinew.conf.runs import find_run
from sinew.lightning_modules.budget import Budget


class Learner(LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.budget: Budget | None = None

    @property
    def progress(self) -> float:
        """The share of the run that is over, which schedules follow. Outside a Trainer, all of it."""
        return self.budget.progress if self.budget else 1.0

    def configure_callbacks(self) -> list[Callback]:
        given = [callback for callback in self.trainer.callbacks if isinstance(callback, Budget)]  # type: ignore[attr-defined]
        self.budget = given[0] if given else Budget()
        return [] if given else [self.budget]

    def warm_start(self, weights: Mapping[str, Tensor]) -> None:
        """Take another run's weights and normalisers. What they lack, such as a critic, stays as it is."""
        own = self.state_dict()
        for key, value in weights.items():
            if key not in own or own[key].shape != value.shape:
                here = tuple(own[key].shape) if key in own else "no place"
                raise UserError(
                    f"init= needs the same networks: its {key} has the shape {tuple(value.shape)}, and {here} here. "
                    "Leave the robot, the method, the observations and the networks' sizes as they were."
                )
        self.load_state_dict(weights, strict=False)

    @classmethod
    def arguments_in_run(cls, folder: Path, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        """The constructor's arguments, for a checkpoint that does not hold them, from the folder of its run."""
        return {}

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        if isinstance(checkpoint_path, str | Path) and (Path(checkpoint_path).parent.parent / "config.yaml").is_file():
            checkpoint = load_checkpoint(Path(checkpoint_path))
            if not checkpoint.get(cls.CHECKPOINT_HYPER_PARAMS_KEY):
                kwargs = cls.arguments_in_run(find_run(str(checkpoint_path)), checkpoint) | kwargs
        return super().load_from_checkpoint(checkpoint_path, *args, **{"weights_only": True, **kwargs})
