"""A run's training curves: an overview, each reward term, and each kind of ground."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

CURVES = (
    "reward/mean",
    "train/velocity_error",
    "terrain/level",
    "train/rmse",
    "episode/falls",
    "command/top_speed",
    "loss/velocity",
    "ppo/std",
    "ppo/lr",
)
COLUMNS = 3
POINTS = 200  # of a curve; a longer run is averaged down to this many

type Rows = Sequence[Mapping[str, float]]


def draw_curves(rows: Rows, report: Path) -> None:
    """Write training.png, and rewards.png and terrain.png for a run that has such metrics."""
    logged = list(dict.fromkeys(key for row in rows for key in row))

    def under(prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): key for key in logged if key.startswith(prefix) and key not in CURVES}

    _draw(rows, {key: {key: key} for key in CURVES if key in logged}, report / "training.png", crowded=False)
    terms = under("reward/")
    gains = {name: key for name, key in terms.items() if sum(row.get(key, 0) for row in rows) > 0}
    costs = {name: key for name, key in terms.items() if name not in gains}
    _draw(rows, {"rewards, a second": gains, "penalties, a second": costs}, report / "rewards.png")
    grounds = {"level": under("terrain/level/"), "share of episodes that end in a fall": under("terrain/falls/")}
    _draw(rows, grounds, report / "terrain.png")


def _draw(rows: Rows, panels: Mapping[str, Mapping[str, str]], path: Path, crowded: bool = True) -> None:
    """`panels` gives, by each one's title, the key of each of its curves by label. `crowded` ones get a legend."""
    from matplotlib import colormaps  # half a second that the first step should not wait for
    from matplotlib.figure import Figure

    if not (panels := {title: curves for title, curves in panels.items() if curves}):
        return
    columns = len(panels) if crowded else COLUMNS
    lines = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(12, 4.5 if crowded else 2.8 * lines), layout="tight")
    for index, (title, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(lines, columns, index + 1, title=title, xlabel="steps")
        axes.set_prop_cycle(color=colormaps["tab20"](range(20)))
        for key in curves.values():
            points = np.array([(row["steps"], row[key]) for row in rows if key in row])
            means = np.array([part.mean(0) for part in np.array_split(points, min(len(points), POINTS))])
            axes.plot(*means.T, linewidth=1)
        if crowded:
            legend = axes.legend(axes.lines, list(curves), fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
            for label in legend.get_texts():
                label.set_parse_math(False)  # a term's name is the user's text
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=80)
