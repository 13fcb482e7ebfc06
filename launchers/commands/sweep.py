"""`sinew sweep`: seeds and settings on Ray Tune, as nested MLflow runs, ending in a table of means and deviations."""

import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from sinew.conf.errors import UserError
from sinew.conf.files import write_yaml
from sinew.conf.runs import CONFIG, find_run, tracking_uri
from sinew.conf.settings import parse
from sinew.conf.sweep import Sweep
from sinew.conf.training import Training, count_gpus
from sinew.launchers.cli import COMMANDS
from sinew.launchers.folder import conclude, locked, new_folder
from sinew.launchers.reports.table import summarise, write_table
from sinew.launchers.tracking.client import PARENT, MlflowRun

SHARED = "shared.yaml"  # the keys that config= gave for every run


def sweep(settings: Sweep) -> None:
    axes, points = settings.axes, settings.points
    gpus = 0 if settings.resume and not count_gpus() else _check_points(settings, points)
    folder = find_run(settings.resume) if settings.resume else new_folder(settings.out, "sweep")
    config = settings.to_config() | {"command": "sweep", "of": settings.command, "out": None, "resume": None}
    with locked(folder), MlflowRun(folder, config | {"robot": ",".join(axes.get("robot", []))}) as tracked:
        write_yaml(folder / CONFIG, config)
        write_yaml(folder / SHARED, settings.shared)
        cores = len(os.sched_getaffinity(0))
        parallel = settings.parallel or min(len(points), max(1, count_gpus() // gpus) if gpus else cores)
        threads = max(1, cores // parallel)
        environment = {"MLFLOW_TRACKING_URI": tracking_uri(), "OMP_NUM_THREADS": str(threads)}
        environment |= {PARENT: run_id} if (run_id := tracked.run_id) else {}
        commands = [[settings.command, f"config={folder / SHARED}", *point] for point in points]
        print(f"{len(points)} runs, {parallel} at a time. Each writes its output to {folder}/run<N>.log.")

        from sinew.launchers.trials import run_trials  # Ray takes seconds, which a bad point should not wait for

        summaries = run_trials(commands, folder, environment, parallel, {"cpu": threads, "gpu": gpus})
        groups: dict[str, list[dict]] = {}
        for index, summary in summaries.items():
            groups.setdefault(settings.label(points[index]), []).append(summary)
        table = {label: summarise(group) for label, group in groups.items()}
        write_table(table, folder)
        failed = [f"run{index}.log" for index in range(len(points)) if index not in summaries]
        means = {
            f"{'mean' if label == 'all' else label.replace('=', ' ')}/{key}": cell.mean
            for label, cells in table.items()
            for key, cell in cells.items()
        }
        tracked.finish(means | {"runs": len(points), "failed": len(failed)}, "FAILED" if failed else "FINISHED")
    if failed:
        raise UserError(f"{len(failed)} of {len(points)} runs did not finish. See {', '.join(failed)} in {folder}.")
    conclude({}, folder, "ui")


def _check_points(settings: Sweep, points: list[list[str]]) -> int:
    """Refuse a bad point before any runs, and give the most GPUs that one needs. Seeds do not differ in that."""
    others = dict.fromkeys(tuple(word for word in point if not word.startswith("seed=")) for point in points)
    distinct = [*others, *([*points[0], f"seed={seed}"] for seed in settings.grid.get("seed", []))]
    return max(settings_of(settings, point).gpus or 0 for point in distinct)


def settings_of(settings: Sweep, point: Sequence[str]) -> Training:
    """What one run of the sweep will train with."""
    schema = resolve_name(f"sinew.conf.{COMMANDS[settings.command].schema}")
    with TemporaryDirectory() as scratch:
        write_yaml(Path(scratch, SHARED), settings.shared)
        return parse(schema, [f"config={Path(scratch, SHARED)}", *point])
