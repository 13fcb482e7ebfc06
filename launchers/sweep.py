"""`sweep`: seeds and settings on Ray Tune, as nested MLflow runs, ending in a table of means and deviations."""

import csv
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from ray import tune
from rich.console import Console
from rich.table import Table

from sinew.conf.errors import UserError
from sinew.conf.runs import tracking_uri
from sinew.conf.settings import parse
from sinew.conf.sweep import Sweep
from sinew.conf.training import count_gpus
from sinew.launchers.cli import COMMANDS
from sinew.launchers.cluster import ray_session
from sinew.launchers.folder import conclude, new_folder, write_summary
from sinew.launchers.tracking import PARENT, Tracker

type Cell = tuple[float, float | None, int]
"""A figure's mean, its sample deviation and the number of runs behind them."""


def sweep(settings: Sweep) -> None:
    points = [dict(zip(settings.grid, values, strict=True)) for values in product(*settings.grid.values())]
    schema = resolve_name(f"sinew.conf.{COMMANDS[settings.command].schema}")
    gpus = max(parse(schema, _words(point)).gpus or 0 for point in points)  # refuses a bad point before any runs
    folder = new_folder(settings.out, "sweep")
    (folder / "config.yaml").write_text(yaml.safe_dump(asdict(settings) | {"command": "sweep", "of": settings.command}))
    tracker = Tracker(folder, asdict(settings))
    cores = len(os.sched_getaffinity(0))
    parallel = settings.parallel or min(len(points), max(1, count_gpus() // gpus) if gpus else cores)
    threads = max(1, cores // parallel)
    environment = {"MLFLOW_TRACKING_URI": tracking_uri(), "OMP_NUM_THREADS": str(threads)}
    environment |= {PARENT: tracker.run_id} if tracker.run_id else {}
    commands = [[settings.command, *_words(point), f"out={folder / f'run{i}'}"] for i, point in enumerate(points)]
    print(f"{len(points)} runs, {parallel} at a time. Each writes its output to {folder}/run<N>.log.")
    with ray_session(max(cores, parallel)), TemporaryDirectory() as storage:
        trial = tune.with_parameters(_trial, commands=commands, folder=folder, cwd=Path.cwd(), environment=environment)
        tune.Tuner(
            tune.with_resources(trial, {"cpu": threads, "gpu": gpus}),
            param_space={"index": tune.grid_search(list(range(len(points))))},
            tune_config=tune.TuneConfig(max_concurrent_trials=parallel),
            run_config=tune.RunConfig(storage_path=storage, verbose=0),
        ).fit()

    axes = [key for key, values in settings.grid.items() if len(values) > 1 and key != "seed"]
    groups: dict[str, list[dict[str, Any]]] = {}
    failed = []
    for index, point in enumerate(points):
        if (path := folder / f"run{index}" / "summary.json").is_file():
            label = " ".join(_words({key: point[key] for key in axes})) or "all"
            groups.setdefault(label, []).append(json.loads(path.read_text()))
        else:
            failed.append(f"run{index}.log")
    table = {label: summarise(summaries) for label, summaries in groups.items()}
    _write(table, folder / "table.csv")
    figures = {f"mean/{key}": cell[0] for key, cell in table.get("all", {}).items()}
    write_summary(folder, figures | {"runs": len(points), "failed": len(failed), "mlflow_run_id": tracker.run_id})
    tracker.close(figures, "FAILED" if failed else "FINISHED")
    if failed:
        raise UserError(f"{len(failed)} of {len(points)} runs did not finish. See {', '.join(failed)} in {folder}.")
    conclude({}, folder, "ui")


def summarise(summaries: Sequence[Mapping[str, Any]]) -> dict[str, Cell]:
    columns: dict[str, list[float]] = {}
    for summary in summaries:
        for key, value in summary.items():
            if isinstance(value, int | float):
                columns.setdefault(key, []).append(value)
    return {
        key: (statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None, len(values))
        for key, values in columns.items()
    }


def _trial(point: Mapping[str, int], commands: list[list[str]], folder: Path, cwd: Path, environment: dict) -> None:
    """A process of its own, exactly as the user would start it: Isaac Lab allows one simulation in each."""
    inherited = {key: value for key, value in os.environ.items() if key != "RAY_ADDRESS"}
    command = [sys.executable, "-m", "sinew.launchers.cli", *commands[point["index"]]]
    with (folder / f"run{point['index']}.log").open("w") as log:
        subprocess.run(command, stdout=log, stderr=log, cwd=cwd, env=inherited | environment, check=False)


def _words(point: Mapping[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in point.items()]


def _write(table: Mapping[str, Mapping[str, Cell]], path: Path) -> None:
    """Every label starts with a key, so no cell can be taken for a formula."""
    with path.open("w", newline="") as file:
        rows = [(label, key, *cell) for label, cells in table.items() for key, cell in cells.items()]
        csv.writer(file).writerows([("setting", "figure", "mean", "std", "runs"), *rows])
    shown = Table("figure", *table)
    for key in {key: None for cells in table.values() for key in cells}:
        cells = [column.get(key) for column in table.values()]
        shown.add_row(key, *("" if c is None else f"{c[0]:.4g}" + (f" ± {c[1]:.2g}" if c[1] else "") for c in cells))
    Console(markup=False).print(shown)
