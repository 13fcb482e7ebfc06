"""The link over real DDS, on loopback. The robot here is a mock with the SDK's types, and nothing is timed."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from threading import Event, Thread

import psutil
import pytest
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.robot import load_robot
from sinew.tasks.hardware.bus import Bus
from sinew.tasks.hardware.go2.messages import REQUESTS, RESPONSES, ResponseHeader, ResponseStatus
from sinew.tasks.hardware.session import connect

GO2 = load_robot("go2")
DOMAIN = 10 + os.getpid() % 30 * 2
PATIENT = {"source": "go2", "interface": "lo", "confirm": True, "stale": 5}
LINK = Connection(**PATIENT, domain=DOMAIN)


@pytest.fixture(scope="module")
def bus():
    return Bus("lo", DOMAIN)


class Mock(Thread):
    """A Go2 that hangs still at its home pose."""

    def __init__(self, sdk, bus):
        super().__init__()
        states = Topic(bus.participant, "rt/lowstate", sdk.LowState_)
        commands = Topic(bus.participant, "rt/lowcmd", sdk.LowCmd_)
        self.states, self.commands = DataWriter(bus.participant, states), DataReader(bus.participant, commands)
        self.rival = DataWriter(bus.participant, commands)
        self.requests = bus.reader("rt/api/motion_switcher/request", REQUESTS)
        self.responses = bus.writer("rt/api/motion_switcher/response", RESPONSES)
        zeros = b"\0\1\0\0" + bytes(1200)
        self.state, self.rival_command = sdk.LowState_.deserialize(zeros), sdk.LowCmd_.deserialize(zeros)
        self.state.imu_state.quaternion = [1, 0, 0, 0]
        for motor, angle in zip(GO2.motor_ids, GO2.column("home"), strict=True):
            self.state.motor_state[motor].q = angle
        self.mode, self.contested, self.heard, self.done = "", False, [], Event()

    def run(self):
        while not self.done.wait(0.02):
            self.states.write(self.state)
            if self.contested:
                self.rival.write(self.rival_command)
            for request in self.requests.take():
                header = ResponseHeader(request.header.identity, ResponseStatus(0))
                self.responses.write(RESPONSES[0](header, json.dumps({"name": self.mode}), []))
            samples = [sample for sample in self.commands.take() if sample.sample_info.valid_data]
            self.heard += [sample.motor_cmd[0] for sample in samples if sample.level_flag]

    def until(self, condition):
        for _ in range(3000):
            if self.heard and condition(self.heard[-1]):
                return True
            time.sleep(0.02)
        return False


def damping(motor):
    return (motor.kp, motor.kd) == (0, 3)


@pytest.fixture
def mock(sdk, bus):
    robot = Mock(sdk, bus)
    robot.start()
    yield robot
    robot.done.set()
    robot.join()


@pytest.mark.parametrize(
    ("key", "value", "why"), [("mode", "ai_sport", "own controller.*ai_sport"), ("contested", True, "another")]
)
def test_it_sends_nothing_while_something_else_commands(mock, key, value, why):
    setattr(mock, key, value)
    with pytest.raises(UserError, match=why), connect(LINK, GO2, hanging=True):
        pass
    assert not mock.heard


def test_it_sends_nothing_unless_the_user_says_yes(mock, monkeypatch):
    unconfirmed = Connection(**{**PATIENT, "confirm": False}, domain=DOMAIN)
    with pytest.raises(UserError, match="confirm=true"), connect(unconfirmed, GO2):
        pass
    keys, terminal = os.openpty()
    with os.fdopen(terminal) as stdin, os.fdopen(keys):
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr("builtins.input", lambda prompt: "")
        with pytest.raises(UserError, match="Not confirmed"), connect(unconfirmed, GO2):
            pass
    assert not mock.heard


def test_a_robot_that_leaves_the_network_is_reported_as_silent(mock):
    with connect(LINK, GO2, hanging=True) as go2:
        mock.done.set()
        mock.join()
        del mock.states
        with pytest.raises(UserError, match="no state came"):
            for _ in range(1000):
                go2.reset()


def test_an_exception_ends_in_damping(mock):
    with pytest.raises(ZeroDivisionError), connect(LINK, GO2, hanging=True):
        assert mock.until(lambda motor: motor.kp == 20 and motor.q == pytest.approx(0.1))
        raise ZeroDivisionError
    assert mock.until(damping)


@pytest.mark.parametrize(
    ("victim", "number"),
    [("command", signal.SIGINT), *product(("command", "driver", "watchdog"), (signal.SIGKILL, signal.SIGSTOP))],
)
def test_whichever_process_is_killed_or_stopped_the_robot_is_left_in_damping(mock, victim, number):
    program = f"""if True:
        import signal, time
        from sinew.conf.connection import Connection
        from sinew.conf.robot import load_robot
        from sinew.tasks.hardware.session import connect
        signal.signal(signal.SIGINT, lambda *_: None)
        with connect({LINK!r}, load_robot("go2"), hanging=True):
            time.sleep(200)
    """
    with psutil.Popen([sys.executable, "-c", program]) as command:
        try:
            assert mock.until(lambda motor: motor.kp > 0)
            spawned = [child for child in command.children() if "spawn_main" in " ".join(child.cmdline())]
            driver, watchdog = sorted(spawned, key=lambda child: os.getsid(child.pid) == child.pid)
            {"command": command, "driver": driver, "watchdog": watchdog}[victim].send_signal(number)
            assert mock.until(damping)
        finally:
            for one in (*command.children(), command):
                with suppress(psutil.NoSuchProcess):
                    one.kill()


def test_serve_robot_stands_up_under_the_link_and_is_seen_by_its_tracker():
    overrides = ["serve-robot", "interface=lo", f"domain={DOMAIN + 1}", "tracker=/mocap/go2", "out=served"]
    with subprocess.Popen([sys.executable, "-m", "sinew.launchers.cli", *overrides]) as server:
        try:
            with connect(Connection(**PATIENT, domain=DOMAIN + 1, tracker="/mocap/go2"), GO2) as go2:
                for _ in range(600):
                    if go2.position[2] > 0.25:
                        break
                    go2.reset()
                assert go2.position == pytest.approx([0, 0, 0.28], abs=0.06)
        finally:
            server.terminate()
    summary = json.loads(Path("served/summary.json").read_text())
    assert summary["commands"] > 0 and summary["commands/rejected"] == 0
