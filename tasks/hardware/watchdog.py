"""A second process on the robot's bus. It is silent unless the driver dies or stalls, and then it sends damping."""

import ctypes
import os
import time
from contextlib import suppress

import numpy as np
import psutil

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.hardware.bus import Bus
from sinew.tasks.hardware.codec import load_codec

LOOK_EVERY = 0.01  # s
STALL = 0.12  # s without a sign of life, unless stale= allows more
FAREWELL = 0.3  # s of damping before leaving


class Signs(ctypes.Structure):
    """What the driver and the watchdog share. Each counts its own turns."""

    _fields_ = (
        ("driver", ctypes.c_long),
        ("watchdog", ctypes.c_long),
        ("watchdog_pid", ctypes.c_long),  # 0 until it is on the bus
        ("armed", ctypes.c_bool),  # the last command that the robot was sent may be a stiff one
    )


class Watch:
    """One process, as another sees it."""

    def __init__(self, pid: int, patience: float = STALL) -> None:
        self.process, self.patience = psutil.Process(pid), max(patience, STALL)
        self.turns, self.silence, self.looked = 0, 0.0, time.monotonic()

    def has_failed(self, turns: int | None = None) -> bool:
        """Whether it has died or been stopped, or its count of `turns` has stood still for too long."""
        now = time.monotonic()
        if now - self.looked < LOOK_EVERY:
            return False
        # In a longer gap this process was not running either, and the silence was not the other's.
        self.silence = self.silence + min(now - self.looked, 3 * LOOK_EVERY) if turns == self.turns else 0.0
        self.turns, self.looked = turns or 0, now
        try:
            halted = self.process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        except psutil.NoSuchProcess:
            return True
        return halted or self.silence > self.patience


def watch_driver(signs: Signs, pid: int, settings: Connection, robot: Robot) -> None:
    os.setsid()  # so that nothing sent to the terminal's processes reaches this one
    assert settings.interface and robot.link
    try:
        driver, bus = Watch(pid, settings.stale), Bus(settings.interface, settings.domain)
    except (psutil.NoSuchProcess, UserError):  # the driver says why
        return
    codec, still = load_codec(robot), np.zeros(len(robot.joints))
    commands = bus.writer(codec.command_topic, codec.command_types)
    damping = codec.encode(still, still, still + robot.link.damping)
    signs.watchdog_pid = os.getpid()
    while not driver.has_failed(signs.driver if signs.armed else None):
        signs.watchdog += 1
        bus.refresh()
        time.sleep(LOOK_EVERY)
    with suppress(psutil.NoSuchProcess):
        driver.process.kill()  # or it could wake, and send its stiff target again
    for _ in range(round(FAREWELL / LOOK_EVERY) if signs.armed else 0):
        commands.write(damping)
        time.sleep(LOOK_EVERY)
