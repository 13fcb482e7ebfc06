"""Steps one task, and has `mujoco.rollout` repeat its physics: python -m benchmarks.stepper OUT SECONDS key=value..."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import mujoco
import numpy as np
import torch
from isaaclab_newton.physics import NewtonManager
from mujoco.rollout import Rollout

from benchmarks.process import Row
from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.datamodules.velocity import VelocityDataModule
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.capture.captured import Captured

WINDOW = 5  # control steps that are replayed at a time: without feedback, longer would end in a fall
SETTLE = {"cpu": 30, "warp": 10}  # control steps, for the robots to land and set off


def _clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return perf_counter()


class Timed:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.seconds = function, 0.0

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        began = _clock()
        result = self.function(*arguments, **options)
        self.seconds += _clock() - began
        return result


class Replay:
    """Notes what the CPU solver is given, and gives the same to `mujoco.rollout`."""

    def __init__(self, solver: Any) -> None:
        self.data, self.step = solver.mjw_data, solver.engine.step
        self.model = solver.engine.models[0]  # Newton's template lacks the gains and the time step
        self.datas = [mujoco.MjData(self.model) for _ in solver.engine.models]
        self.rollout = Timed(Rollout(nthread=len(self.datas)).rollout)
        self.controls: list[np.ndarray] = []
        solver.engine.step = self.note

    def note(self, dt: float, controls: np.ndarray, accelerations: bool) -> None:
        if not self.controls:
            self.start = [getattr(self.data, name).numpy().astype(float) for name in ("qpos", "qvel", "qacc_warmstart")]
        self.controls.append(controls.copy())
        self.step(dt, controls, accelerations)

    def repeat(self) -> None:
        qpos, qvel, warm = self.start
        state = np.hstack([np.zeros((len(qpos), 1)), qpos, qvel])
        controls = np.concatenate(self.controls).swapaxes(0, 1).astype(float, order="C")
        self.rollout(self.model, self.datas, state, controls, initial_warmstart=warm)
        self.controls = []


@torch.no_grad()
def rates(settings: TrainLoco, seconds: float) -> Row:
    data = VelocityDataModule(settings)
    env, source, module = data.env, data.make_source(), Loco(settings, data.layout).to(data.env.device)
    engine = settings.physics.engine or ("warp" if settings.gpus else "cpu")
    torch.set_num_threads(1)  # as in training: the solver has taken its own count, and the cores are its
    # Training replays the task's step together with the policy. Here it is replayed alone, so that it can be timed.
    action, own_step = torch.zeros(env.num_envs, data.layout.actions, device=env.device), env.step
    step = Timed(Captured(lambda: own_step(action), env.device, "A step"))

    def timed_step(chosen: torch.Tensor) -> Any:
        action.copy_(chosen)
        return step()

    env.step, observation = timed_step, source.reset()
    for _ in range(SETTLE[engine]):
        observation = source.step(module.act(observation)["action"]).observation
    replay, step.seconds = Replay(NewtonManager._solver) if engine == "cpu" else None, 0.0
    steps = 0
    while step.seconds <= seconds:
        for _ in range(WINDOW):
            observation = source.step(module.act(observation)["action"]).observation
        steps += WINDOW * env.num_envs
        if replay:
            replay.repeat()
    row = {"envs": env.num_envs, "steps/s": steps / step.seconds}
    return row | ({"rollout": steps / replay.rollout.seconds} if replay else {})


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(rates(parse(TrainLoco, sys.argv[3:]), float(sys.argv[2]))))
