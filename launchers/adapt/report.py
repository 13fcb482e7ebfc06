"""The plots of an adaptation."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from sinew.conf.adapt import Box
from sinew.launchers.adapt.parity import ANGLES, COMMANDS, SPEEDS, Tracking

COLOURS = ("C0", "C2", "C3")  # the paper's: barefoot, shod, adapted


def draw_polar(trackings: Mapping[str, Tracking], path: Path) -> None:
    """The paper's Figure 4."""
    figure = Figure((11, 4.6), layout="constrained")
    around = [*range(len(ANGLES)), 0]
    for row, speed in enumerate(SPEEDS):
        axes = figure.add_subplot(1, len(SPEEDS), row + 1, projection="polar", theta_offset=np.pi / 2)
        commanded = np.linalg.norm(COMMANDS, axis=1).reshape(len(SPEEDS), -1)[row]
        axes.plot(ANGLES[around], commanded[around], "k--", linewidth=0.8, label="command")
        for colour, (label, tracking) in zip(COLOURS, trackings.items(), strict=True):
            along = tracking.along.reshape(len(SPEEDS), -1)[row].clip(0)
            axes.plot(ANGLES[around], along[around], f"{colour}.-", label=label)
        axes.set(title=f"{speed} m/s", xticks=ANGLES[::2], xticklabels=["forward", "left", "back", "right"])
        axes.set_ylim(bottom=0)
    figure.suptitle("Speed in the commanded direction, m/s (simulated)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def draw_path(positions: np.ndarray, box: Box, simulated: bool, path: Path) -> None:
    figure = Figure((7, 4.6), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel="m", ylabel="m")
    axes.set_title("The base's path in the box" + " (simulated)" * simulated)
    axes.add_patch(Rectangle((-box.half_length, -box.half_width), 2 * box.half_length, 2 * box.half_width, fill=False))
    dots = axes.scatter(positions[:, 0], positions[:, 1], s=1, c=np.arange(len(positions)), linewidths=0)
    figure.colorbar(dots, label="step")
    figure.savefig(path, dpi=100)
