"""A run's report as one HTML page. It holds its own pictures and video, so it opens inside MLflow or from a mail."""

import mimetypes
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from sinew.conf.files import atomic
from sinew.conf.runs import PAGE
from sinew.launchers.reports.figures import results

STYLE = """
body {font-family: sans-serif; line-height: 1.4; margin: 2em auto; max-width: 70em; padding: 0 1em; background: white}
img, video {max-width: 100%}
table {border-collapse: collapse; margin-bottom: 1em}
td, th {padding: .2em .8em; text-align: left; border-bottom: 1px solid #ddd}
td:nth-child(-n+2) {white-space: nowrap}
.doubtful {background: #fff0c0}
"""
# The heading and the explanation of each file that a report may have, in the page's order.
MEDIA = {
    "video.mp4": ("Video", "The exported policy, in simulation."),
    "polar.png": ("Speed in each direction", "The nearer the adapted curve is to the barefoot one, the better."),
    "tracking.png": ("Tracking", "Each dot is a trial. On the line, the robot did just what it was told."),
    "field.png": ("Field trials", "A cross marks a trial that did not pass, with the reason."),
    "speed.png": ("Running", "The dashed line is the command."),
    "stairs_pitch.png": ("Stairs", "A level trunk gives flat lines."),
    "gait.png": ("Gait", "Even arches are a steady gait. A foot that stays low drags."),
    "training.png": ("Learning", "Training has noise and pushes, so its errors are above the scores."),
    "rewards.png": ("Each reward", "What the policy earned and what it paid, term by term."),
    "terrain.png": ("Each kind of ground", "A level that stops rising shows where the robot is stuck."),
    "path.png": ("The path", "Where the robot walked while it learned."),
}


def write_report(folder: Path, title: str, introduction: str, metrics: Mapping[str, Any]) -> None:
    """The result, then whichever video and plots the run has drawn, then every figure."""
    rows = [[figure.name, f"{value:.3g} {figure.unit}", figure.meaning] for figure, value in results(metrics)]
    parts = [table(["Result", "", ""], rows)] if rows else []
    for name, (heading, explanation) in MEDIA.items():
        if (file := folder / PAGE.with_name(name)).is_file():
            parts += [section(heading, explanation), embedded(file, heading)]
    every = [[key, f"{value:.4g}"] for key, value in metrics.items() if isinstance(value, int | float)]
    write_page(folder, title, introduction, [*parts, folded("Every figure, by its name in MLflow", table([], every))])


def write_page(folder: Path, title: str, introduction: str, parts: Iterable[str]) -> None:
    head = f"<!doctype html><meta charset=utf-8><title>{escape(title)}</title><style>{STYLE}</style>"
    with atomic(folder / PAGE) as aside:
        aside.write_text("\n".join([head, section(title, introduction, level=1), *parts]), encoding="utf-8")


def section(heading: str, explanation: str, level: int = 2) -> str:
    return f"<h{level}>{escape(heading)}</h{level}><p>{escape(explanation)}</p>"


def folded(summary: str, html: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{html}</details>"


def embedded(file: Path, description: str) -> str:
    source = f"data:{mimetypes.guess_type(file)[0]};base64,{b64encode(file.read_bytes()).decode()}"
    if file.suffix == ".mp4":
        return f'<video src="{source}" controls autoplay loop muted></video>'
    return f'<img src="{source}" alt="{escape(description)}">'


def table(header: Sequence[str], rows: Iterable[Sequence[str]], doubtful: Sequence[bool] = ()) -> str:
    """The rows that `doubtful` flags are tinted."""
    lines = ["<tr>" + "".join(f"<th>{escape(cell)}</th>" for cell in header)]
    for index, row in enumerate(rows):
        start = "<tr class=doubtful>" if index < len(doubtful) and doubtful[index] else "<tr>"
        lines.append(start + "".join(f"<td>{escape(cell)}</td>" for cell in row))
    return "\n".join(["<table>", *lines, "</table>"])
