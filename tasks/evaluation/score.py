"""Scores an exported policy on the protocols."""

import math
import os
import signal
import sys
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import batched, chain, islice
from multiprocessing import active_children, get_context, parent_process
from pathlib import Path
from threading import Thread

from joblib import Parallel, cpu_count, delayed

from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import Robot
from sinew.tasks.evaluation.protocols import PROTOCOLS, Metrics
from sinew.tasks.evaluation.trial import Subject, Trace, Trial
from sinew.tasks.policies.runner import Runner

MOST_WORKERS = 8  # more take longer to start than they save
TOGETHER = 20  # trials

_inherited: list[Subject] = []  # in a fork. Its edits may be closures, which cannot be sent with the trials


def score(policy: Path, robot: Robot, plant: str | None = None, protocols: list[str] | None = None) -> Metrics:
    """The metrics of the policy whose exported/ and params/ are in `policy`."""
    return measure(run_protocols(Subject(policy, robot, plant), protocols or robot.protocols), robot)


def run_protocols(subject: Subject, names: Sequence[str]) -> dict[str, list[Trace]]:
    for name in names:
        if name not in PROTOCOLS:
            raise UserError(f"There is no protocol '{name}'. {nearest(name, PROTOCOLS)}")
    trials = {name: PROTOCOLS[name].trials_for(subject.robot) for name in names}
    traces = iter(run_trials(subject, list(chain.from_iterable(trials.values()))))
    return {name: list(islice(traces, len(trials[name]))) for name in trials}


def run_trials(subject: Subject, trials: Sequence[Trial]) -> list[Trace]:
    workers = min(cpu_count(), MOST_WORKERS)
    if Runner(subject.policy, subject.robot).task_terms:  # a process has one Isaac Lab, which measures those
        return Parallel(workers)(map(delayed(subject.run), trials))
    lots = list(batched(trials, min(TOGETHER, math.ceil(len(trials) / workers))))
    if "torch" in sys.modules or workers == 1:  # a trainer has threads, which make it unsafe to fork
        return list(chain.from_iterable(Parallel(workers)(map(delayed(subject.run_together), lots))))
    subject.run(replace(trials[0], seconds=0.0))  # loads the compiled physics once, for all the forks
    others = set(active_children())
    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_fork, (subject,))
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            traces = pool.map(_run_in_fork, lots)
        return list(chain.from_iterable(traces))
    finally:
        for fork in set(active_children()) - others:  # after a Ctrl-C they would finish their trials first
            fork.kill()
        pool.shutdown(cancel_futures=True)


def _run_in_fork(trials: Sequence[Trial]) -> list[Trace]:
    return _inherited[0].run_together(trials)


def _start_fork(subject: Subject) -> None:
    """A fork ends in silence on any signal, and with its parent."""
    _inherited.append(subject)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)

    def wait() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    Thread(target=wait, daemon=True).start()


def measure(traces: Mapping[str, Sequence[Trace]], robot: Robot) -> Metrics:
    return {key: value for name in traces for key, value in PROTOCOLS[name].metrics(traces[name], robot).items()}
