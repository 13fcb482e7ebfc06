"""The process that talks to the robot. It is apart from Python's other work, so that no learner can hold it up."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection as Pipe
from select import select

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.hardware.bus import Bus, ros_topic
from sinew.tasks.hardware.guard import Guard, Order, Status
from sinew.tasks.hardware.poses import POSES, unpack_pose
from sinew.tasks.hardware.watchdog import FAREWELL, Signs, Watch, watch_driver

TICK = 0.002  # s
FIRST_STATE = 60.0  # s
LISTEN = 1.0  # s for which another controller is listened for
BACKLOG = 32  # states; odometry integrates the accelerometer, so it needs those that came while this process waited
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


class Driver:
    def __init__(self, settings: Connection, robot: Robot, hanging: bool, signs: Signs) -> None:
        assert settings.interface
        self.settings, self.signs = settings, signs
        self.guard = Guard(robot, settings.stale, tracked=bool(settings.tracker), hanging=hanging)
        self.bus = Bus(settings.interface, settings.domain)
        codec = self.guard.codec
        self.states = self.bus.reader(codec.state_topic, codec.state_types, BACKLOG)
        self.rivals = self.bus.reader(codec.command_topic, codec.command_types)
        self.commands = self.bus.writer(codec.command_topic, codec.command_types)
        self.poses = self.bus.reader(ros_topic(settings.tracker), POSES) if settings.tracker else None

    def greet(self, pipe: Pipe) -> None:
        """Wait for the robot, and make sure that nothing else drives it."""
        guard, settings = self.guard, self.settings
        self.idle(pipe, FIRST_STATE, until_ready=True)
        if not guard.ready and not guard.stop:
            missing = "state from the robot" if guard.reading is None else f"pose on tracker={settings.tracker}"
            where = f"interface={settings.interface} domain={settings.domain}"
            raise UserError(f"No {missing} came in {FIRST_STATE:g} s on {where}. Check the cable and both keys.")
        deadline = time.monotonic() + FIRST_STATE
        while not self.signs.watchdog_pid and not guard.stop:
            self.idle(pipe, TICK)
            if time.monotonic() > deadline:
                guard.halt("the link's watchdog did not start")
        listened = time.monotonic() + LISTEN
        if mode := guard.codec.active_controller(self.bus, partial(self.idle, pipe)):
            guard.halt(f"the robot's own controller is still on, in its mode '{mode}'. {guard.codec.release}")
        self.idle(pipe, listened - time.monotonic())

    def idle(self, pipe: Pipe, seconds: float, *, until_ready: bool = False) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not (self.guard.stop or (until_ready and self.guard.ready)):
            self.receive()
            if select([pipe], [], [], TICK)[0]:
                raise EOFError

    def serve(self, pipe: Pipe) -> None:
        """Answer each order with the status at its end, until the other side is gone."""
        guard, signs, owed = self.guard, self.signs, False
        command, watchdog = Watch(os.getppid()), Watch(signs.watchdog_pid, self.settings.stale)
        while True:
            started = time.monotonic()
            signs.driver += 1
            signs.armed = guard.armed
            if guard.armed and command.has_failed():
                guard.halt("the command was stopped")
            if guard.armed and watchdog.has_failed(signs.watchdog):
                guard.halt("the link's watchdog died or stalled")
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
            self.guard.observe(state, time.monotonic())
        for pose in self.poses.take() if self.poses else []:
            self.guard.track(*unpack_pose(pose))
        if self.rivals.take():
            codec = self.guard.codec
            self.guard.halt(f"another controller is commanding the robot on {codec.command_topic}. {codec.release}")

    def send(self) -> None:
        if (message := self.guard.command(time.monotonic())) is not None:
            self.commands.write(message)

    def leave(self) -> None:
        self.guard.halt("the link was closed")
        for _ in range(round(FAREWELL / TICK) if self.guard.armed else 0):
            self.signs.driver += 1
            self.send()
            time.sleep(TICK)
        self.signs.armed = False


def _drive(pipe: Pipe, settings: Connection, robot: Robot, hanging: bool, signs: Signs) -> None:
    # The pipe closes when the other process ends, however it ends.
    with suppress(EOFError, ConnectionError):
        try:
            driver = Driver(settings, robot, hanging, signs)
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

    def __init__(self, pipe: Pipe, pid: int) -> None:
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
            raise UserError(
                "The process that talks to the robot died or stalled. Its watchdog sends damping."
            ) from None
        if isinstance(answer, UserError):
            raise answer
        return answer


@contextmanager
def open_channel(settings: Connection, robot: Robot, hanging: bool) -> Iterator[Channel]:
    """Returns once the robot has been heard. Leaving the block sends it to damping, if it was ever commanded."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    keys = Connection(**{name: getattr(settings, name) for name in asdict(Connection())})
    signs = context.RawValue(Signs)
    process = context.Process(target=_drive, args=(theirs, keys, robot, hanging, signs))
    process.start()
    theirs.close()
    watchdog = context.Process(target=watch_driver, args=(signs, process.pid, keys, robot))
    try:
        watchdog.start()
        assert process.pid
        yield Channel(ours, process.pid)
    finally:
        with suppress(ConnectionError):
            ours.send(None)  # closing would go unnoticed if a forked process held a copy of this end
        ours.close()
        process.join()
        if watchdog.pid:
            watchdog.join(2 * FAREWELL if signs.armed else 0)
            watchdog.kill()  # in case it has stalled
