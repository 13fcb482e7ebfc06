"""Opens the link to a robot, with a person in charge of it."""

import gc
import os
import signal
import sys
import termios
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from select import select
from threading import current_thread, main_thread
from typing import Any

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.hardware.codec import load_codec
from sinew.tasks.hardware.link import LinkedRobot

POLL = 0.05  # s
SWITCH_INTERVAL = 0.0005  # s for which a learner's thread may keep the interpreter from the control loop


def require_dds() -> None:
    if not find_spec("cyclonedds"):
        raise UserError("The link to a robot needs Cyclone DDS. Install it with: pip install 'sinew-rl[robot]'")


@contextmanager
def connect(settings: Connection, robot: Robot, hanging: bool = False) -> Iterator[LinkedRobot]:
    """The robot at its home pose. It lies down when the block ends, and goes to damping if the block raises."""
    require_dds()
    from sinew.tasks.hardware.driver import FIRST_STATE, open_channel

    if not settings.confirm and not sys.stdin.isatty():
        raise UserError("The robot moves only once you confirm, and there is no terminal to ask on. Add confirm=true.")
    print(
        f"Waiting up to {FIRST_STATE:g} s for the robot on {settings.interface}, domain {settings.domain}.", flush=True
    )
    with open_channel(settings, robot, hanging) as channel, ExitStack() as restore:
        restore.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_INTERVAL)
        gc.freeze()  # a collection that walked every library's objects would hold up the control loop
        restore.callback(gc.unfreeze)
        for number in (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ():
            # A trainer's handler only asks it to finish, and the robot must not wait for that.
            if callable(handler := signal.getsignal(number)):
                signal.signal(number, partial(_relay, channel.pid, handler))
                restore.callback(signal.signal, number, handler)
        linked = LinkedRobot(robot, channel, wait_for_person, hanging)
        if not settings.confirm:
            place = "hangs level with its legs free" if hanging else "lies on its belly, with clear floor around it"
            stop = load_codec(robot).stop_buttons
            _ask(f"The robot is about to move. Check that it {place}, and hold the remote: {stop} stops it.")
            if input("Type yes to go on: ").strip().lower() not in ("y", "yes"):
                raise UserError("Not confirmed, so nothing was sent to the robot.")
            linked.damp(0)
        print("Moving to the home pose.", flush=True)
        linked.reset()
        yield linked
        if not linked.status.stop:
            linked.lie_down()


def wait_for_person(linked: LinkedRobot, request: str) -> None:
    """confirm=true does not answer this: somebody may have their hands on the robot."""
    _ask(f"{request}, facing along its length. Stand clear, then press Enter or the remote's start.")
    while not linked.status.released:
        linked.damp(POLL)
        if sys.stdin.isatty() and select([sys.stdin], [], [], 0)[0] and sys.stdin.readline():
            return


def _ask(text: str) -> None:
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the question is no answer to it
    print(f"\n{text}", flush=True)


def _relay(pid: int, handler: Any, number: int, frame: Any) -> None:
    os.kill(pid, number)
    handler(number, frame)
