"""Races each peer under several settings, so that it enters `policy` with its best."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import rivals
from benchmarks.policy import race
from benchmarks.process import Row, attempt
from benchmarks.settings import Bench

SEED = 100  # not one that `policy` uses
CANDIDATES = (
    "",
    "ppo.envs=256",
    "ppo.envs=256 ppo.std=0.8 ppo.entropy=0.005",
    "ppo.envs=256 network.mirror=true ppo.std=0.6",
    "ppo.envs=128 network.mirror=true ppo.rollout=24 ppo.kl=0.015 ppo.gamma=0.98",
)


def measure(settings: Bench, folder: Path) -> Iterator[Row]:
    def best(name: str, index: int) -> Row:
        out = folder / f"search-{name}-{index}"
        run = race(name, settings, out, SEED, settings.search_seconds, *CANDIDATES[index].split())
        error = min((point["error"] for point in run["curve"]), default=None)
        return {"arrived": run["arrived"], "seconds": run["seconds"], "best error": error}

    for name in settings.chosen("peers"):
        rivals.warm(name, folder)
        for index, candidate in enumerate(CANDIDATES):
            yield attempt({"peer": name, "settings": candidate}, best, name, index)
