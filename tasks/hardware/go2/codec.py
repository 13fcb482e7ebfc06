"""The Go2's side of the link."""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.hardware.bus import Bus
from sinew.tasks.hardware.codec import Codec, RobotState
from sinew.tasks.hardware.go2 import messages
from sinew.tasks.robots.driven import Reading

CHECK_MODE = 1001  # the motion switcher's call that names the active controller
ASKS, ASK_EVERY = 10, 0.1  # s
STOP = messages.L2 | messages.B


class Go2Codec(Codec):
    state_topic, command_topic = "rt/lowstate", "rt/lowcmd"
    state_types, command_types = messages.LOW_STATES, messages.LOW_CMDS
    stop_buttons = "L2 + B"
    release = "Lay it down, turn off that mode in Unitree's app, and stop any other program that drives it"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self.seen_on = np.zeros(len(self.motors), bool)  # some simulators leave every motor's mode at zero
        self.lost = np.full(len(self.motors), np.inf)  # each motor's count of lost packets, in the last message

    def decode(self, sample: Any) -> RobotState:
        message = sample.message
        motors, imu, pad = message["motor_state"][self.motors], message["imu_state"], messages.remote(message)
        parts = motors["q"], motors["dq"], imu["quaternion"], imu["gyroscope"], motors["tau_est"], imu["accelerometer"]
        q, dq, quat, gyro, torque, acceleration = (part.astype(float) for part in parts)
        self.seen_on |= motors["mode"] != 0
        missing = (self.seen_on & (motors["mode"] == 0)) | (motors["lost"] > self.lost)
        self.lost = motors["lost"]
        return RobotState(
            Reading(q, dq, quat, gyro),
            torque,
            acceleration,
            time=int(message["tick"]) / 1000,
            sticks=np.array([pad["ly"], -pad["lx"], -pad["rx"]], float),
            stop=bool(pad["keys"] & STOP == STOP),
            start=bool(pad["keys"] & messages.START),
            temperature=motors["temperature"].view(np.int8),
            missing=missing,
        )

    def encode(self, target: np.ndarray, kp: np.ndarray, kd: np.ndarray) -> Any:
        message = messages.blank(messages.LOW_CMD)
        motors = message["motor_cmd"]
        motors["mode"] = 1
        motors["q"][self.motors], motors["kp"][self.motors], motors["kd"][self.motors] = target, kp, kd
        message["crc"] = messages.checksum(message)
        return self.command_types[0](message)

    def active_controller(self, bus: Bus, wait: Callable[[float], None]) -> str | None:
        """A simulated robot has no such service, so silence is not a refusal."""
        requests = bus.writer("rt/api/motion_switcher/request", messages.REQUESTS)
        responses = bus.reader("rt/api/motion_switcher/response", messages.RESPONSES)
        for _ in range(ASKS):
            identity = messages.Identity(time.monotonic_ns(), CHECK_MODE)
            header = messages.RequestHeader(identity, messages.Lease(0), messages.RequestPolicy(0, False))
            requests.write(messages.REQUESTS[0](header, "{}", []))
            wait(ASK_EVERY)
            for reply in responses.take():
                answered = (reply.header.identity.api_id, reply.header.status.code) == (CHECK_MODE, 0)
                if answered and (mode := json.loads(reply.data).get("name")):
                    return mode
        return None
