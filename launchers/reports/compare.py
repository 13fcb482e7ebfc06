"""Sets runs side by side: their training curves, and one table of every figure."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sinew.launchers.reports.curves import Rows
from sinew.launchers.reports.plots import panels
from sinew.tasks.evaluation.protocols import Metrics

CURVES = {
    "reward/mean": "reward",
    "reward/track_velocity": "velocity_reward",
    "terrain/level": "terrain_level",
    "time/update": "update_seconds",
}
CONVERGED = 0.8  # share of the final reward
FINAL = 0.1  # share of the iterations whose mean is the final reward
SMOOTHED = 0.02  # share of them, each way, that a reward is averaged over before it counts as converged


def training_metrics(rows: Rows) -> Metrics:
    """The paper's Tables 7 and 8 and its Figure 9: means over the whole of training, and the time to converge."""
    curves = _columns(rows)
    metrics = {f"training/{name}": curves[name][-1] for name in ("steps", "seconds")}
    for column, name in CURVES.items():
        if column in curves:
            metrics[f"training/{name}"] = float(np.nanmean(curves[column]))
    if "reward/mean" in curves:
        reward = np.array(curves["reward/mean"])
        final = np.nanmean(reward[-max(1, round(FINAL * len(reward))) :])
        reach = int(SMOOTHED * len(reward))
        reward = np.array([np.nanmean(reward[max(0, i - reach) : i + reach + 1]) for i in range(len(reward))])
        good = reward >= final - (1 - CONVERGED) * abs(final)
        # Counted from the worst iteration: in the first ones no robot has had the time to fall.
        worst = 0 if good.all() else int(np.nanargmin(reward))
        iteration = worst + int(np.argmax(good[worst:]))
        metrics["training/iterations_to_80"] = iteration + 1
        metrics["training/steps_to_80"] = curves["steps"][iteration]
    return metrics


def draw_curves(rows: Mapping[str, Rows], report: Path) -> None:
    """Figures 6 to 9."""
    runs = {label: _columns(own) for label, own in rows.items()}
    columns = [column for column in CURVES if any(column in curves for curves in runs.values())]
    if not columns:
        return
    with panels(report / "training.png", "Training", 1, len(columns)) as axes:
        for axis, column in zip(axes, columns, strict=True):
            for index, (label, curves) in enumerate(runs.items()):
                if column in curves:
                    axis.plot(curves["steps"], curves[column], f"C{index}", linewidth=1, label=label)
            axis.set(xlabel="environment steps", ylabel=column)


def table(runs: Mapping[str, Metrics]) -> str:
    """Markdown, with a row for each figure and a column for each run."""
    names = dict.fromkeys(name for metrics in runs.values() for name in metrics)
    rows = [["figure", *map(_literal, runs)]]
    rows += [[_literal(name), *(_number(metrics.get(name)) for metrics in runs.values())] for name in names]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def _columns(rows: Rows) -> dict[str, list[float]]:
    return {
        key: [row.get(key, np.nan) for row in rows]
        for key in ("steps", "seconds", *CURVES)
        if any(key in row for row in rows)
    }


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _literal(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~!]|\b_|_\b)", r"\\\1", " ".join(text.split()))
