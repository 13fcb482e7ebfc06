"""Puts a simulated Go2 behind the real one's topics."""

import math
import time

from sinew.conf.go2 import ServeRobot
from sinew.datamodules.go2.bus import COMMAND_TOPIC, STATE_TOPIC, Bus, ros_topic
from sinew.datamodules.go2.messages import LOW_CMDS, LOW_STATES, POSES, pack_pose
from sinew.datamodules.go2.simulated import SimulatedGo2

TRACKER_EVERY = 5  # physics steps
LONGEST_CATCH_UP = 0.02  # s; after a longer stall the time is dropped, since no controller could act during it


class Server:
    def __init__(self, go2: SimulatedGo2, settings: ServeRobot) -> None:
        assert settings.interface
        self.go2, self.seconds, self.steps = go2, settings.seconds or math.inf, 0
        bus = Bus(settings.interface, settings.domain)
        self.commands, self.states = bus.reader(COMMAND_TOPIC, LOW_CMDS), bus.writer(STATE_TOPIC, LOW_STATES)
        self.poses = bus.writer(ros_topic(settings.tracker), POSES) if settings.tracker else None

    def run(self) -> None:
        """In real time."""
        go2, due = self.go2, time.monotonic()
        base = go2.plant.data.body(go2.plant.base)
        while go2.time < self.seconds:
            for command in self.commands.take():
                go2.command(command.message)
            go2.step()
            self.states.write(go2.state())
            if self.poses and self.steps % TRACKER_EVERY == 0:
                self.poses.write(*pack_pose(go2.time, base.xpos, base.xquat))
            self.steps += 1
            due = max(due + go2.dt, time.monotonic() - LONGEST_CATCH_UP)
            time.sleep(max(0.0, due - time.monotonic()))
