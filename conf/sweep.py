"""Settings of `sweep`. Every key that is not its own goes to the command, and commas make it an axis of the grid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sinew.conf.errors import UserError
from sinew.conf.settings import Settings, bounded, choice

OWN = ("command", "seeds", "parallel", "out")


@dataclass
class Sweep(Settings):
    command: str = choice("train-loco", "train-rs", "adapt")
    seeds: int = bounded(3, 1)  # runs of each setting, with seeds from 0, unless seed= lists them
    parallel: int | None = bounded(None, 1)  # runs at once; by default one a core, or one a GPU
    out: str | None = None
    grid: dict[str, list[str]] = field(default_factory=dict)  # every other key=a,b,c

    @classmethod
    def own_words(cls, words: Sequence[str]) -> list[str]:
        return [word for word in words if word.partition("=")[0].lower() in OWN]

    def take(self, words: Sequence[str]) -> None:
        for word in words:
            key, _, text = word.partition("=")
            self.grid[key.lower()] = re.split(r",(?![^\[]*\])", text)  # a comma inside [a,list] is the list's
        self.grid.setdefault("seed", [str(seed) for seed in range(self.seeds)])
        if "resume" in self.grid:
            raise UserError("A sweep starts new runs. Resume one of them with its own command.")
