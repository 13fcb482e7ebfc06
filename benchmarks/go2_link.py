"""The link to a simulated Go2 over loopback: its timing, its stops, and what it costs in tracking.

python -m benchmarks.go2_link [RUN]
"""

import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing import get_context
from threading import Event, Thread

import numpy as np
import psutil

from sinew.conf.connection import Connection, ServeRobot
from sinew.conf.errors import UserError
from sinew.conf.evaluate import Choice
from sinew.conf.robot import load_robot
from sinew.launchers.subjects import find_subject
from sinew.tasks.evaluation.protocols import COMMANDS, HOLD, SETTLE
from sinew.tasks.evaluation.trial import Trial
from sinew.tasks.hardware.go2.messages import L2, B, remote
from sinew.tasks.hardware.go2.server import Server
from sinew.tasks.hardware.go2.simulated import HELP_ARRIVES, SimulatedGo2
from sinew.tasks.hardware.session import connect

NETWORK = {"interface": "lo", "domain": 77}
LINK = Connection(source="go2", confirm=True, **NETWORK)
STOPS = ("stale_state", "tilt", "remote", "non_finite_action", "ctrl_c", "exception", "pause")
SIGNALS = {"killed": signal.SIGKILL, "stopped": signal.SIGSTOP}
STOPS += tuple(f"{process}_{how}" for process in ("command", "driver", "watchdog") for how in SIGNALS)
SHARED = np.dtype([("motion", "3f8"), ("stop", "i8"), ("caused", "f8"), ("damped", "f8")])
NO_STOP = -1


class Probe(SimulatedGo2):
    """Shows the benchmark its true motion and when damping arrived, and puts faults into its state."""

    def __init__(self, memory):
        super().__init__(load_robot("go2"))
        self.shared = np.frombuffer(memory, SHARED)[0]

    def command(self, message):
        driven = self.driven
        super().command(message)
        if driven and not self.driven:
            self.shared["damped"] = time.monotonic()

    def state(self):
        state, stop = super().state(), self.shared["stop"]
        self.shared["motion"] = true_motion(self.plant)
        if stop == STOPS.index("stale_state"):
            state["imu_state"]["quaternion"] = np.nan
        elif stop == STOPS.index("tilt"):
            state["imu_state"]["quaternion"] = np.cos(0.6), np.sin(0.6), 0, 0
        elif stop == STOPS.index("remote"):
            remote(state)["keys"] = L2 | B
        return state


def serve(memory):
    Server(Probe(memory), ServeRobot(**NETWORK)).run()


def true_motion(plant):
    return *plant.velocity[:2], plant.data.qvel[5]


def learn(done):
    """Small updates on one core without a pause, which is more than any of adapt's learners asks for."""
    import torch

    torch.set_num_threads(1)
    network = torch.nn.Sequential(torch.nn.Linear(47, 256), torch.nn.ELU(), torch.nn.Linear(256, 12))
    optimiser = torch.optim.Adam(network.parameters())

    def updates():
        while not done.is_set():
            optimiser.zero_grad()
            network(torch.randn(256, 47)).square().mean().backward()
            optimiser.step()

    Thread(target=updates).start()


def track(runner, plant, motion):
    """The planar error over the tracking protocol's commands, one after another, and the RMS error of `velocity`."""
    runner.reset()
    plant.set_gains(runner.kp, runner.kd)
    errors, misses = [], []
    for command in np.array(COMMANDS, float):
        rows = []
        for _ in range(round((SETTLE + HOLD) / runner.period)):
            plant.step(runner(plant.read(), command), runner.period)
            rows.append(np.array(motion()[:2]))
            if command.any():
                misses.append(plant.velocity[:2] - rows[-1])
        if plant.fallen:
            sys.exit("The robot fell.")
        errors.append(np.linalg.norm(np.mean(rows[round(SETTLE / runner.period) :], 0) - command[:2]))
    return np.mean(errors), np.sqrt(np.square(misses).sum(1).mean())


def cause_stop(stop, robot, memory):
    shared = np.frombuffer(memory, SHARED)[0]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
    with suppress(UserError, KeyboardInterrupt, ZeroDivisionError), connect(LINK, robot) as go2:
        go2.step(go2.home, 0.02)
        shared["caused"] = time.monotonic()
        shared["stop"] = STOPS.index(stop)
        if stop == "ctrl_c":
            os.kill(os.getpid(), signal.SIGINT)
        if stop == "exception":
            raise ZeroDivisionError
        if stop == "pause":
            time.sleep(0.5)
        process, _, how = stop.partition("_")
        if how in SIGNALS:
            spawned = [child for child in psutil.Process().children() if "spawn_main" in " ".join(child.cmdline())]
            watchdog = next(child.pid for child in spawned if os.getsid(child.pid) == child.pid)
            victim = {"command": os.getpid(), "driver": go2.exchange.pid, "watchdog": watchdog}[process]
            shared["caused"] = time.monotonic()
            os.kill(victim, SIGNALS[how])
        go2.step(go2.home * (np.nan if stop == "non_finite_action" else 1), 0.3)


def stop_time(stop, robot, memory):
    """Seconds from a stop's cause to the first damping command at the robot."""
    shared, command = (
        np.frombuffer(memory, SHARED)[0],
        get_context("spawn").Process(target=cause_stop, args=(stop, robot, memory)),
    )
    command.start()
    while command.is_alive() and psutil.Process(command.pid).status() != psutil.STATUS_STOPPED:
        command.join(0.5)
    time.sleep(1)
    command.kill()
    shared["stop"] = NO_STOP
    time.sleep(HELP_ARRIVES)
    assert shared["damped"] > shared["caused"], f"{stop} did not end in damping"
    return shared["damped"] - shared["caused"]


def main(run="go2"):
    subject = find_subject(run, Choice(robot="go2"))
    runner, plant = subject.start(Trial([], 0))
    metrics = {"error/planar/in_process": track(runner, plant, lambda: true_motion(plant))[0]}
    context, done = get_context("spawn"), Event()
    memory = context.RawArray("B", SHARED.itemsize)
    shared = np.frombuffer(memory, SHARED)[0]
    shared["stop"] = NO_STOP
    server = context.Process(target=serve, args=(memory,))
    server.start()
    try:
        learn(done)
        with connect(LINK, subject.robot) as go2:
            metrics["error/planar/link"], metrics["odometry/velocity"] = track(runner, go2, lambda: shared["motion"])
            metrics["late_steps_percent"] = 100 * go2.status.late / go2.status.steps
        metrics |= {f"stop_ms/{stop}": 1000 * stop_time(stop, subject.robot, memory) for stop in STOPS}
    finally:
        done.set()
        server.terminate()
        print("".join(f"\n{name:28}{value:.4g}" for name, value in metrics.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
