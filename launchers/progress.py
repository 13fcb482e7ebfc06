"""How a run is going, on the terminal."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Self

from rich import progress
from rich.console import Console

from sinew.launchers.tracking.logger import MetricsLogger
from sinew.lightning_modules.budget import spent

SHOWN = {
    "reward/mean": "reward {:.3g}",
    "train/velocity_error": "error {:.2f} m/s",
    "terrain/level": "level {:.1f}",
    "train/rmse": "rmse {:.4f} rad",
}
LINE_EVERY = 10.0  # s, where the output is not a terminal


class ProgressLogger(MetricsLogger):
    """A logger and not a callback, so that it can show what workers on other machines log."""

    def __init__(self, budget: int | None, minutes: float | None) -> None:
        super().__init__()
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

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if "steps" not in metrics:
            return
        steps, seconds = metrics["steps"], metrics["seconds"]
        done = min(1.0, spent(steps - metrics.get("steps_held", 0), seconds, self.budget, self.minutes))
        left = timedelta(seconds=round(seconds * (1 - done) / done))
        parts = [f"{done:4.0%}", f"{left} left", f"{steps:,.0f} steps", f"{metrics['steps_per_second']:,.0f}/s"]
        text = "  ".join(parts + [form.format(metrics[key]) for key, form in SHOWN.items() if key in metrics])
        if self.console.is_terminal:
            self.bar.update(self.task, completed=done, description=text, refresh=True)
        elif seconds - self.printed >= LINE_EVERY or done == 1:
            self.console.print(text, soft_wrap=True)
            self.printed = seconds
