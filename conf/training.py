"""Settings that every trainer shares."""

import ctypes
import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sinew.conf.errors import UserError
from sinew.conf.runs import CHECKPOINT, find_run
from sinew.conf.settings import Settings, bounded, choice, flatten, read_yaml

RESUMABLE = ("resume", "steps", "minutes", "workers", "gpus")  # what a resumed run may change


@dataclass
class PpoSettings:
    envs: int = bounded(256, 1)  # a worker
    rollout: int = bounded(24, 1)  # steps an environment takes between updates
    iterations: int = bounded(200, 1)  # the budget, unless `steps` or `minutes` is given
    epochs: int = bounded(5, 1)
    minibatches: int = bounded(4, 1)
    gamma: float = bounded(0.99, 0, 1)
    lam: float = bounded(0.95, 0, 1)
    clip: float = bounded(0.2, 1e-6, 0.999)
    clip_value: bool = False
    value_weight: float = bounded(1.0, 0)
    entropy: float = bounded(0.01, 0)
    std: float = bounded(1.0, 1e-4)  # of actions, at the start
    std_final: float | None = bounded(None, 1e-3)  # a ceiling on it falls to this over the run
    lr: float = bounded(1e-3, 1e-8, 1)
    kl: float | None = bounded(0.01, 1e-8)  # the step size that the rate is steered to; null fixes the rate
    kl_final: float | None = bounded(None, 1e-8)  # where that target ends, if it falls over the run
    critic_lr: float | None = bounded(None, 1e-8, 1)  # a fixed rate for the critic; null shares the actor's
    max_grad_norm: float = bounded(1.0, 1e-8)
    bfloat16: bool = False  # run the networks in bfloat16, where the processor has it


@dataclass
class Training(Settings):
    command: str = ""
    preset: str | None = choice(None, "cpu", "paper")  # paper with a GPU, else cpu
    gpus: int | None = bounded(None, 0)  # one if there is one; a worker each
    workers: int | None = bounded(None, 1)  # processes, on Ray if more than one
    seed: int = bounded(0, 0, 2**31 - 1)
    steps: int | None = bounded(None, 1)  # environment steps in all, over every worker
    minutes: float | None = bounded(None, 1e-6)  # of training, in all
    out: str | None = None  # a new folder; by default one under runs/
    resume: str | None = None  # a run to continue in place
    ppo: PpoSettings = field(default_factory=PpoSettings)

    def presets(self) -> list[Mapping[str, Any]]:
        """The command's own layers, for a fresh run. `self.preset` has been decided."""
        return []

    def defaults(self) -> list[Mapping[str, Any]]:
        if self.resume:
            stored = self._stored()
            budget = {"steps": None, "minutes": None} if self.steps or self.minutes else {}
            layout: dict[str, int | None] = {"workers": None} if self.gpus is not None else {}
            if self.workers and stored["gpus"]:
                layout["gpus"] = self.workers
            return [stored, budget, layout]
        wanted = self.workers or 1
        gpus = self.gpus if self.gpus is not None else wanted * (count_gpus() >= wanted)
        self.preset = self.preset or ("paper" if gpus else "cpu")
        return [*self.presets(), {"preset": self.preset, "gpus": gpus}]

    def check(self) -> None:
        if self.gpus and self.gpus > (count := count_gpus()) and not os.environ.get("RAY_ADDRESS"):
            typed = [word for word in sys.argv[2:] if not word.lower().startswith(("gpus=", "workers="))]
            command = shlex.join(["sinew", self.command, *typed, f"gpus={count}"])
            raise UserError(f"gpus={self.gpus}, but this machine has {count} GPUs. This works here:\n  {command}")
        if self.gpus and self.workers not in (None, self.gpus):
            raise UserError(f"Each GPU has one worker, so gpus={self.gpus} and workers={self.workers} disagree.")
        if self.ppo.minibatches > self.ppo.envs * self.ppo.rollout:
            raise UserError("ppo.minibatches is more than the ppo.envs x ppo.rollout samples of a rollout.")
        if self.resume:
            stored = flatten(self._stored())
            for key, value in flatten(asdict(self)).items():
                if key not in RESUMABLE and value != stored.get(key, value):
                    raise UserError(f"A resumed run keeps its {key}={stored[key]}. It may change {RESUMABLE[1:]}.")

    @property
    def budget(self) -> int | None:
        """The steps to take, unless only a time is given."""
        if self.steps or self.minutes:
            return self.steps
        return self.ppo.iterations * self.ppo.rollout * self.ppo.envs * self.processes

    @property
    def processes(self) -> int:
        return self.gpus or self.workers or 1

    def _stored(self) -> dict[str, Any]:
        folder = find_run(str(self.resume))
        stored = read_yaml(Path(folder, "config.yaml"))
        if stored.get("command") != self.command:
            raise UserError(f"{self.resume} is a run of {stored.get('command')}, not of {self.command}.")
        if not (folder / CHECKPOINT).is_file():
            raise UserError(f"{self.resume} has no {CHECKPOINT} to resume from.")
        return stored


@cache
def count_gpus() -> int:
    """CUDA devices visible here, from the driver: importing PyTorch to ask would take seconds."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0
