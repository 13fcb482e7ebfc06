"""The folder that a command writes, and the lines that it ends with."""

import csv
import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from sinew.conf.errors import UserError


def new_folder(out: str | None, label: str) -> Path:
    """Create `out`, or a fresh folder under runs/. Nothing that exists is overwritten."""
    try:
        if out is None:
            Path("runs").mkdir(exist_ok=True)
            folder = Path(mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-{label}-", dir="runs"))
            folder.chmod(folder.parent.stat().st_mode)
        else:
            folder = Path(out).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot create the folder {error.filename}: {error.strerror}.") from None
    if any(folder.iterdir()):
        resume = f", or continue it with resume={out}" if (folder / "checkpoints").is_dir() else ""
        raise UserError(f"out={out} is not empty. Name a new folder{resume}.")
    return folder.resolve()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It replaces `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".partial-{path.name}")
    try:
        yield aside
        with aside.open("rb") as file:
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_summary(folder: Path, figures: Mapping[str, Any]) -> None:
    with atomic(folder / "summary.json") as path:
        path.write_text(json.dumps(dict(figures), indent=2) + "\n")


def read_rows(folder: Path) -> list[dict[str, float]]:
    """The figures of each iteration of a run."""
    path = folder / "metrics.csv"
    if not path.is_file():
        return []
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [{key: (int if key == "steps" else float)(value) for key, value in row.items() if value} for row in rows]


def conclude(figures: Mapping[str, Any], folder: Path, *next_command: str) -> None:
    """Print the result, its folder and the command that comes next."""
    width = max(map(len, figures), default=0)
    print()
    for name, value in figures.items():
        print(f"  {name:{width}}  {value:.4g}" if isinstance(value, float) else f"  {name:{width}}  {value}")
    print(f"\nWritten to {folder}")
    if next_command:
        print(f"Next: {shlex.join(['sinew', *next_command])}")
