"""The folder that a command writes, and the lines that it ends with."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from filelock import FileLock, Timeout

from sinew.conf.errors import UserError
from sinew.conf.files import atomic
from sinew.conf.runs import CONFIG, PAGE, SUMMARY

LOCK = ".lock"
STARTING = ".starting"  # marks a folder whose run was stopped before it had all its inputs, and may start again


def new_folder(out: str | None, label: str) -> Path:
    """Create `out`, or a fresh folder under runs/. Nothing that exists is overwritten."""
    try:
        if out is None:
            Path("runs").mkdir(exist_ok=True)
            folder = Path(mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-{file_name(label)}-", dir="runs"))
            folder.chmod(folder.parent.stat().st_mode)
        else:
            folder = Path(out).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot create the folder {error.filename}: {error.strerror}.") from None
    if {path.name for path in folder.iterdir()} - {LOCK} and not (folder / STARTING).exists():
        resume = f", or continue it with resume={out}" if (folder / CONFIG).is_file() else ""
        raise UserError(f"out={out} is not empty. Name a new folder{resume}.")
    return folder.resolve()


def file_name(text: str) -> str:
    """The user's text as part of one file's name."""
    return re.sub(r"[^\w-]", "_", text)[:60].lstrip("-")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise UserError(f"{folder} is being trained by another process.") from None
    with lock:
        yield


def write_summary(folder: Path, metrics: Mapping[str, Any]) -> None:
    with atomic(folder / SUMMARY) as path:
        path.write_text(json.dumps(dict(metrics), indent=2) + "\n")


def conclude(metrics: Mapping[str, Any], folder: Path, *next_command: str) -> None:
    """Print the result, its folder and the command that comes next."""
    width = max(map(len, metrics), default=0)
    print()
    for name, value in metrics.items():
        print(f"  {name:{width}}  {value:.4g}" if isinstance(value, float) else f"  {name:{width}}  {value}")
    print(f"\nWritten to {folder}")
    if (folder / PAGE).is_file():
        print(f"The report is {folder / PAGE}")
    if next_command:
        print(f"Next: {shlex.join(['sinew', *next_command])}")
