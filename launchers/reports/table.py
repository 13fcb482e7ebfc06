"""A sweep's table: each metric's mean and deviation over the seeds, for each setting."""

import csv
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

from sinew.conf.files import atomic


class Cell(NamedTuple):
    mean: float
    std: float | None  # the sample deviation, if there are several runs
    runs: int

    def __str__(self) -> str:
        return f"{self.mean:.4g}" + (f" ± {self.std:.2g}" if self.std else "")


def summarise(summaries: Sequence[Mapping[str, Any]]) -> dict[str, Cell]:
    columns: dict[str, list[float]] = {}
    for summary in summaries:
        for key, value in summary.items():
            if isinstance(value, int | float):
                columns.setdefault(key, []).append(value)
    return {
        key: Cell(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None, len(values))
        for key, values in columns.items()
    }


def write_table(table: Mapping[str, Mapping[str, Cell]], path: Path) -> None:
    """Write it, and print it. Every label starts with a key, so no cell can be taken for a formula."""
    with atomic(path) as aside, aside.open("w", newline="") as file:
        rows = [(label, key, *cell) for label, cells in table.items() for key, cell in cells.items()]
        csv.writer(file).writerows([("setting", "figure", "mean", "std", "runs"), *rows])
    shown = Table("figure", *table)
    for key in {key: None for cells in table.values() for key in cells}:
        shown.add_row(key, *(str(column.get(key, "")) for column in table.values()))
    Console(markup=False).print(shown)
