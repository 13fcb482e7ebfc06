"""Settings of `make bench`. A key that takes several names takes them with commas."""

from dataclasses import dataclass, field

from sinew.conf.errors import UserError, nearest
from sinew.conf.settings import Settings, bounded
from sinew.conf.training import count_gpus

NAMES = {
    "only": "steps,commands,scaling,walk,policy,search",
    "peers": "mjbatch,mjbatch-searched,mjbatch-stride,mjbatch-plain,"
    "rsl-tuned,rsl-searched,rsl-usual,rsl-warp,mjlab,mjlab-tuned,none",
    "commands": "collect,train-rs,train-loco,adapt,eval,play,export,new-robot,sweep",
    "sizes": "small,large",
}


@dataclass
class Bench(Settings):
    only: str = NAMES["only"].removesuffix(",search")
    gpus: int = bounded(min(count_gpus(), 1), 0, 1)
    seconds: float = bounded(4.0, 0)  # of stepping, for each step rate
    iterations: int = bounded(12, 2)  # for each training rate
    commands: str = NAMES["commands"]
    sizes: str = NAMES["sizes"]
    peers: str = NAMES["peers"].removesuffix(",none")
    seeds: int = bounded(3, 1)
    peer_seeds: int | None = bounded(None, 1)  # `seeds` by default
    bound: float = bounded(10.0, 0.01)  # a peer is stopped at this many times our time
    bounds: dict[str, float] = field(default_factory=dict)  # a peer's own, by its name
    error: float = bounded(0.08, 0)  # m/s, the planar error to reach
    steps: int | None = bounded(None, 1)  # of our runs in `policy`; the preset's by default
    search_seconds: float = bounded(60.0, 1)  # for each setting that `search` tries
    out: str | None = None

    def chosen(self, key: str) -> list[str]:
        return [name for name in getattr(self, key).split(",") if name != "none"]

    def check(self) -> None:
        for name in set(self.bounds) - set(self.chosen("peers")):
            raise UserError(f"bounds.{name} is not one of peers={self.peers}.")
        for key, names in NAMES.items():
            for name in set(getattr(self, key).split(",")) - set(known := names.split(",")):
                raise UserError(f"{key}= takes {names}, not '{name}'. {nearest(name, known)}")
