"""The scores and the plots of an adaptation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from sinew.conf.adapt import Adapt, Box
from sinew.conf.robot import Robot
from sinew.conf.runs import FROZEN
from sinew.launchers.reports.video import film
from sinew.tasks.evaluation.parity import ANGLES, COMMANDS, SPEEDS, Tracking, cross_slots, track
from sinew.tasks.evaluation.trial import Subject, Trial
from sinew.tasks.robots.shoes import shoe_edit

COLOURS = ("C0", "C2", "C3")  # the paper's: barefoot, shod, adapted
TOUR = Trial([(0.6, 0, 0), (-0.6, 0, 0), (0, 0.4, 0)], seconds=6.0)


def score_adaptation(folder: Path, robot: Robot, settings: Adapt, bare: Tracking) -> dict[str, Any]:
    """Of a run's frozen and adapted policies. Also writes their plot and their video."""
    print(f"Scoring the exported policy on a simulated robot in shoe={settings.shoe}.", flush=True)
    frozen, adapted, report = folder / FROZEN, folder / "policy", folder / "report"
    report.mkdir(exist_ok=True)
    shod = [shoe_edit(settings.shoe, robot)]
    subjects = {
        "bare": Subject(frozen, robot),
        "before": Subject(frozen, robot, edits=shod),
        "after": Subject(adapted, robot, edits=shod),
    }
    before = track(subjects["before"])
    after = track(subjects["after"]) if settings.method_class else before
    draw_polar({"barefoot": bare, "shod": before, "adapted": after}, report / "polar.png")
    if settings.video:
        film({name: subjects[name] for name in ("before", "after")}, report / "video.mp4", TOUR)
    return {
        "parity/before": before.parity(bare),
        "parity/after": after.parity(bare),
        "error/bare": bare.error,
        "error/before": before.error,
        "error/after": after.error,
        "scored_falls/before": before.falls,
        "scored_falls/after": after.falls,
    } | {f"slots/{key}": cross_slots(subject) for key, subject in subjects.items()}


def practice(rows: list[dict[str, float]]) -> dict[str, float]:
    """The error on the robot that learned, exploration included: over the first tenth of the run, and the last."""
    if len(rows) < 2:
        return {}
    lengths = np.diff([int(row["steps"]) for row in rows], prepend=0)
    errors = np.repeat([row["train/velocity_error"] for row in rows], lengths)
    count = max(1, len(errors) // 10)
    return {"practice/first": float(np.mean(errors[:count])), "practice/last": float(np.mean(errors[-count:]))}


def regressions(metrics: Mapping[str, Any], real: bool) -> list[str]:
    """The ways in which the adapted policy is worse than the one that was given."""
    pairs = [("parity/before", "parity/after", -1), ("error/before", "error/after", 1)]
    pairs += [("scored_falls/before", "scored_falls/after", 1)]
    if real and "practice/first" in metrics:
        pairs.append(("practice/first", "practice/last", 1))
    return [
        f"{after} is {metrics[after]:.3g} and {before} {metrics[before]:.3g}"
        for before, after, sign in pairs
        if sign * (metrics[after] - metrics[before]) > 0
    ]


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
