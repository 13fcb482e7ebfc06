"""Scores an exported policy on the protocols."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import Robot
from sinew.tasks.evaluation.protocols import PROTOCOLS, Metrics
from sinew.tasks.evaluation.trial import Subject, Trace

MOST_WORKERS = 8  # more take longer to start than they save


def score(policy: Path, robot: Robot, plant: str | None = None, protocols: list[str] | None = None) -> Metrics:
    """The metrics of the policy whose exported/ and params/ are in `policy`."""
    return measure(run_protocols(Subject(policy, robot, plant), protocols or robot.protocols), robot)


def run_protocols(subject: Subject, names: Sequence[str]) -> dict[str, list[Trace]]:
    for name in names:
        if name not in PROTOCOLS:
            raise UserError(f"There is no protocol '{name}'. {nearest(name, PROTOCOLS)}")
    with Parallel(min(cpu_count(), MOST_WORKERS)) as parallel:
        return {name: parallel(map(delayed(subject.run), PROTOCOLS[name].trials)) for name in names}


def measure(traces: Mapping[str, Sequence[Trace]], robot: Robot) -> Metrics:
    return {key: value for name in traces for key, value in PROTOCOLS[name].metrics(traces[name], robot).items()}
