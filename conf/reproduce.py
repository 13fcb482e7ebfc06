"""Settings of `sinew reproduce`, and the schema of conf/papers.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import MISSING

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import CONF, read_yaml
from sinew.conf.robot import PLANTS
from sinew.conf.runs import CONFIG, find_run
from sinew.conf.settings import Layer, Settings, bounded, build, choice, flatten

RESUMABLE = ("resume", "only", "parallel")


@dataclass
class Part:
    """One sweep."""

    paper: str = choice("rsr", "shoes")
    command: str = choice("train-loco", "train-rs", "adapt")
    seeds: int = 1
    keys: list[str] = field(default_factory=list)  # as `sweep` takes them
    plant: str = choice("tendon", *PLANTS)  # that the X02's logs and scores come from
    rs: str | None = None  # the part whose first run is the RS model
    scaled: bool = True  # by budget=


@dataclass
class Table:
    title: str = MISSING
    figures: dict[str, str] = MISSING  # each column's key in summary.json. A row fills in any {}
    rows: dict[str, list[str]] = field(default_factory=dict)  # the part, its setting, and what fills in {}
    every: str | None = None  # a part, each of whose settings is a row
    published: dict[str, list[Any]] = field(default_factory=dict)  # the paper's rows
    change: list[str] = field(default_factory=list)  # two rows, the first of which is given against the second
    plot: str | None = None  # the file of a bar chart


@dataclass
class Papers:
    parts: dict[str, Part] = MISSING
    tables: list[Table] = MISSING


def load_papers() -> Papers:
    return build(Papers, read_yaml(CONF / "papers.yaml"))


@dataclass
class Reproduce(Settings):
    command: str = choice("reproduce")
    only: str | None = None  # rsr, shoes, or parts of conf/papers.yaml, with commas between
    budget: float = bounded(1.0, 1e-4, 100)  # factor on every run's steps
    seeds: int | None = bounded(None, 1, 100)  # of every setting, in place of each part's own number
    parallel: int | None = bounded(None, 1, 1000)  # runs at once; by default one a core, or one a GPU
    out: str | None = None
    resume: str | None = None  # a reproduction that was stopped, or that lacks some parts

    def defaults(self, given: Sequence[Layer]) -> list[Layer]:
        if not self.resume:
            return []
        stored = self.read_config(find_run(self.resume) / CONFIG)
        if changed := {key for layer in given for key in flatten(layer)} - set(RESUMABLE):
            raise UserError(f"A resumed reproduction may change only `only` and `parallel`, not {min(changed)}.")
        return [stored]

    @classmethod
    def read_config(cls, path: Path) -> Layer:
        config = read_yaml(path)
        if config.get("command", cls.command) != cls.command:
            raise UserError(f"{path} is a config of {config['command']}, not of {cls.command}.")
        return config

    def check(self) -> None:
        self.chosen(load_papers())

    def chosen(self, papers: Papers) -> list[str]:
        """The parts that `only` names, and those that they need, in the order in which they run."""
        known = [*dict.fromkeys(part.paper for part in papers.parts.values()), *papers.parts]
        asked = [name.strip().lower() for name in self.only.strip("[]").split(",")] if self.only else known
        for name in asked:
            if name not in known:
                raise UserError(f"only= takes {', '.join(known)}, not '{name}'. {nearest(name, known)}".strip())
        wanted = [name for name, part in papers.parts.items() if name in asked or part.paper in asked]
        needed = [papers.parts[name].rs for name in wanted]
        return [name for name in papers.parts if name in wanted or name in needed]
