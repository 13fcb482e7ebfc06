"""What an engineer looks at after train-rs: a page of traces and parameters, and a calibrated MJCF."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

import mujoco
import numpy as np

from sinew.conf.files import atomic
from sinew.conf.robot import Robot
from sinew.launchers.reports.plots import panels
from sinew.tasks.rs.calibrate import Parameter
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import Windows, rms, rmse_metrics

COLOURS = {"nominal": "C1", "calibrated": "C2", "refined": "C0"}
UNITS = {"armature": "kg m²", "damping": "N m s/rad", "friction": "N m", "delay": "s"}
STYLE = (
    "body{font-family:sans-serif;margin:2em auto;max-width:75em}img{max-width:100%}table{border-collapse:collapse}"
    "td,th{padding:.2em .8em;text-align:right;border-bottom:1px solid #ddd}td:first-child{text-align:left}"
)


def score(
    replay: Replay, rs: RsModel, windows: Windows, folder: Path, origin: str, parameters: Sequence[Parameter] = ()
) -> dict[str, float]:
    """The `rmse/*` metrics, overall ones last. Also writes `folder`'s report."""
    robot = replay.robot
    models = {"nominal": RsModel.nominal(robot), "calibrated": replace(rs, policy=None), "refined": rs}
    errors = {name: replay.error(windows, model) for name, model in models.items()}
    result: dict[str, float] = {}
    for name, error in errors.items():
        result |= rmse_metrics(name, error, windows, robot.column("group"))
    write_report(folder / "report", robot, origin, windows, errors, result, parameters)
    overall = {f"rmse/{name}": result.pop(f"rmse/{name}") for name in models}
    return result | overall


def write_report(
    report: Path,
    robot: Robot,
    origin: str,
    windows: Windows,
    errors: Mapping[str, np.ndarray],
    metrics: Mapping[str, float],
    parameters: Sequence[Parameter] = (),
) -> None:
    """`errors` holds each model's over `windows`, and `origin` is a sentence on where those came from."""
    _draw_traces(report / "traces.png", robot, windows, errors)
    parts = [key.removeprefix("rmse/nominal") for key in metrics if key.startswith("rmse/nominal")]
    by_group = {part.strip("/") or "all": [metrics[f"rmse/{name}{part}"] for name in errors] for part in parts}
    by_joint = {
        label: [rms(error[..., joint]) for error in errors.values()] for joint, label in enumerate(robot.labels)
    }
    page = [
        f"<!doctype html><meta charset=utf-8><title>RS model</title><style>{STYLE}</style>",
        f"<h1>RS model of {escape(robot.name)}</h1><p>{escape(origin)}</p>",
        f"<h2>Position RMSE in rad, over {len(windows)} windows of 1 s</h2>",
        *(_table(["", *errors, "cut"], _error_rows(rows)) for rows in (by_group, by_joint)),
    ]
    if parameters:
        header = ["joint", "parameter", "nominal", "fitted", "standard error", "unit", ""]
        rows = [
            [
                row.joint,
                row.name,
                *(f"{x:.3g}" for x in (row.nominal, row.value, row.spread)),
                UNITS[row.name],
                row.doubt,
            ]
            for row in sorted(parameters, key=lambda row: not row.doubt)
        ]
        page += [f"<h2>Calibration</h2><p>{escape(doubts(parameters))}</p>", _table(header, rows)]
    page.append('<h2>Traces</h2><img src="traces.png" alt="Logged and simulated positions of each joint">')
    (report / "index.html").write_text("\n".join(page), encoding="utf-8")


def doubts(parameters: Sequence[Parameter]) -> str:
    if names := [f"{row.joint} {row.name}" for row in parameters if row.doubt]:
        return f"The logs do not pin down {', '.join(names)}. Faster and more varied motion of those joints would help."
    return "The logs pin down every parameter."


def write_mjcf(path: Path, robot: Robot, rs: RsModel) -> None:
    """The user's own MJCF with the fitted joints. The delay is noted in it, for their controller to apply."""
    spec = mujoco.MjSpec.from_file(robot.mjcf)
    rs.edit(spec)
    spec.add_numeric(name="sinew_target_delay", data=[rs.delay], size=1)
    if spec.meshes:
        spec.meshdir = str(Path(spec.modelfiledir, spec.meshdir).resolve())
    if any(texture.file for texture in spec.textures):
        spec.texturedir = str(Path(spec.modelfiledir, spec.texturedir).resolve())
    with atomic(path) as aside:
        aside.write_text(spec.to_xml(), encoding="utf-8")


def _draw_traces(path: Path, robot: Robot, windows: Windows, errors: Mapping[str, np.ndarray]) -> None:
    slow, fast = np.argsort(windows.speed, kind="stable")[[len(windows) // 4, 3 * len(windows) // 4]]
    with panels(path, "Open-loop replay of a typical slow and a typical fast window", len(robot.joints), 3) as axes:
        for joint, (label, row) in enumerate(zip(robot.labels, axes.reshape(-1, 3), strict=True)):
            for axis, window, title in zip(row, (slow, fast), ("slow", "fast"), strict=False):
                time, logged = windows.time[window], windows.position[window, :, joint]
                axis.plot(time, logged, color="0.7", linewidth=4, label="logged")
                for name, error in errors.items():
                    axis.plot(time, logged + error[window, :, joint], COLOURS[name], linewidth=1, label=name)
                axis.set(title=f"{label}, {title}", xlabel="s", ylabel="rad")
            for name, error in errors.items():
                row[2].plot(windows.time[fast], error[fast, :, joint], COLOURS[name], linewidth=1)
            row[2].set(title=f"{label}, fast: error", xlabel="s", ylabel="rad")


def _error_rows(rows: Mapping[str, Sequence[float]]) -> Iterable[list[str]]:
    for label, values in rows.items():
        yield [label, *(f"{value:.4f}" for value in values), f"{1 - values[-1] / values[0]:.0%}" if values[0] else ""]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

    return "\n".join(["<table>", line("th", header), *(line("td", row) for row in rows), "</table><br>"])
