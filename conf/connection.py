"""Settings of the link to a real robot, and of the simulated Go2 that stands in for one."""

import socket
from dataclasses import dataclass
from typing import ClassVar

from sinew.conf.errors import UserError
from sinew.conf.settings import Settings, bounded


@dataclass
class Connection(Settings):
    """The keys of every command that drives either a simulated robot or a real one."""

    SIMULATORS: ClassVar[dict[str, str]] = {"sim": "mujoco"}  # what each simulated source runs on

    source: str = "sim"  # or go2, or the name of the link in your robot's YAML
    interface: str | None = None  # the network interface that the robot is wired to
    domain: int = bounded(0, 0, 232)  # of DDS; a real Go2 is on 0
    confirm: bool = False  # true lets the robot move without asking first
    tracker: str | None = None  # a PoseStamped topic with the base's pose, to use instead of leg odometry
    stale: float = bounded(0.08, 0.01, 5)  # s without a state from the robot, after which it is sent to damping

    @property
    def on_hardware(self) -> bool:
        return self.source not in self.SIMULATORS

    def unused(self) -> dict[str, str]:
        return {} if self.on_hardware else dict.fromkeys(["domain", "stale"], f"source={self.source} is simulated")

    def check(self) -> None:
        super().check()
        if self.on_hardware and not self.interface:
            simulated = " or ".join(self.SIMULATORS)
            raise UserError(f"source={self.source} is not {simulated}, so it is a robot's link. {_interfaces(None)}")
        if self.on_hardware:
            _check_interface(self.interface)
        elif self.interface or self.tracker:
            raise UserError("interface= and tracker= are for source=go2. Add that, or leave them out to simulate.")


@dataclass
class ServeRobot(Settings):
    interface: str | None = None  # lo keeps it on this machine
    domain: int = bounded(1, 0, 232)  # of DDS; a real Go2 is on 0
    shoe: str | None = None
    hang: bool = False  # hold the base in the air, as for collect
    tracker: str | None = None  # also publish the base's pose on this topic, as motion capture would
    seconds: float | None = bounded(None, 0)  # stop after this long; the default is to run until Ctrl-C
    out: str | None = None

    def check(self) -> None:
        _check_interface(self.interface)
        if self.domain == 0 and self.interface != "lo":
            raise UserError("A real Go2 is on domain 0, and its controller could take this one's state for its own.")


def _check_interface(interface: str | None) -> None:
    if interface not in [name for _, name in socket.if_nameindex()]:
        raise UserError(_interfaces(interface))


def _interfaces(wrong: str | None) -> str:
    names = ", ".join(name for _, name in socket.if_nameindex())
    problem = f"This machine has no interface '{wrong}'" if wrong else "interface= is required"
    return f"{problem}. Name the one wired to the robot, or lo for a simulated one: {names}."
