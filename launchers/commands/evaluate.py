"""`sinew eval`: scores one run, or several side by side."""

import re
import time
from dataclasses import asdict
from pathlib import Path

from sinew.conf.checkpoints import load_checkpoint
from sinew.conf.errors import UserError
from sinew.conf.evaluate import CONDITIONS, Eval
from sinew.conf.runs import named_checkpoint, read_rows
from sinew.launchers.folder import conclude, new_folder
from sinew.launchers.policies import locate
from sinew.launchers.reports import compare
from sinew.launchers.reports.page import write_report
from sinew.launchers.reports.plots import draw_trials
from sinew.launchers.subjects import default_run, find_subject, terrain_of
from sinew.launchers.tracking.client import MlflowRun
from sinew.tasks.evaluation.protocols import trained_for
from sinew.tasks.evaluation.score import measure, run_protocols
from sinew.tasks.evaluation.trial import Subject


def evaluate(settings: Eval) -> None:
    started = time.monotonic()
    run = settings.run or default_run(settings)
    runs = [run] if Path(run).exists() else run.split(",")
    if len(runs) == 1 and locate(run)[1].get("command") == "train-rs":
        if keys := settings.given_keys(*CONDITIONS):
            raise UserError(f"{' and '.join(keys)} would change a policy's plant, and {run} is an RS model.")
        from sinew.launchers.commands.evaluate_rs import evaluate_rs  # imports PyTorch, which a policy does not need

        evaluate_rs(settings)
        return
    if settings.logs or settings.kp or settings.kd or settings.joint_order:
        raise UserError(f"logs=, kp=, kd= and joint_order= score one RS model, and {run} is not a run of train-rs.")
    subjects = _subjects(runs, settings)
    robot = next(iter(subjects.values())).robot
    folder = new_folder(settings.out, "eval")
    report = folder / "report"
    own = dict.fromkeys(name for run in runs for name in trained_for(robot, terrain_of(run)))
    several, protocols = len(subjects) > 1, settings.protocol_names or list(own)
    conditions = "".join(f", {key}" for key in settings.given_keys(*CONDITIONS))
    with MlflowRun(folder, {"command": "eval", **asdict(settings), "robot": robot.name}) as tracked:
        traces, curves, metrics = {}, {}, {}
        for (label, subject), name in zip(subjects.items(), runs, strict=True):
            plant = "refined" if subject.rs else subject.plant or robot.plant
            print(f"Scoring {label} on the simulated {plant} plant{conditions}: {', '.join(protocols)}")
            traces[label] = run_protocols(subject, protocols)
            metrics[label] = measure(traces[label], subject.robot)
            if rows := _training_rows(name):
                curves[label] = rows
                metrics[label] |= compare.training_metrics(curves[label])
        draw_trials(traces, robot, report)
        compare.draw_curves(curves, report)
        report.mkdir(exist_ok=True)
        (report / "table.md").write_text(compare.table(metrics), encoding="utf-8")

        flat = {
            f"{label}/{key}" if several else key: value for label in metrics for key, value in metrics[label].items()
        }
        write_report(folder, f"Scores of {', '.join(subjects)}", f"On a simulated {robot.name}{conditions}.", flat)
        steps = sum(len(trace.time) for run in traces.values() for trials in run.values() for trace in trials)
        seconds = time.monotonic() - started
        tracked.finish({**flat, "steps": steps, "seconds": seconds, "steps_per_second": steps / seconds})
    if several:
        print(f"\n{compare.table(metrics)}", end="")
    keys = settings.given_keys("robot", "plant", "shoe", *CONDITIONS)
    conclude({} if several else flat, folder, "play", f"run={runs[0]}", *keys)


def _training_rows(run: str) -> list[dict[str, float]]:
    """Those that led to the policy: of a checkpoint, not the ones after it."""
    folder, config = locate(run)
    rows = read_rows(folder) if config else []  # another trainer's metrics.csv has other columns
    if file := named_checkpoint(run):
        steps = load_checkpoint(file)["steps"]
        return [row for row in rows if row["steps"] <= steps]
    return rows


def _subjects(runs: list[str], settings: Eval) -> dict[str, Subject]:
    """By the names of their folders."""
    subjects: dict[str, Subject] = {}
    for run in runs:
        subject, label = find_subject(run, settings), locate(run)[0].name
        label += f"-{file.stem}" if (file := named_checkpoint(run)) else ""
        label = re.sub(r"[^\w. -]", "_", label).lstrip("._") or "run"  # what MLflow takes in a metric's name
        while label in subjects:
            label += "-again"
        subjects[label] = subject
    if len(robots := {subject.robot.name for subject in subjects.values()}) > 1:
        raise UserError(f"Runs are compared on one robot, and these are for {' and '.join(sorted(robots))}.")
    return subjects
