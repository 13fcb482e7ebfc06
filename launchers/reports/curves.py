"""A run's training curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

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
