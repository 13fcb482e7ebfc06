"""Puts a simulated Go2 behind the real one's topics."""

import math
import time

from sinew.conf.connection import ServeRobot
from sinew.tasks.hardware.bus import Bus, ros_topic
from sinew.tasks.hardware.go2.codec import Go2Codec
from sinew.tasks.hardware.go2.messages import LOW_CMDS, LOW_STATES
from sinew.tasks.hardware.go2.simulated import SimulatedGo2
from sinew.tasks.hardware.poses import POSES, pack_pose

TRACKER_EVERY = 5  # physics steps
LONGEST_CATCH_UP = 0.02  # s; after a longer stall the time is dropped, since no controller could act during it


class Server:
    def __init__(self, go2: SimulatedGo2, settings: ServeRobot) -> None:
        assert settings.interface
        self.go2, self.seconds, self.steps = go2, settings.seconds or math.inf, 0
        bus = Bus(settings.interface, settings.domain)
        self.commands = bus.reader(Go2Codec.command_topic, LOW_CMDS)
        self.states = bus.writer(Go2Codec.state_topic, LOW_STATES)
        self.poses = bus.writer(ros_topic(settings.tracker), POSES) if settings.tracker else None

    def run(self) -> None:
        """In real time."""
        go2, due = self.go2, time.monotonic()
        base = go2.plant.data.body(go2.plant.base)
        while go2.time < self.seconds:
            for command in self.commands.take():
                go2.command(command.message)
            go2.step()
            self.states.write(LOW_STATES[0](go2.state()))
            if self.poses and self.steps % TRACKER_EVERY == 0:
                self.poses.write(pack_pose(go2.time, base.xpos, base.xquat))
            self.steps += 1
            due = max(due + go2.dt, time.monotonic() - LONGEST_CATCH_UP)
            time.sleep(max(0.0, due - time.monotonic()))
