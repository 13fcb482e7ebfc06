"""The time from plain `train-loco` to an X02 that walks on the tendon plant."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.process import SINEW, Row, attempt, watch
from benchmarks.settings import Bench
from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.robot import load_robot
from sinew.conf.runs import CHECKPOINT
from sinew.launchers.policies import export_checkpoint
from sinew.tasks.evaluation.protocols import PROTOCOLS, SPEEDS, TRIALS
from sinew.tasks.evaluation.score import run_trials
from sinew.tasks.evaluation.trial import Subject

MARGIN = 0.25  # of the distance asked for, by which a walk may miss it


def measure(settings: Bench, folder: Path) -> Iterator[Row]:
    yield attempt({"task": f"X02 at {SPEEDS[0]} m/s"}, _first_walk, folder / "first-walk")


def _first_walk(out: Path) -> Row:
    robot, trials = load_robot("x02"), PROTOCOLS["running"].trials[:TRIALS]
    asked, command = SPEEDS[0] * trials[0].seconds, [*SINEW, "train-loco", "score=false", f"out={out}"]
    with closing(watch(command, out.with_suffix(".log"), out / CHECKPOINT, math.inf)) as ages:
        for age in ages:
            checkpoint = load_checkpoint(out / CHECKPOINT)
            export_checkpoint(out / CHECKPOINT, out / "scored")
            traces = run_trials(Subject(out / "scored", robot), trials)
            if all(not trace.fell and abs(trace.end[0] / asked - 1) <= MARGIN for trace in traces):
                return {"seconds": age, "steps": checkpoint["steps"]}
    return {"failed": "it never walked"}
