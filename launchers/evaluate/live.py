"""Drives a policy in real time, in simulation or on a Go2, with commands from a keyboard or the remote."""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread
from typing import Any

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Play
from sinew.launchers.evaluate.trial import Subject, Trial
from sinew.launchers.evaluate.video import add_scenery, aim
from sinew.launchers.folder import new_folder, write_summary
from sinew.tasks.plant import Plant

GO2_SECONDS = 30.0
BRAKING = 1.0  # s with a zero command, before a Go2 lies down
FRAME = 1 / 30  # s
SPACE = 32
# GLFW's codes. The viewer has a use of its own for every letter.
KEYS = {
    265: (0.1, 0, 0),  # up
    264: (-0.1, 0, 0),  # down
    263: (0, 0, 0.2),  # left
    262: (0, 0, -0.2),  # right
    268: (0, 0.1, 0),  # home
    269: (0, -0.1, 0),  # end
}
HELP = "In the viewer: up/down for speed, left/right to turn, Home/End to sidestep, space to stand. Close it to finish."


class Keyboard:
    def __init__(self, command: list[float], limits: np.ndarray) -> None:
        self.limits = limits
        self.command = np.clip(command or np.zeros(3), *limits)

    def press(self, key: int) -> None:
        command = np.zeros(3) if key == SPACE else self.command + KEYS.get(key, 0)
        self.command = np.clip(command.round(6), *self.limits)


def play_live(settings: Play, subject: Subject, trial: Trial) -> tuple[dict[str, Any], Path]:
    """The figures of the session, and the folder that holds them."""
    if settings.live and sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise UserError("live=true needs a display. Leave it out for a video, or to drive a Go2 with its remote.")
    runner, simulated = replace(subject, edits=[*subject.edits, add_scenery]).start(trial)
    keyboard = Keyboard(settings.command, runner.limits)
    folder = new_folder(settings.out, "play")
    seconds = settings.seconds or (math.inf if settings.live else GO2_SECONDS)
    steps, falls, velocity = 0, 0, np.zeros(3)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        closed = stack.enter_context(_viewer(simulated, keyboard)) if settings.live else Event()
        go2 = None
        if settings.source == "go2":
            from sinew.launchers.go2.session import connect  # Cyclone DDS is an optional extra

            go2 = stack.enter_context(connect(settings, subject.robot))
            go2.reset(pose=runner.home)
            go2.set_gains(runner.kp, runner.kd)
            print("Walking. The remote's sticks add to the command; L2 + B or Ctrl-C goes to damping.", flush=True)
        plant = go2 or simulated
        due = time.monotonic()
        while steps * runner.period < seconds and not closed.is_set():
            reading = plant.read()
            plant.step(runner(reading, keyboard.command + (go2.sticks if go2 else 0)), runner.period)
            steps += 1
            velocity += (*plant.velocity[:2], reading.gyro[2])
            if go2:
                simulated.data.qpos[:7] = *go2.position, *reading.quat
                simulated.data.qpos[simulated.qpos_ids] = reading.joint_pos
            else:
                due = max(due + runner.period, time.monotonic())
                time.sleep(max(0.0, due - time.monotonic()))
            if plant.fallen:
                falls += 1
                if go2:
                    print("The robot fell, and is in damping.")
                    break
                runner.reset()
                simulated.reset((-1 if trial.course else 0, 0, 0), pose=runner.home)
                keyboard.press(SPACE)
        for _ in range(round(BRAKING / runner.period) if go2 and not go2.fallen else 0):
            plant.step(runner(plant.read(), np.zeros(3)), runner.period)
    means = dict(zip(("velocity/x", "velocity/y", "velocity/yaw"), (velocity / max(steps, 1)).tolist(), strict=True))
    figures = {"steps": steps, "seconds": steps * runner.period, "falls": falls, **means}
    write_summary(folder, figures)
    return figures, folder


@contextmanager
def _viewer(plant: Plant, keyboard: Keyboard) -> Iterator[Event]:
    """Show `plant` from another thread, so that control never waits for drawing. Closing the window sets the event."""
    from mujoco.viewer import launch_passive  # loads GLFW, which a machine with no display may lack

    model, data, closed = plant.model, mujoco.MjData(plant.model), Event()
    viewer = launch_passive(model, data, key_callback=keyboard.press, show_left_ui=False, show_right_ui=False)
    aim(viewer.cam, plant.robot)
    viewer.cam.type, viewer.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, plant.base

    def show() -> None:
        try:
            while viewer.is_running() and not closed.wait(FRAME):
                data.qpos = plant.data.qpos
                mujoco.mj_forward(model, data)
                text = "vx {:.1f}  vy {:.1f}  yaw {:.1f}".format(*keyboard.command)
                viewer.set_texts((None, None, text, ""))
                viewer.sync()
        finally:
            closed.set()

    thread = Thread(target=show)
    thread.start()
    print(HELP, flush=True)
    try:
        yield closed
    finally:
        closed.set()
        thread.join()
        viewer.close()
