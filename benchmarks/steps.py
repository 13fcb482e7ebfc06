"""Environment steps a second, against MuJoCo-Warp and against `mujoco.rollout`."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.process import Row, attempt, run, training
from benchmarks.settings import Bench

GO2 = ("robot=go2",)
X02 = ("robot=x02", "terrain=rough")


def measure(settings: Bench, folder: Path) -> Iterator[Row]:
    def stepping(*overrides: str) -> Row:
        own = rates(folder, settings.seconds, *overrides)
        return own | {"share of rollout": own["steps/s"] / own["rollout"]}

    def on_warp(*overrides: str) -> Row:
        own, ours = (rates(folder, settings.seconds, *overrides, *more) for more in (["physics.engine=warp"], []))
        return own | {"CPU solver's gain": ours["steps/s"] / own["steps/s"]}

    def trained() -> Row:
        rate, alone = training(folder / "x02", settings.iterations, X02)["steps/s"], stepping(*X02)
        return alone | {"steps/s": rate, "share of rollout": rate / alone["rollout"]}

    if settings.gpus:
        for task, overrides in (("Go2", GO2), ("Go2, 4,096", (*GO2, "ppo.envs=4096")), ("X02, rough, RS model", X02)):
            yield attempt({"task": f"{task}, GPU"}, rates, folder, settings.seconds, *overrides)
            out = folder / f"gpu-{len(overrides)}-{overrides[0].partition('=')[2]}"
            yield attempt({"task": f"{task}, GPU, training"}, training, out, settings.iterations, overrides)
        return
    for overrides in (GO2, (*GO2, "ppo.envs=1024")):
        yield attempt({"task": "Go2, CPU solver"}, stepping, *overrides)
        yield attempt({"task": "Go2, MuJoCo-Warp"}, on_warp, *overrides)
    yield attempt({"task": "X02, rough, rs=none"}, stepping, *X02, "rs=none")
    yield attempt({"task": "X02, rough, RS model"}, stepping, *X02)
    yield attempt({"task": "X02, rough, RS model, training"}, trained)


@cache
def rates(folder: Path, seconds: float, *overrides: str) -> Row:
    out = folder / f"steps-{'-'.join(word.partition('=')[2] for word in overrides)}.json"
    run([sys.executable, "-m", "benchmarks.stepper", str(out), str(seconds), *overrides], out.with_suffix(".log"))
    return json.loads(out.read_text())
