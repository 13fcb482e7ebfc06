"""The time from the command to a Go2 policy that tracks well enough: ours, then each peer's."""

import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from time import monotonic

import torch

from benchmarks import rivals
from benchmarks.process import SINEW, Row, attempt, watch
from benchmarks.settings import Bench
from benchmarks.steps import GO2
from sinew.conf.robot import load_robot
from sinew.conf.runs import CHECKPOINT
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.evaluation.protocols import PROTOCOLS, TRIALS
from sinew.tasks.evaluation.score import run_trials
from sinew.tasks.evaluation.trial import Subject

ROBOT = load_robot("go2")
NEAR = 1.25  # a snapshot gets the whole protocol if one trial of each command is within this factor of the error
SPACING = 1.1  # a peer's snapshot is scored once the run is this many times as old as at the last one


def measure(settings: Bench, folder: Path) -> Iterator[Row]:
    runs = [_ours(settings, folder / f"sinew-{seed}", seed) for seed in range(settings.seeds)]
    yield {"trainer": "sinew"} | (ours := _summary(runs))
    for name in settings.chosen("peers"):
        yield attempt({"trainer": name}, _against, name, settings, folder, ours)


def _against(name: str, settings: Bench, folder: Path, ours: Row) -> Row:
    rivals.warm(name, folder)
    seeds, limit = settings.peer_seeds or settings.seeds, settings.bounds.get(name, settings.bound) * ours["seconds"]
    runs: list[Row] = []
    # Once most seeds have been stopped, the median is the bound whatever the rest would do.
    while len(runs) < seeds and sum(not run["arrived"] for run in runs) <= seeds / 2:
        runs.append(race(name, settings, folder / f"{name}-{len(runs)}", len(runs), limit))
    row = _summary(runs)
    return row | ({} if ours["stopped"] else {"times ours": row["seconds"] / ours["seconds"]})


def _ours(settings: Bench, out: Path, seed: int) -> Row:
    budget = [f"steps={settings.steps}"] if settings.steps else []
    command = [*SINEW, "train-loco", *GO2, "score=false", f"seed={seed}", *budget, f"out={out}"]
    snapshots = [
        (age, Path(shutil.copyfile(out / CHECKPOINT, out / f"{age:.2f}s.ckpt")))
        for age in watch(command, out.with_suffix(".log"), out / CHECKPOINT, math.inf)
    ]
    return _arrival(snapshots, _export, settings.error, snapshots[-1][0])


def _export(checkpoint: Row, folder: Path) -> None:
    module = Loco(**checkpoint["hyper_parameters"])
    module.load_state_dict(checkpoint["state_dict"])
    module.export(folder)


def race(name: str, settings: Bench, out: Path, seed: int, limit: float, *overrides: str) -> Row:
    command, export = rivals.prepare(name, out, seed, *overrides)

    def spaced(ages: Iterable[float]) -> Iterator[tuple[float, Path]]:
        age = scored = 0.0
        for age in ages:
            if age >= SPACING * scored:
                scored = age
                yield age, out / rivals.SNAPSHOT
        if age > scored:
            yield age, out / rivals.SNAPSHOT

    with closing(watch(command, out.with_suffix(".log"), out / rivals.SNAPSHOT, limit)) as ages:
        return _arrival(spaced(ages), export, settings.error, limit)


def _arrival(snapshots: Iterable[tuple[float, Path]], export: Callable[..., None], error: float, limit: float) -> Row:
    """Exports and scores snapshots in order, up to the first that is good enough."""
    curve: list[Row] = []
    for age, path in snapshots:
        snapshot, policy, began = torch.load(path, "cpu", weights_only=True), path.parent / "scored", monotonic()
        export(snapshot, folder=policy)
        point = {"seconds": age + monotonic() - began, "steps": snapshot["steps"]} | _track(policy, TRIALS)
        if point["error"] <= NEAR * error:
            point |= _track(policy, 1)
        curve.append(point)
        if point["error"] <= error:
            return {"arrived": True, "seconds": point["seconds"], "curve": curve}
    return {"arrived": False, "seconds": limit, "curve": curve}


def _track(policy: Path, every: int) -> Row:
    protocol = PROTOCOLS["tracking"]
    traces = run_trials(Subject(policy, ROBOT), protocol.trials[::every])
    metrics = protocol.metrics(traces, ROBOT)
    return {"error": metrics["error/planar"], "falls": metrics["falls"], "trials": len(traces)}


def _summary(runs: list[Row]) -> Row:
    curves = [run["curve"] for run in runs if run["curve"]]
    row = {"seeds": len(runs), "stopped": sum(not run["arrived"] for run in runs)}
    row["seconds"] = median(run["seconds"] for run in runs)
    row["each"] = " ".join(f"{'' if run['arrived'] else '>'}{run['seconds']:.0f}" for run in runs)
    if curves:
        row["steps"] = float(median(curve[-1]["steps"] for curve in curves))
        row["falls"] = median(curve[-1]["falls"] for curve in curves)
        row["best error"] = median(min(point["error"] for point in curve) for curve in curves)
    return row | {"runs": runs}
