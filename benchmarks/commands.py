"""The wall time and peak memory of each command, on a small and a large input."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median

from benchmarks.process import SINEW, Row, attempt, run
from benchmarks.settings import Bench
from sinew.conf.files import CONF
from sinew.conf.runs import read_rows

# A name in braces is the output of that command, at the same size.
INPUTS = {
    "collect": {"small": "seconds=20", "large": "seconds=240"},
    "train-rs": {"small": "logs={collect}", "large": "logs={collect}"},
    "train-loco": {"small": "robot=go2 steps=1 score=false", "large": "robot=go2"},
    "adapt": {"small": "steps=1500 video=false", "large": "steps=30000"},
    "eval": {"small": "run=go2", "large": "run=go2 protocols=all"},
    "play": {"small": "run=go2 seconds=1", "large": "run=go2 seconds=12"},
    "export": {"small": "run=go2", "large": "run={train-loco}"},
    "new-robot": {"small": "file={robots}/x02.xml", "large": "file={robots}/go2.xml"},
    "sweep": {"small": "robot=go2 steps=1 score=false seeds=1", "large": "robot=go2 steps=1 score=false seeds=4"},
}
TYPOS = 5


def measure(settings: Bench, folder: Path) -> Iterator[Row]:
    yield attempt({"command": "train-loco", "input": "robto=go2 (refused)"}, _refusal, folder)
    for size in settings.chosen("sizes"):
        for name in settings.chosen("commands"):
            yield attempt({"command": name, "input": INPUTS[name][size]}, _timed, name, size, folder)


def _refusal(folder: Path) -> Row:
    command = [*SINEW, "train-loco", "robto=go2"]
    return {"seconds": median(run(command, folder / "typo.log", status=2).seconds for _ in range(TYPOS))}


@cache
def _timed(name: str, size: str, folder: Path) -> Row:
    places = {"robots": CONF / "robots"} | {other: folder / f"{other}-{size}" for other in INPUTS}
    for other in INPUTS:
        if f"{{{other}}}" in INPUTS[name][size]:
            _timed(other, size, folder)
    out = places[name]
    overrides = [word.format_map(places) for word in INPUTS[name][size].split()]
    overrides.append(f"out={out}.yaml" if name == "new-robot" else f"out={out}")
    usage = run([*SINEW, name, *overrides], out.with_suffix(".log"), memory=True)
    row = {"seconds": usage.seconds, "peak GB": usage.memory}
    if usage.first_iteration and (out / "metrics.csv").is_file():
        row["first step s"] = usage.first_iteration - read_rows(out)[0]["seconds"]
    return row
