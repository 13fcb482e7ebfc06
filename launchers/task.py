"""`train-loco task=<id>`: plain PPO on any registered Isaac Lab task."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.datamodules.isaac import IsaacSource
from sinew.datamodules.rollouts import Rollouts
from sinew.launchers.export import write_graph
from sinew.launchers.fit import open_run
from sinew.launchers.worker import Worker
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.registered import find_task, open_registered


def train_task(settings: TrainLoco) -> None:
    find_task(str(settings.task))
    with open_run(settings) as run:
        weights = run.fit(build)["state_dict"]
        widths = {key: len(weights[f"normalisers.{key}.mean"]) for key in ("policy", "critic")}
        module = _module(settings, widths, len(weights["log_std"]))
        module.load_state_dict(weights)
        graph = torch.nn.Sequential(module.normalisers["policy"], module.actor)
        write_graph(graph, widths["policy"], ["actions"], run.folder / "policy")
        run.finish({"reward/mean": run.rows[-1]["reward/mean"]}, "ui")


@contextmanager
def build(settings: TrainLoco, worker: Worker) -> Iterator[tuple[Ppo, Rollouts]]:
    task, engine = str(settings.task), settings.physics.engine
    with open_registered(task, settings.ppo.envs, worker.device, worker.seed, engine) as env:
        spaces = env.single_observation_space
        chosen = {"policy": spaces.get("policy"), "critic": spaces.get("critic", spaces.get("policy"))}
        if not all(space is not None and space.shape for space in (*chosen.values(), env.single_action_space)):
            raise UserError(f"{task} needs continuous actions and a 'policy' group of concatenated observations.")
        widths = {key: math.prod(space.shape) for key, space in chosen.items()}
        module = _module(settings, widths, env.single_action_space.shape[0])
        yield module, Rollouts(IsaacSource(env), module.act, settings.ppo.rollout)


def _module(settings: TrainLoco, widths: Mapping[str, int], actions: int) -> Ppo:
    network = settings.network
    actor = Mlp(widths["policy"], network.actor, actions, 0.1, network.activation)
    critic = Mlp(widths["critic"], network.critic, 1, activation=network.activation)
    return Ppo(settings.ppo, actor, critic, actions, dict(widths))
