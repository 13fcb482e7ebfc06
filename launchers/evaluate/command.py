"""`sinew eval`: scores one run, or several side by side."""

import re
import time
from dataclasses import asdict
from pathlib import Path

import polars as pl

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Eval
from sinew.launchers.evaluate import compare
from sinew.launchers.evaluate.plots import draw_trials
from sinew.launchers.evaluate.score import measure, run_protocols
from sinew.launchers.evaluate.subjects import default_run, find_subject, locate
from sinew.launchers.evaluate.trial import Subject, Trial
from sinew.launchers.folder import conclude, new_folder, read_rows, write_summary
from sinew.launchers.tracking import Tracker


def evaluate(settings: Eval) -> None:
    started = time.monotonic()
    run = settings.run or default_run(settings)
    runs = [run] if Path(run).exists() else run.split(",")
    if len(runs) == 1 and locate(run)[1].get("command") == "train-rs":
        from sinew.launchers.refine.score import evaluate_rs  # imports PyTorch, which a policy does not need

        evaluate_rs(settings)
        return
    if settings.logs or settings.kp or settings.kd:
        raise UserError(f"logs=, kp= and kd= score one RS model, and {run} is not a run of train-rs.")
    subjects = _subjects(runs, settings)
    robot = next(iter(subjects.values())).robot
    folder = new_folder(settings.out, "eval")
    report = folder / "report"
    tracker = Tracker(folder, {"command": "eval", **asdict(settings)})

    traces, curves, figures = {}, {}, {}
    for (label, subject), name in zip(subjects.items(), runs, strict=True):
        protocols = settings.protocol_names or robot.protocols
        print(f"Scoring {label} on the simulated {subject.plant or robot.plant} plant: {', '.join(protocols)}")
        traces[label] = run_protocols(subject, protocols)
        figures[label] = measure(traces[label], subject.robot)
        if rows := read_rows(locate(name)[0]):
            curves[label] = pl.DataFrame(rows, infer_schema_length=None)
            figures[label] |= compare.training_figures(curves[label])
    draw_trials(traces, robot, report)
    compare.draw_curves(curves, report)
    report.mkdir(exist_ok=True)
    (report / "table.md").write_text(compare.table(figures), encoding="utf-8")

    several = len(subjects) > 1
    flat = {f"{label}/{key}" if several else key: value for label in figures for key, value in figures[label].items()}
    steps = sum(len(trace.time) for run in traces.values() for trials in run.values() for trace in trials)
    seconds = time.monotonic() - started
    summary = {**flat, "steps": steps, "seconds": seconds, "steps_per_second": steps / seconds}
    write_summary(folder, {**summary, "mlflow_run_id": tracker.run_id})
    tracker.close(summary)
    if several:
        print(f"\n{compare.table(figures)}", end="")
    keys = [f"{key}={value}" for key in ("robot", "plant", "shoe") if (value := getattr(settings, key))]
    conclude({} if several else flat, folder, "play", f"run={runs[0]}", *keys)


def _subjects(runs: list[str], settings: Eval) -> dict[str, Subject]:
    """By the names of their folders."""
    subjects: dict[str, Subject] = {}
    for run in runs:
        subject, label = find_subject(run, settings), locate(run)[0].name
        label = re.sub(r"[^\w. -]", "_", label).lstrip("._") or "run"  # what MLflow takes in a metric's name
        subject.start(Trial([], 0))  # a broken export is refused before anything is written
        while label in subjects:
            label += "-again"
        subjects[label] = subject
    if len(robots := {subject.robot.name for subject in subjects.values()}) > 1:
        raise UserError(f"Runs are compared on one robot, and these are for {' and '.join(sorted(robots))}.")
    return subjects
