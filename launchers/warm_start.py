"""`init=`: the weights that a new run starts from."""

import json
import math
from pathlib import Path

from torch import Tensor

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml, save_tensors
from sinew.conf.runs import CONFIG, INITIAL_WEIGHTS, SUMMARY, find_checkpoint, find_run
from sinew.conf.training import Training


def initial_weights(settings: Training) -> dict[str, Tensor] | None:
    """Those of the checkpoint that `init=` names. A shipped model has none, so its actor is read from its export."""
    if not settings.init or settings.resume:
        return None
    folder, checkpoint = find_run(settings.init), find_checkpoint(settings.init)
    if checkpoint:
        weights = load_checkpoint(checkpoint)["state_dict"]
    elif settings.command == "train-loco" and (folder / SUMMARY).is_file():
        from sinew.lightning_modules.loco.export import exported_weights

        weights = exported_weights(folder / "policy", json.loads((folder / SUMMARY).read_text())["steps"])
    else:
        raise UserError(f"init={settings.init} has no checkpoint to start from.")
    # Exploration goes on as narrow as it had become, unless this run asks for another width.
    if "log_std" in weights and settings.ppo.std != read_yaml(folder / CONFIG)["ppo"]["std"]:
        weights["log_std"].fill_(math.log(settings.ppo.std))
    return weights


def save_initial_weights(weights: dict[str, Tensor] | None, folder: Path) -> None:
    if weights:
        save_tensors(folder / INITIAL_WEIGHTS, weights)
