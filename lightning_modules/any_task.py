"""Plain PPO with two MLPs, for a task about which nothing more is known."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from sinew.conf.files import atomic, read_yaml
from sinew.conf.loco import TrainLoco
from sinew.conf.runs import CONFIG, ONNX
from sinew.conf.settings import Layer, as_settings
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.policies.graph import trace


class PlainPpo(Ppo):
    def __init__(self, settings: TrainLoco | Layer, widths: Mapping[str, int]) -> None:
        """`widths` are those of `policy`, `critic` and `action`."""
        settings = as_settings(TrainLoco, settings)
        network = settings.network
        actor = Mlp(widths["policy"], network.actor, widths["action"], 0.1, network.activation)
        critic = Mlp(widths["critic"], network.critic, 1, activation=network.activation)
        observed = {key: widths[key] for key in ("policy", "critic")}
        super().__init__(settings.ppo, actor, critic, widths["action"], observed)
        self.save_hyperparameters({"settings": settings.to_config(), "widths": dict(widths)})

    @classmethod
    def arguments_in_run(cls, folder: Path, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        weights = checkpoint["state_dict"]
        widths = {key: len(weights[f"normalisers.{key}.mean"]) for key in ("policy", "critic")}
        return {"settings": read_yaml(folder / CONFIG), "widths": widths | {"action": len(weights["log_std"])}}

    def export(self, folder: str | Path) -> None:
        """The graph alone: what its observations mean is the task's to say."""
        graph = nn.Sequential(self.normalisers["policy"], self.actor)
        with atomic(Path(folder, ONNX)) as path:
            path.write_bytes(trace(graph, {"obs": self.hparams["widths"]["policy"]}, "actions").SerializeToString())
