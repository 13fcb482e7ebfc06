"""Every measurement is a process of its own, timed from outside."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

from sinew.conf.runs import read_rows

type Row = dict[str, Any]

CHECKOUT = Path(__file__).parents[1]
SINEW = (sys.executable, "-m", "sinew.launchers.cli")
POLL = 0.02  # s
PROGRESS = re.compile(r"% .* left ")  # a trainer prints it when its first iteration ends
SAMPLING = 0.02  # the share of one core that reading memory may take


class Failed(Exception):
    """A measured process ended badly. The text names its log."""


@dataclass
class Usage:
    seconds: float = 0.0
    memory: float = 0.0  # GB: the peak PSS of the process and all its descendants
    first_iteration: float | None = None  # s from the command to that iteration's end


@contextmanager
def start(command: Sequence[str], log: Path) -> Iterator[psutil.Popen]:
    """Runs beside its log, with an MLflow store there, and does not outlive the block."""
    inherited = {key: value for key, value in os.environ.items() if key not in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI")}
    environment = inherited | {"PYTHONPATH": str(CHECKOUT)}
    with log.open("w") as file:
        process = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, cwd=log.parent, env=environment
        )
    try:
        yield process
    finally:
        for member in _tree(process):
            with suppress(psutil.Error):
                member.kill()
        process.wait()


def run(command: Sequence[str], log: Path, memory: bool = False, status: int = 0) -> Usage:
    usage, began, due = Usage(), time.monotonic(), 0.0
    with start(command, log) as process:
        while process.poll() is None:
            now = time.monotonic()
            if usage.first_iteration is None and PROGRESS.search(log.read_text(errors="replace")):
                usage.first_iteration = now - began
            if memory and now > due:
                usage.memory = max(usage.memory, sum(map(_pss, _tree(process))) / 1e9)
                due = now + (time.monotonic() - now) / SAMPLING
            time.sleep(POLL)
        usage.seconds = time.monotonic() - began
        if process.returncode != status:
            raise Failed(f"see {log}")
    return usage


def watch(command: Sequence[str], log: Path, file: Path, limit: float) -> Iterator[float]:
    """Yields the process's age whenever it replaces `file`, for `limit` seconds.

    The process and its clock stand still until the next value is asked for.
    """
    began, seen = time.monotonic(), None
    with start(command, log) as process:
        while (age := time.monotonic() - began) < limit:
            status = process.poll()
            if file.exists() and (stamp := file.stat().st_mtime_ns) != seen:
                seen = stamp
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                yield age
                with suppress(psutil.NoSuchProcess):
                    process.resume()
                began = time.monotonic() - age
            if status:
                raise Failed(f"see {log}")
            if status == 0:
                return
            time.sleep(POLL)


def attempt(label: Row, measure: Callable[..., Row], *arguments: Any) -> Row:
    """One failure should not cost the measurements after it."""
    try:
        return label | measure(*arguments)
    except Failed as error:
        return label | {"failed": str(error)}


def training(out: Path, iterations: int, overrides: Sequence[str], prefix: Sequence[str] = ()) -> Row:
    """The costs of `train-loco`'s iterations after the first, which loads kernels and records the graphs."""
    budget = [f"ppo.iterations={iterations}", "score=false", f"out={out}"]
    run([*prefix, *SINEW, "train-loco", *overrides, *budget], out.with_suffix(".log"))
    first, *rest = read_rows(out)
    seconds = rest[-1]["seconds"] - first["seconds"]
    return {
        "steps/s": (rest[-1]["steps"] - first["steps"]) / seconds,
        "iteration ms": 1e3 * seconds / len(rest),
        **{f"{phase} ms": 1e3 * fmean(row[f"time/{phase}"] for row in rest) for phase in ("rollout", "update")},
    }


def _tree(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _pss(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.Error:  # it has just ended
        return 0
