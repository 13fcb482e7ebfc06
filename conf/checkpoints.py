"""Reads a checkpoint of any release."""

from pathlib import Path
from typing import Any

from sinew.conf.errors import UserError

FORMAT = 2
# In format 1 every trainer on Isaac Lab had one DataModule, and Lightning stores its state under its class's name.
FORMAT_1_DATAMODULE = "Rollouts"
DATAMODULES = ("VelocityDataModule", "ReplayDataModule", "RegisteredTaskDataModule")


def load_checkpoint(path: Path) -> dict[str, Any]:
    import torch  # takes seconds, which a mistyped key should not wait for

    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(f"Cannot load {path}: {str(error).splitlines()[0] if str(error) else 'it is empty'}") from None
    if not isinstance(checkpoint, dict) or checkpoint.get("format") not in (1, FORMAT):
        raise UserError(f"{path} is not in checkpoint format 1 or {FORMAT}, which this release of Sinew reads.")
    return _from_format_1(checkpoint) if checkpoint["format"] == 1 else checkpoint


def _from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    if FORMAT_1_DATAMODULE in checkpoint:
        checkpoint |= dict.fromkeys(DATAMODULES, checkpoint[FORMAT_1_DATAMODULE])
    if "loops" in checkpoint:
        # Its global_step stayed at 0, and Adam has the true count.
        firsts = [next(iter(adam["state"].values()), {"step": 0}) for adam in checkpoint["optimizer_states"]]
        checkpoint["global_step"] = count = sum(int(state["step"]) for state in firsts)
        progress = checkpoint["loops"]["fit_loop"]["epoch_loop.manual_optimization.optim_step_progress"]
        progress["total"] = {"ready": count, "completed": count}
    return checkpoint | {"format": FORMAT}
