"""Settings of `sweep`. Every key that is not its own goes to the command, and commas make it an axis of the grid."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.runs import CONFIG, find_run
from sinew.conf.settings import Layer, Settings, bounded, choice, flatten

TYPED = ("command", "seeds", "parallel", "out", "config", "resume")  # the keys that are the sweep's own
MOST_RUNS = 1000


@dataclass
class Sweep(Settings):
    command: str = choice("train-loco", "train-rs", "adapt")
    seeds: int = bounded(3, 1, MOST_RUNS)  # runs of each setting, with seeds from 0, unless seed= lists them
    parallel: int | None = bounded(None, 1, MOST_RUNS)  # runs at once; by default one a core, or one a GPU
    out: str | None = None
    resume: str | None = None  # a sweep that was stopped
    grid: dict[str, list[str]] = field(default_factory=dict)  # every other key=a,b,c
    shared: dict[str, Any] = field(default_factory=dict)  # the command's keys in config=, which every run is given

    @classmethod
    def given(cls, overrides: Sequence[str]) -> list[Layer]:
        own, grid = [], {}
        for override in overrides:
            key, _, text = override.partition("=")
            if key.lower() in TYPED:
                own.append(override)
            else:
                grid[key.lower() if key[:1].isupper() else key] = _split(text)
        return [*super().given(own), {"grid": grid}]

    @classmethod
    def read_config(cls, path: Path) -> Layer:
        config = read_yaml(path)
        if "of" in config:  # a sweep's own config.yaml, whose `command` says that it is one
            config["command"] = config.pop("of")
        own = {key: config.pop(key) for key in cls.__dataclass_fields__ if key in config}
        return {"shared": config} | own

    def defaults(self, given: Sequence[Layer]) -> list[Layer]:
        if not self.resume:
            return []
        path = find_run(self.resume) / CONFIG
        if "of" not in read_yaml(path):
            raise UserError(f"{self.resume} is not a sweep. Resume a single run with its own command.")
        if changed := {key for layer in given for key in flatten(layer)} - {"resume", "parallel"}:
            raise UserError(f"A resumed sweep may change only parallel, not {min(changed).removeprefix('grid.')}.")
        return [{**self.read_config(path), "out": None}]

    def unused(self) -> dict[str, str]:
        return {"seeds": "seed= lists them"} if "seed" in self.grid else {}

    def check(self) -> None:
        if (runs := math.prod(map(len, self.axes.values()))) > MOST_RUNS:
            raise UserError(f"This sweep has {runs:,} runs, and may have at most {MOST_RUNS:,}.")

    @property
    def axes(self) -> dict[str, list[str]]:
        return self.grid | {"seed": self.grid.get("seed") or [str(seed) for seed in range(self.seeds)]}

    @property
    def points(self) -> list[list[str]]:
        """The keys of each run, in the order of their numbers."""
        axes = ([f"{key}={value}" for value in values] for key, values in self.axes.items())
        return [list(point) for point in product(*axes)]

    def label(self, point: Sequence[str]) -> str:
        """The keys that set a run apart from the other settings, or `all`. Its seed is not one."""
        axes = zip(point, self.axes.items(), strict=True)
        return " ".join(word for word, (key, values) in axes if len(values) > 1 and key != "seed") or "all"


def run_folder(sweep: Path, index: int) -> Path:
    return sweep / f"run{index}"


def _split(text: str) -> list[str]:
    """At the commas that are outside any [list] or {map}."""
    values, depth = [""], 0
    for piece in re.split(r"([][{},])", text):
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece == "," and not depth:
            values.append("")
        else:
            values[-1] += piece
    return values
