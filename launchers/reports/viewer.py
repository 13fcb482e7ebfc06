"""MuJoCo's viewer, and the commands that its keyboard gives."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.launchers.reports.video import aim
from sinew.tasks.robots.plant import Plant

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


def require_display() -> None:
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise UserError("live=true needs a display. Leave it out for a video, or to drive a robot with its remote.")


@contextmanager
def viewer(plant: Plant, keyboard: Keyboard) -> Iterator[Event]:
    """Show `plant` from another thread, so that control never waits for drawing. Closing the window sets the event."""
    from mujoco.viewer import launch_passive  # loads GLFW, which a machine with no display may lack

    model, data, closed = plant.model, mujoco.MjData(plant.model), Event()
    window = launch_passive(model, data, key_callback=keyboard.press, show_left_ui=False, show_right_ui=False)
    aim(window.cam, plant.robot)
    window.cam.type, window.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, plant.base

    def show() -> None:
        try:
            while window.is_running() and not closed.wait(FRAME):
                data.qpos = plant.data.qpos
                mujoco.mj_forward(model, data)
                text = "vx {:.1f}  vy {:.1f}  yaw {:.1f}".format(*keyboard.command)
                window.set_texts((None, None, text, ""))
                window.sync()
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
        window.close()
