"""Leg odometry against the truth, for a simulated Go2 that SafeBox steers by it. The clock is the simulation's.

python -m benchmarks.go2_odometry [RUN] [SECONDS]
"""

import sys
from contextlib import redirect_stdout

import numpy as np

from sinew.conf.adapt import Box
from sinew.conf.connection import Connection
from sinew.conf.evaluate import Choice
from sinew.conf.files import CONF
from sinew.launchers.subjects import find_subject
from sinew.tasks.hardware.go2.lockstep import Lockstep
from sinew.tasks.hardware.go2.simulated import SimulatedGo2
from sinew.tasks.hardware.guard import Guard
from sinew.tasks.hardware.link import LinkedRobot
from sinew.tasks.hardware.session import wait_for_person
from sinew.tasks.policies.runner import Runner
from sinew.tasks.safebox.walk import Walk


def measure(run, shoe, seconds):
    subject = find_subject(run, Choice(robot="go2", shoe=shoe))
    robot, runner = subject.robot, Runner(subject.policy, subject.robot)
    simulated = SimulatedGo2(robot, subject.edits)
    go2 = LinkedRobot(robot, Lockstep(Guard(robot, Connection.stale), simulated), wait_for_person, hanging=False)
    go2.damp(1.0)
    walk, truth, rows = Walk(go2, runner, Box(), np.random.default_rng(1)), simulated.plant, []
    for _ in range(round(seconds / runner.period)):
        with redirect_stdout(None):
            walk.step(lambda obs, *_: (runner.session.run(None, {runner.input: obs[None]})[0][0], {}))
        errors = np.linalg.norm([(go2.velocity - truth.velocity)[:2], (go2.position - truth.position)[:2]], axis=1)
        rows.append((*errors, go2.drift, walk.box.outside(truth.position)))
    velocity, position, drift, outside = np.transpose(rows)
    rms = np.sqrt(np.mean(velocity**2))
    return rms, position.max(), drift.max(), np.mean(position > drift), outside.mean(), simulated.carried


def main(run="go2", seconds=60):
    columns = ("rms m/s", "worst m", "drift m", "over drift", "out of box", "re-centred")
    print(f"{'shoe':12}" + "".join(f"{name:>12}" for name in columns))
    for shoe in ("none", *sorted(path.stem for path in (CONF / "shoes").glob("*.yaml"))):
        print(f"{shoe:12}" + "".join(f"{value:12.3f}" for value in measure(run, shoe, float(seconds))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
