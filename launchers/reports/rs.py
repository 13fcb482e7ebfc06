"""What an engineer looks at after train-rs: a page of traces and parameters, and a calibrated MJCF."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from sinew.conf.files import atomic
from sinew.conf.robot import Robot
from sinew.datamodules.evidence import Evidence
from sinew.datamodules.logs.activity import totals
from sinew.launchers.reports.page import embedded, folded, section, table, write_page
from sinew.launchers.reports.plots import panels
from sinew.tasks.rs.estimate import Parameter
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import Windows, rms, rmse_metrics

COLOURS = {"nominal": "C1", "calibrated": "C2", "refined": "C0"}
UNITS = {"armature": "kg m²", "damping": "N m s/rad", "friction": "N m", "delay": "s", "mass": "kg"}
UNITS |= {f"place_{axis}": "m" for axis in "xyz"}
MODELS = (
    "The logged targets are replayed in three simulations, and their joints' angles are compared with the logged ones. "
    "Nominal is the model as it was given. Calibrated has the fitted parameters. Refined also has the RS policy, and "
    "is what train-loco trains in. The figures are RMSEs in rad, and cut is the share of the nominal one that is gone. "
    "Low and high are the slower and the faster half of the windows."
)
PARAMETERS = (
    "Armature is a motor's inertia at its joint, damping a torque that grows with speed, and friction one that does "
    "not. Mass and place are of a load on the base. Tinted rows are doubtful."
)
TRACES = "Grey is the log. The nearer a coloured line is to it, the better that simulation is."


def score(
    replay: Replay,
    rs: RsModel,
    kinds: Sequence[Windows],
    folder: Path,
    origin: str,
    parameters: Sequence[Parameter] = (),
    evidence: Evidence | None = None,
) -> dict[str, float]:
    """The `rmse/*` metrics, overall ones last. Beside walking, those of hanging are under `hanging/`.

    Also writes `folder`'s report. `origin` is a sentence on where the windows came from.
    """
    robot, report = replay.robot, folder / "report"
    models = {"nominal": RsModel.nominal(robot), "calibrated": replace(rs, policy=None), "refined": rs}
    page: list[str] = []
    result: dict[str, float] = {}
    pictures = []
    for windows, prefix, picture in zip(kinds, ("", "hanging/"), ("traces.png", "hanging.png"), strict=False):
        errors = {name: replay.error(windows, model) for name, model in models.items()}
        metrics: dict[str, float] = {}
        for name, error in errors.items():
            metrics |= rmse_metrics(name, error, windows, robot.column("group"))
        result = {prefix + key: value for key, value in metrics.items()} | result
        page += _errors(robot, windows, errors, metrics)
        _draw_traces(report / picture, robot, windows, errors)
        pictures.append(embedded(report / picture, "Logged and simulated positions of each joint"))
    page += _parameters(parameters) if parameters else []
    page += _walks(evidence) if evidence and evidence.walking else []
    write_page(folder, f"RS model of {robot.name}", origin, [*page, section("Traces", TRACES), *pictures])
    overall = {f"rmse/{name}": result.pop(f"rmse/{name}") for name in models}
    return result | overall


def _errors(
    robot: Robot, windows: Windows, errors: Mapping[str, np.ndarray], metrics: Mapping[str, float]
) -> list[str]:
    parts = [key.removeprefix("rmse/nominal") for key in metrics if key.startswith("rmse/nominal")]
    by_group = {part.strip("/") or "all": [metrics[f"rmse/{name}{part}"] for name in errors] for part in parts}
    by_joint = {
        label: [rms(error[..., joint]) for error in errors.values()] for joint, label in enumerate(robot.labels)
    }
    kind = "walking" if windows.walking else "hanging"
    return [
        section(f"The fit, over {len(windows)} windows of {windows.seconds:g} s, {kind}", MODELS),
        table(["", *errors, "cut"], _error_rows(by_group)),
        folded("Each joint", table(["", *errors, "cut"], _error_rows(by_joint))),
    ]


def _parameters(parameters: Sequence[Parameter]) -> list[str]:
    header = ["joint", "parameter", "nominal", "fitted", "standard error", "unit", ""]
    ordered = sorted(parameters, key=lambda row: (row.joint not in ("base", "all"), not row.doubt))
    rows = [
        [row.joint, row.name, *(f"{x:.3g}" for x in (row.nominal, row.value, row.spread)), UNITS[row.name], row.doubt]
        for row in ordered
    ]
    return [
        section("Calibration", f"{PARAMETERS} {doubts(parameters)}"),
        table(header, rows, [bool(row.doubt) for row in ordered]),
    ]


def _walks(evidence: Evidence) -> list[str]:
    ranges = [[name, *(f"{value:.2f}" for value in limits)] for name, limits in evidence.covered.items()]
    parts = [
        [part.source, f"{part.start:.1f}", f"{part.start + part.seconds:.1f}", part.activity] for part in evidence.parts
    ]
    return [
        section("What the walking covered", "Beyond these speeds and loads, the model is a guess."),
        table(["", "from", "to"], ranges),
        section("Parts of the logs", f"{totals(evidence.parts)}. Only walking and hanging are fitted."),
        folded("Each part", table(["file", "from, s", "to, s", ""], parts)),
    ]


def doubts(parameters: Sequence[Parameter]) -> str:
    if names := [f"{row.joint} {row.name}" for row in parameters if row.doubt]:
        return f"The logs do not pin down {', '.join(names)}. Faster and more varied motion of those joints would help."
    return "The logs pin down every parameter."


def write_mjcf(path: Path, robot: Robot, rs: RsModel) -> None:
    """The user's own MJCF with the fitted joints and load. The delay is noted in it, for their controller to apply."""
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
