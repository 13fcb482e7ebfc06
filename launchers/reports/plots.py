"""Plots of the protocols' trials, for one policy or several of one robot."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from sinew.conf.robot import Robot
from sinew.tasks.evaluation import field, protocols
from sinew.tasks.evaluation.trial import Trace
from sinew.tasks.robots.plant import FALLEN_TILT, tilt

STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
STUDENT_95 = 2.776  # two-sided, for the mean of five trials
SHOWN = 2.0  # s of a periodic signal
LATENT_POINTS = 250  # of each kind of ground

type Policies = Mapping[str, Sequence[Trace]]


@contextmanager
def panels(path: Path, title: str, rows: int, columns: int = 1) -> Iterator[np.ndarray]:
    """Yield a flat array of axes, then save them with a legend of the first one's labels."""
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((max(8, 3.6 * columns), 1.4 + 2.2 * rows), layout="constrained")
        axes = figure.subplots(rows, columns, squeeze=False).ravel()
        yield axes
        handles, labels = axes[0].get_legend_handles_labels()
        figure.legend(
            handles, labels, loc="outside upper center", ncols=4, frameon=False, title=title, title_fontsize=11
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=110)


def draw_trials(traces: Mapping[str, Mapping[str, Sequence[Trace]]], robot: Robot, report: Path) -> None:
    """`traces` holds each policy's trials, by its label and then by protocol."""
    for protocol, plots in PLOTS.items():
        if policies := {label: runs[protocol] for label, runs in traces.items() if protocol in runs}:
            for plot in plots:
                plot(policies, robot, report)


def _tracking(policies: Policies, robot: Robot, report: Path) -> None:
    with panels(report / "tracking.png", "Mean velocity of each trial against its command (simulated)", 1, 3) as axes:
        for index, name in enumerate(("forward, m/s", "sideways, m/s", "yaw, rad/s")):
            for label, traces in policies.items():
                commands = [trace.trial.commands[0][index] for trace in traces]
                axes[index].plot(commands, [protocols.mean_motion(trace)[index] for trace in traces], ".", label=label)
            axes[index].axline((0, 0), slope=1, color="grey", linewidth=0.7)
            axes[index].set(xlabel=f"commanded {name}", ylabel="measured")


def _feet(policies: Policies, robot: Robot, report: Path) -> None:
    speed = protocols.COMMANDS[0][0]
    with panels(report / "gait.png", f"Height of the feet at {speed} m/s (simulated)", len(policies)) as axes:
        for axis, (label, (trace, *_)) in zip(axes, policies.items(), strict=True):
            rows = trace.after(trace.time[-1] - SHOWN)
            for foot, points in zip(robot.feet, protocols.foot_points(trace, robot).swapaxes(0, 1), strict=True):
                axis.plot(trace.time[rows], 100 * points[rows, 2], label=foot.body)
            axis.set(title=label, xlabel="s", ylabel="cm")


def _speed(policies: Policies, robot: Robot, report: Path) -> None:
    """The paper's Figure 11, at every speed."""
    title = "Forward speed: mean of the trials with its 95% interval, zero after a fall (simulated)"
    with panels(report / "speed.png", title, 2, 2) as axes:
        for axis, speed in zip(axes, protocols.SPEEDS, strict=True):
            for label, traces in policies.items():
                trials = protocols.at_speed(traces, speed)
                time = np.arange(0, trials[0].trial.seconds, trials[0].period)
                speeds = np.array([np.interp(time, run.time, run["velocity"][:, 0], right=0) for run in trials])
                mean, spread = speeds.mean(0), STUDENT_95 * speeds.std(0, ddof=1) / np.sqrt(len(trials))
                axis.plot(time, mean, linewidth=0.8, label=label)
                axis.fill_between(time, mean - spread, mean + spread, alpha=0.25)
            axis.axhline(speed, color="grey", linestyle="--")
            axis.set(title=f"{speed} m/s", xlabel="s", ylabel="m/s")


def _actions(policies: Policies, robot: Robot, report: Path) -> None:
    """Figure 12."""
    joints = _busiest_joints(protocols.at_speed(next(iter(policies.values())), protocols.SMOOTHNESS_SPEED)[0], robot)
    title = f"Actions at {protocols.SMOOTHNESS_SPEED} m/s (simulated)"
    with panels(report / "actions.png", title, len(joints)) as axes:
        for axis, joint in zip(axes, joints, strict=True):
            for label, traces in policies.items():
                trace = protocols.at_speed(traces, protocols.SMOOTHNESS_SPEED)[0]
                rows = trace.after(trace.time[-1] - SHOWN)
                axis.plot(trace.time[rows] - trace.time[rows][0], trace["action"][rows, joint], label=label)
            axis.set(xlabel="s", ylabel=robot.labels[joint])


def _terrain(policies: Policies, robot: Robot, report: Path) -> None:
    """Figure 14."""
    if not (shown := _with_output(policies, "foot_heights")):
        return
    title = "Estimated terrain height and leg motion; the stairs are shaded (simulated)"
    with panels(report / "terrain_estimate.png", title, 2, len(shown)) as axes:
        for (top, bottom), (label, (trace, *_)) in zip(axes.reshape(2, -1).T, shown.items(), strict=True):
            heights = trace["output/foot_heights"].reshape(len(trace.time), len(robot.feet), -1).max(2)
            for foot, height in zip(robot.feet, heights.T, strict=True):
                top.plot(trace.time, height, label=foot.body)
            for joint in _busiest_joints(trace, robot):
                bottom.plot(trace.time, trace["joint_pos"][:, joint], label=robot.labels[joint])
            top.set(title=label, ylabel="highest ground by the foot,\nm above it")
            bottom.set(xlabel="s", ylabel="rad")
            bottom.legend(loc="upper left")
            for axis in (top, bottom):
                shade = {"transform": axis.get_xaxis_transform(), "color": "0.9"}
                axis.fill_between(trace.time, 0, 1, where=protocols.on_course(trace), **shade)


def _pitch(policies: Policies, robot: Robot, report: Path) -> None:
    """Figure 15."""
    with panels(report / "stairs_pitch.png", "Pitch in every trial; the stairs are shaded (simulated)", 1) as (axis,):
        for index, (label, traces) in enumerate(policies.items()):
            for trace in traces:
                (line,) = axis.plot(trace["qpos"][:, 0], trace["pitch"], f"C{index}", linewidth=0.7, alpha=0.6)
            line.set_label(label)
        assert trace.trial.course
        axis.axvspan(0, trace.trial.course.length, color="0.9")
        axis.set(xlabel="m from the first step", ylabel="rad, nose down")


def _latent(policies: Policies, robot: Robot, report: Path) -> None:
    """Figure 16."""
    from sklearn.manifold import TSNE  # takes a second, which a policy scored on flat ground should not wait for

    latents = {}
    for label, traces in _with_output(policies, "latent").items():
        flat = np.concatenate([run["output/latent"][run.after(1) & (run["qpos"][:, 0] < 0)] for run in traces])
        stairs = np.concatenate([run["output/latent"][protocols.on_course(run)] for run in traces])
        if min(len(flat), len(stairs)) >= LATENT_POINTS:
            random = np.random.default_rng(0)
            latents[label] = np.concatenate([random.choice(part, LATENT_POINTS, False) for part in (flat, stairs)])
    if not latents:
        return
    with panels(report / "latent.png", "The implicit latent, by t-SNE (simulated)", 1, len(latents)) as axes:
        for axis, (label, latent) in zip(axes, latents.items(), strict=True):
            points = TSNE(init="random", max_iter=500, random_state=0).fit_transform(latent)
            for ground, part in zip(("flat", "stairs"), np.split(points, 2), strict=True):
                axis.plot(*part.T, ".", markersize=4, label=ground)
            axis.set(title=label, xticks=[], yticks=[])


def _field(policies: Policies, robot: Robot, report: Path) -> None:
    """Where it fails: how far each trial tilted, and a cross with the reason where one did not pass."""
    with panels(report / "field.png", "Tilt in every field trial (simulated)", 2, 4) as axes:
        for index, (label, traces) in enumerate(policies.items()):
            for axis, (name, repeats) in zip(axes, field.by_name(traces).items(), strict=False):
                for trace in repeats:
                    tilts = [tilt(quat) for quat in trace["qpos"][:, 3:7]]
                    (line,) = axis.plot(trace.time, tilts, f"C{index}", linewidth=0.7, alpha=0.6)
                    if why := field.failure(trace, robot):
                        axis.plot(trace.time[-1], tilts[-1], f"C{index}x")
                        axis.text(
                            0.98,
                            0.95 - 0.08 * len(axis.texts),
                            why,
                            ha="right",
                            va="top",
                            color=f"C{index}",
                            transform=axis.transAxes,
                        )
                line.set_label(label)
                axis.set(title=name, xlabel="s", ylabel="rad", ylim=(0, FALLEN_TILT))


def _busiest_joints(trace: Trace, robot: Robot) -> list[int]:
    """The joint of each group that moves most."""
    groups, motion = np.array(robot.column("group")), trace["joint_pos"].std(0)
    return [int(np.where(groups == group, motion, -1).argmax()) for group in dict.fromkeys(groups)]


def _with_output(policies: Policies, name: str) -> Policies:
    return {label: traces for label, traces in policies.items() if f"output/{name}" in traces[0].rows}


PLOTS = {
    "tracking": (_tracking, _feet),
    "running": (_speed, _actions),
    "stairs": (_terrain, _pitch, _latent),
    "field": (_field,),
}
