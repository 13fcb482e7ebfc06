"""A sweep's runs as Ray Tune trials. Each is a process of its own, exactly as the user would start it."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ray import tune

from sinew.conf.runs import CONFIG, SUMMARY, read_rows
from sinew.conf.sweep import run_folder
from sinew.launchers.folder import conclude
from sinew.launchers.ray_session import in_background, ray_session
from sinew.launchers.signals import Interrupted, deferred

STOP = ".stop"  # a file in the sweep's folder, which every node sees: while it is there, runs save and end
POLL = 0.5  # s
SET_PARENT_DEATH_SIGNAL = 1  # Linux's PR_SET_PDEATHSIG


def run_trials(
    commands: list[list[str]], folder: Path, environment: Mapping[str, str], parallel: int, resources: dict[str, int]
) -> dict[int, dict[str, Any]]:
    """The summary of each run that finished, by its number. Runs that had been started go on from where they were."""
    (folder / STOP).unlink(missing_ok=True)
    cores = max(len(os.sched_getaffinity(0)), parallel)
    with deferred() as stop, ray_session(cores), TemporaryDirectory() as storage:
        trial = tune.with_parameters(_trial, commands=commands, folder=folder, cwd=Path.cwd(), environment=environment)
        tuner = tune.Tuner(
            tune.with_resources(trial, resources),
            param_space={"index": tune.grid_search(list(range(len(commands))))},
            tune_config=tune.TuneConfig(max_concurrent_trials=parallel),
            run_config=tune.RunConfig(storage_path=storage, verbose=0),
        )
        tuning = in_background(tuner.fit)
        while not tuning.done():
            if stop():
                (folder / STOP).touch()
            time.sleep(POLL)
        reports = {result.config["index"]: result.metrics for result in tuning.result() if result.config}
    (folder / STOP).unlink(missing_ok=True)
    if stop.signal:
        conclude({}, folder, "sweep", f"resume={folder}")
        raise Interrupted(stop.signal)
    return {index: reports[index]["summary"] for index in sorted(reports) if "summary" in (reports[index] or {})}


def _trial(point: Mapping[str, int], commands: list[list[str]], folder: Path, cwd: Path, environment: dict) -> None:
    """Reports the run's metrics to Tune as it saves them, and last its summary."""
    out, (name, *overrides) = run_folder(folder, point["index"]), commands[point["index"]]
    if not (out / SUMMARY).is_file() and not (folder / STOP).exists():
        overrides = [f"resume={out}"] if (out / CONFIG).is_file() else [*overrides, f"out={out}"]
        inherited = {key: value for key, value in os.environ.items() if key != "RAY_ADDRESS"}
        with out.with_suffix(".log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sinew.launchers.cli", name, *overrides],
                stdout=log,
                stderr=log,
                cwd=cwd,
                env=inherited | environment,
                start_new_session=True,
                preexec_fn=_stop_with_parent,
            )
        _follow(process, out, folder / STOP)
    if (out / SUMMARY).is_file():
        tune.report({"summary": json.loads((out / SUMMARY).read_text())})


def _follow(process: subprocess.Popen, out: Path, stop: Path) -> None:
    written, told = 0.0, False
    while process.poll() is None:
        time.sleep(POLL)
        if stop.exists() and not told:
            process.terminate()
            told = True
        with suppress(FileNotFoundError):
            if (modified := (out / "metrics.csv").stat().st_mtime) > written and (rows := read_rows(out)):
                written = modified
                tune.report(rows[-1])


def _stop_with_parent() -> None:
    """So that a run saves and ends even if the sweep is killed."""
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
