"""Settings that every trainer shares."""

import ctypes
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.runs import CHECKPOINT, CONFIG, SUMMARY, find_checkpoint, find_run, standalone_config
from sinew.conf.settings import Layer, Settings, bounded, build, choice, flatten, items

# These belong to one invocation. A run never stores them, and never hands them on.
NOT_STORED = ("out", "resume", "confirm")
# What a resumed run may change.
RESUMABLE = ("steps", "minutes", "workers", "gpus", "callbacks", "interface", "domain", "patience", "stretch")
# What init= does not take from the run that it starts from.
NOT_INHERITED = (*NOT_STORED, *RESUMABLE, "init", "seed", "source", "tracker")
MOST_SAMPLES = 2**21  # in one worker's rollout
WORKER_BYTES = 2**30  # the least memory that a worker takes
WORKERS_A_CORE = 2


@dataclass
class PpoSettings:
    envs: int = bounded(256, 1, 65_536)  # a worker
    rollout: int = bounded(24, 1, 16_384)  # steps an environment takes between updates
    iterations: int = bounded(200, 1)  # the budget, unless `steps` or `minutes` is given
    epochs: int = bounded(5, 1, 1000)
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
    warmup: int = bounded(0, 0)  # iterations at the start in which only the critic learns
    bfloat16: bool = False  # run the networks in bfloat16, where the processor has it


@dataclass
class Training(Settings):
    EXACT: ClassVar[Layer] = {}  # what makes the trainer spend a budget that the user names, no more and no less

    command: str = ""
    preset: str | None = choice(None, "cpu", "gpu", "paper")  # cpu and gpu are one recipe; the hardware picks
    gpus: int | None = bounded(None, 0, 1024)  # one if there is one; a worker each
    workers: int | None = bounded(None, 1, 1024)  # processes, on Ray if more than one
    seed: int = bounded(0, 0, 2**31 - 1)
    steps: int | None = bounded(None, 1)  # environment steps in all, over every worker
    minutes: float | None = bounded(None, 1e-6)  # of training, in all
    out: str | None = None  # a new folder; by default one under runs/
    resume: str | None = None  # a run to continue in place, or one of its checkpoints to branch from
    init: str | None = None  # a run whose settings, weights and normalisers a new run starts from
    callbacks: list[str] = items()  # Lightning callbacks, as [module:Class]
    ppo: PpoSettings = field(default_factory=PpoSettings)

    def presets(self) -> list[Layer]:
        """The command's own layers, for a fresh run. `self.preset` has been decided."""
        return []

    def warm_start(self) -> Layer:
        """What changes when the run starts from a trained policy."""
        return {}

    def references(self) -> dict[str, str]:
        """The user's Python that these settings name, by key."""
        return {f"callbacks[{index}]": name for index, name in enumerate(self.callbacks)}

    def sized_for_gpu(self, ppo: Layer, most: int) -> Layer:
        """preset=gpu: the recipe `ppo` with up to `most` environments, but never so many that it loses updates."""
        envs = most
        if self.steps:
            envs = self.steps // (ppo["iterations"] * ppo["rollout"] * self.processes)
        return {"ppo": {"envs": max(ppo["envs"], min(most, envs))}} if self.preset == "gpu" else {}

    @classmethod
    def given(cls, overrides: Sequence[str]) -> list[Layer]:
        layers = super().given(overrides)
        for index, layer in enumerate(layers):
            # A stored config gives its budget in steps, which would hide a budget that is typed in another way.
            later = {key for above in layers[index + 1 :] for key in flatten(above)}
            if "command" in layer and later & {"minutes", "ppo.iterations"}:
                layers[index] = {**layer, "steps": None}
            if "command" in layer and names_a_budget(layers[index + 1 :]):
                layers[index] = {**layers[index], **cls.EXACT}
        return layers

    @classmethod
    def read_config(cls, path: Path) -> Layer:
        config = read_yaml(path)
        if config.get("command", cls.command) != cls.command:
            raise UserError(f"{path} is a config of {config['command']}, not of {cls.command}.")
        if path.name != CONFIG or "command" not in config:
            return config
        for folder in (Path.cwd(), path.resolve().parent / user_code.CODE):
            user_code.search(folder)
        stored = standalone_config(path.resolve().parent)
        return {key: value for key, value in stored.items() if key not in NOT_STORED}

    def defaults(self, given: Sequence[Layer]) -> list[Layer]:
        exact = self.EXACT if names_a_budget(given) else {}
        if self.resume:
            stored = self._stored()
            budget = {"steps": None, "minutes": None} if self.steps or self.minutes else {}
            layout: dict[str, int | None] = {"workers": None} if self.gpus is not None else {}
            if self.workers and stored["gpus"]:
                layout["gpus"] = self.workers
            return [stored, budget, layout, exact]
        wanted = self.workers or 1
        gpus = self.gpus if self.gpus is not None else wanted * (count_gpus() >= wanted)
        inherited = self._inherited() if self.init else {}
        ours = "gpu" if gpus else "cpu"
        preset = self.preset or ("paper" if inherited.get("preset") == "paper" else ours)
        if preset != inherited.get("preset"):
            inherited.pop("ppo", None)  # they were sized for other hardware
        hardware = {"preset": preset, "gpus": gpus}
        chosen = build(type(self), inherited, *given, hardware)
        return [*chosen.presets(), inherited, chosen.warm_start() if self.init else {}, hardware, exact]

    def check(self) -> None:
        if self.gpus and self.gpus > (count := count_gpus()) and not os.environ.get("RAY_ADDRESS"):
            typed = [word for word in sys.argv[2:] if not word.lower().startswith(("gpus=", "workers="))]
            command = shlex.join(["sinew", self.command, *typed, f"gpus={count}"])
            raise UserError(f"gpus={self.gpus}, but this machine has {count} GPUs. This works here:\n  {command}")
        if self.gpus and self.workers not in (None, self.gpus):
            raise UserError(f"Each GPU has one worker, so gpus={self.gpus} and workers={self.workers} disagree.")
        if self.ppo.minibatches > self.ppo.envs * self.ppo.rollout:
            raise UserError("ppo.minibatches is more than the ppo.envs x ppo.rollout samples of a rollout.")
        self._check_size()
        if self.resume:
            before, now = (flatten(one.to_config()) for one in (build(type(self), self._stored()), self))
            for key in before | now:
                if key not in (*RESUMABLE, *NOT_STORED) and before.get(key) != now.get(key):
                    raise UserError(
                        f"A resumed run keeps its {key}={before.get(key)}. It may change {', '.join(RESUMABLE)}. "
                        f"To change more, start a new run from it with init={self.resume}"
                    )

    def unused(self) -> dict[str, str]:
        return {"ppo.kl_final": "ppo.kl=null fixes the rate"} if self.ppo.kl is None else {}

    def bytes_needed(self) -> int:
        """A low estimate of the memory that one worker takes."""
        return WORKER_BYTES

    def _check_size(self) -> None:
        if self.ppo.envs * self.ppo.rollout > MOST_SAMPLES:
            raise UserError(f"ppo.envs x ppo.rollout may be at most {MOST_SAMPLES:,} samples.")
        if self.gpus or os.environ.get("RAY_ADDRESS"):  # this machine's cores and memory are not the limit
            return
        if self.processes > (most := WORKERS_A_CORE * len(os.sched_getaffinity(0))):
            raise UserError(f"workers= may be at most {most} here, {WORKERS_A_CORE} for each core.")
        needed, memory = self.processes * self.bytes_needed(), os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if needed > memory:
            raise UserError(
                f"These settings need over {needed / 1e9:,.0f} GB of memory, and this machine has {memory / 1e9:.0f}. "
                "Lower ppo.envs, ppo.rollout, workers or the size of the networks."
            )

    def to_stored(self) -> dict[str, Any]:
        """The run's config.yaml."""
        config = self.to_config() | {"steps": self.budget}
        return config | {key: getattr(type(self), key) for key in NOT_STORED if key in config}

    @property
    def budget(self) -> int | None:
        """The steps to take, unless only a time is given."""
        if self.steps or self.minutes:
            return self.steps
        return self.ppo.iterations * self.ppo.rollout * self.ppo.envs * self.processes

    @property
    def processes(self) -> int:
        return self.gpus or self.workers or 1

    @property
    def uses_ray(self) -> bool:
        return self.processes > 1 or bool(os.environ.get("RAY_ADDRESS"))

    @property
    def is_self_contained(self) -> bool:
        """Whether only Sinew's code runs, and in one process on the CPU."""
        return not (self.references() or self.uses_ray or self.gpus)

    def worker_seed(self, rank: int, steps: int = 0) -> int:
        """Differs between workers, and between the stretches of a run that is resumed after `steps`."""
        from numpy.random import SeedSequence  # a mistyped key should not wait for NumPy

        return int(SeedSequence([self.seed, rank, steps]).generate_state(1)[0] >> 1)

    def _stored(self) -> dict[str, Any]:
        folder = self._own_kind(str(self.resume))
        stored = read_yaml(folder / CONFIG)
        # A run that was stopped before its first checkpoint starts again. One that has a result must not.
        if (folder / SUMMARY).is_file() and not find_checkpoint(str(self.resume)):
            raise UserError(
                f"{self.resume} has no {CHECKPOINT} to resume from. To train on from it: init={self.resume}"
            )
        return {key: value for key, value in stored.items() if key not in NOT_STORED}

    def _inherited(self) -> dict[str, Any]:
        folder = self._own_kind(str(self.init))
        for place in (Path.cwd(), folder / user_code.CODE):
            user_code.search(place)
        return {key: value for key, value in standalone_config(folder).items() if key not in NOT_INHERITED}

    def _own_kind(self, run: str) -> Path:
        folder = find_run(run)
        if (command := read_yaml(folder / CONFIG).get("command")) != self.command:
            raise UserError(f"{run} is a run of {command}, not of {self.command}.")
        return folder


def names_a_budget(layers: Sequence[Layer]) -> bool:
    return any(flatten(layer).get(key) for layer in layers for key in ("steps", "minutes", "ppo.iterations"))


@cache
def count_gpus() -> int:
    """CUDA devices visible here, from the driver: importing PyTorch to ask would take seconds."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0
