"""How a peer takes its job and hands over its actor. This needs only PyTorch, which every peer's environment has."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

SNAPSHOT = "actor.pt"


def read_job() -> dict[str, Any]:
    return json.loads(Path(sys.argv[1], "job.json").read_text())


def save(mlp: nn.Sequential, mean: Tensor, spread: Tensor, steps: int, stride: Tensor | None = None) -> None:
    """`mlp` reads standardised inputs. `stride` weighs the features of a kinematic gait, which add to its output."""
    layers = [(layer.weight.detach(), layer.bias.detach()) for layer in mlp if isinstance(layer, nn.Linear)]
    snapshot = {"layers": layers, "activation": type(mlp[1]).__name__.lower(), "mean": mean, "spread": spread}
    aside = Path(sys.argv[1], "partial.pt")
    torch.save(snapshot | {"stride": stride, "steps": steps}, aside)
    aside.replace(aside.with_name(SNAPSHOT))


def learn(runner: Any) -> None:
    """Train with rsl_rl until stopped, with a snapshot after each update, and the cores given to each phase in turn."""
    update, actor, threads = runner.alg.update, runner.alg.get_policy(), torch.get_num_threads()

    def update_and_save() -> Any:
        nonlocal steps
        torch.set_num_threads(threads)
        losses = update()
        torch.set_num_threads(1)
        steps += runner.env.num_envs * runner.cfg["num_steps_per_env"]
        normaliser = actor.obs_normalizer
        if isinstance(normaliser, nn.Identity):
            save(actor.mlp, torch.zeros(1), torch.ones(1), steps)
        else:
            save(actor.mlp, normaliser.mean, normaliser.std + normaliser.eps, steps)
        return losses

    steps, runner.alg.update = 0, update_and_save
    torch.set_num_threads(1)
    runner.learn(sys.maxsize, init_at_random_ep_len=True)
