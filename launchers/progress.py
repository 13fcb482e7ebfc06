"""How a run is going: a bar while it trains, and its curves afterwards."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from rich import progress
from rich.console import Console

from sinew.launchers.worker import spent

SHOWN = {
    "reward/mean": "reward {:.3g}",
    "train/velocity_error": "error {:.2f} m/s",
    "terrain/level": "level {:.1f}",
    "train/rmse": "rmse {:.4f} rad",
}
CURVES = (*SHOWN, "episode/falls", "command/top_speed", "loss/velocity", "ppo/std", "ppo/lr")
LINE_EVERY = 10.0  # s, where the output is not a terminal


class Progress:
    def __init__(self, budget: int | None, minutes: float | None) -> None:
        self.budget, self.minutes, self.printed = budget, minutes, -LINE_EVERY
        self.console = Console(stderr=True, markup=False, highlight=False)
        columns = progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
        self.bar = progress.Progress(
            *columns, console=self.console, auto_refresh=False, disable=not self.console.is_terminal
        )
        self.task = self.bar.add_task("starting the simulation", total=1.0)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.bar.stop()

    def show(self, row: Mapping[str, float]) -> None:
        done = min(1.0, spent(row["steps"], row["seconds"], self.budget, self.minutes))
        left = timedelta(seconds=round(row["seconds"] * (1 - done) / done))
        parts = [f"{done:4.0%}", f"{left} left", f"{row['steps']:,.0f} steps", f"{row['steps_per_second']:,.0f}/s"]
        text = "  ".join(parts + [form.format(row[key]) for key, form in SHOWN.items() if key in row])
        if self.console.is_terminal:
            self.bar.update(self.task, completed=done, description=text, refresh=True)
        elif row["seconds"] - self.printed >= LINE_EVERY or done == 1:
            self.console.print(text, soft_wrap=True)
            self.printed = row["seconds"]


def draw_curves(rows: Sequence[Mapping[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure  # half a second that the first step should not wait for

    keys = [key for key in CURVES if any(key in row for row in rows)]
    if not keys:
        return
    figure = Figure(figsize=(12, 2.8 * -(-len(keys) // 3)), layout="tight")
    for index, key in enumerate(keys):
        axes = figure.add_subplot(-(-len(keys) // 3), 3, index + 1, title=key, xlabel="steps")
        axes.plot(*zip(*((row["steps"], row[key]) for row in rows if key in row), strict=True), linewidth=1)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=80)
