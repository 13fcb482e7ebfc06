"""A sweep's table: each metric's mean and deviation over the seeds, for each setting."""

import csv
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

from sinew.conf.files import atomic
from sinew.launchers.reports import page
from sinew.launchers.reports.figures import RESULTS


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


def write_table(table: Mapping[str, Mapping[str, Cell]], folder: Path) -> None:
    """As CSV, as a page and on the terminal. Every label starts with a key, so no cell is taken for a formula."""
    with atomic(folder / "table.csv") as aside, aside.open("w", newline="") as file:
        rows = [(label, key, *cell) for label, cells in table.items() for key, cell in cells.items()]
        csv.writer(file).writerows([("setting", "figure", "mean", "std", "runs"), *rows])
    keys = dict.fromkeys(key for cells in table.values() for key in cells)
    lines = {key: [str(column.get(key, "")) for column in table.values()] for key in keys}
    first = [[figure.title, *lines[key]] for key, figure in RESULTS.items() if key in lines]
    parts = [page.table(["", *table], each) for each in (first, [[key, *cells] for key, cells in lines.items()])]
    page.write_page(folder, "A sweep", "Each figure's mean and standard deviation over the seeds.", parts)
    shown = Table("figure", *table)
    for key, cells in lines.items():
        shown.add_row(key, *cells)
    Console(markup=False).print(shown)
