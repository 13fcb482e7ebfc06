"""The process that talks to the robot. It is apart from Python's other work, so that no learner can hold it up."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from select import select

from sinew.conf.errors import UserError
from sinew.conf.go2 import Source
from sinew.conf.robot import Robot
from sinew.datamodules.go2.bus import COMMAND_TOPIC, STATE_TOPIC, Bus, ros_topic
from sinew.datamodules.go2.guard import Guard, Order, Status
from sinew.datamodules.go2.messages import (
    LOW_CMDS,
    LOW_STATES,
    POSES,
    REQUESTS,
    RESPONSES,
    Identity,
    Lease,
    RequestHeader,
    RequestPolicy,
    unpack_pose,
)

TICK = 0.002  # s
FIRST_STATE = 60.0  # s
LISTEN = 1.0  # s for which another controller is listened for
FAREWELL = 0.3  # s of damping before leaving
BACKLOG = 32  # states; odometry integrates the accelerometer, so it needs those that came while this process waited
CHECK_MODE = 1001
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP)
RELEASE = "Lay it down, turn off sport_mode in Unitree's app, and stop any other program that drives it"


class Driver:
    def __init__(self, settings: Source, robot: Robot, hanging: bool) -> None:
        assert settings.interface
        self.settings = settings
        self.guard = Guard(robot, settings.stale, tracked=bool(settings.tracker), hanging=hanging)
        self.bus = Bus(settings.interface, settings.domain)
        self.states = self.bus.reader(STATE_TOPIC, LOW_STATES, BACKLOG)
        self.rivals = self.bus.reader(COMMAND_TOPIC, LOW_CMDS)
        self.commands = self.bus.writer(COMMAND_TOPIC, LOW_CMDS)
        self.poses = self.bus.reader(ros_topic(settings.tracker), POSES) if settings.tracker else None

    def greet(self, pipe: Connection) -> None:
        """Wait for the robot, and make sure that nothing else drives it."""
        guard, settings = self.guard, self.settings
        requests = self.bus.writer("rt/api/motion_switcher/request", REQUESTS)
        responses = self.bus.reader("rt/api/motion_switcher/response", RESPONSES)
        self.idle(pipe, FIRST_STATE, until_ready=True)
        if not guard.ready and not guard.stop:
            missing = "state from a Go2" if guard.reading is None else f"pose on tracker={settings.tracker}"
            where = f"interface={settings.interface} domain={settings.domain}"
            raise UserError(f"No {missing} came in {FIRST_STATE:g} s on {where}. Check the cable and both keys.")
        # A simulated robot has no such service, so silence is not a refusal.
        for _ in range(10):
            header = RequestHeader(Identity(time.monotonic_ns(), CHECK_MODE), Lease(0), RequestPolicy(0, False))
            requests.write(header, "{}", [])
            self.idle(pipe, LISTEN / 10)
            for reply in responses.take():
                answered = (reply.header.identity.api_id, reply.header.status.code) == (CHECK_MODE, 0)
                if answered and json.loads(reply.data).get("name"):
                    guard.halt(f"the robot's own controller is still on. {RELEASE}")

    def idle(self, pipe: Connection, seconds: float, *, until_ready: bool = False) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not (self.guard.stop or (until_ready and self.guard.ready)):
            self.receive()
            if select([pipe], [], [], TICK)[0]:
                raise EOFError

    def serve(self, pipe: Connection) -> None:
        """Answer each order with the status at its end, until the other side is gone."""
        guard, owed = self.guard, False
        while True:
            started = time.monotonic()
            self.receive()
            self.send()
            if owed and (guard.stop or time.monotonic() >= guard.due):
                pipe.send(guard.status())
                owed = False
            wake = min(started + TICK, guard.due) if owed else started + TICK
            if select([pipe], [], [], max(0.0, wake - time.monotonic()))[0]:
                if (order := pipe.recv()) is None:
                    return
                guard.accept(order, time.monotonic())
                owed = True

    def receive(self) -> None:
        for state in self.states.take(BACKLOG):
            self.guard.observe(state.message, time.monotonic())
        for pose in self.poses.take() if self.poses else []:
            self.guard.track(*unpack_pose(pose))
        if self.rivals.take():
            self.guard.halt(f"another controller is commanding the robot on {COMMAND_TOPIC}. {RELEASE}")

    def send(self) -> None:
        if (message := self.guard.command(time.monotonic())) is not None:
            self.commands.write(message)

    def leave(self) -> None:
        self.guard.halt("the link was closed")
        for _ in range(round(FAREWELL / TICK) if self.guard.armed else 0):
            self.send()
            time.sleep(TICK)


def _drive(pipe: Connection, settings: Source, robot: Robot, hanging: bool) -> None:
    # The pipe closes when the other process ends, however it ends.
    with suppress(EOFError, ConnectionError):
        try:
            driver = Driver(settings, robot, hanging)
            for number in STOP_SIGNALS:
                signal.signal(number, lambda *_: driver.guard.halt("it was interrupted"))
            driver.greet(pipe)
            if driver.guard.stop:
                raise UserError(f"Nothing was sent to the robot: {driver.guard.stop}.")
        except UserError as error:
            pipe.send(error)
            return
        try:
            pipe.send(driver.guard.status())
            driver.serve(pipe)
        finally:
            driver.leave()


class Channel:
    """This side of the pipe to the driver."""

    def __init__(self, pipe: Connection, pid: int) -> None:
        self.pipe, self.pid = pipe, pid
        self._answer()

    def __call__(self, order: Order) -> Status:
        with suppress(ConnectionError):
            self.pipe.send(order)
        return self._answer()

    def _answer(self) -> Status:
        try:
            answer = self.pipe.recv()
        except (EOFError, ConnectionError):
            raise UserError("The process that talks to the robot died. Make sure that the robot is limp.") from None
        if isinstance(answer, UserError):
            raise answer
        return answer


@contextmanager
def open_channel(settings: Source, robot: Robot, hanging: bool) -> Iterator[Channel]:
    """Returns once the robot has been heard. Leaving the block sends it to damping, if it was ever commanded."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    keys = Source(**{name: getattr(settings, name) for name in Source.__dataclass_fields__})
    process = context.Process(target=_drive, args=(theirs, keys, robot, hanging))
    process.start()
    theirs.close()
    try:
        assert process.pid
        yield Channel(ours, process.pid)
    finally:
        with suppress(ConnectionError):
            ours.send(None)  # closing would go unnoticed if a forked process held a copy of this end
        ours.close()
        process.join()
