"""Settings of the link to a Go2, and of the simulated Go2 that stands in for one."""

import socket
from dataclasses import dataclass

from sinew.conf.errors import UserError
from sinew.conf.settings import Settings, bounded, choice


@dataclass
class Source(Settings):
    """The keys of every command that drives either a simulated robot or a Go2."""

    source: str = choice("sim", "go2")
    interface: str | None = None  # the network interface that the Go2 is wired to
    domain: int = bounded(0, 0, 232)  # of DDS; a real Go2 is on 0
    confirm: bool = False  # true lets the Go2 move without asking first
    tracker: str | None = None  # a PoseStamped topic with the base's pose, to use instead of leg odometry
    stale: float = bounded(0.08, 0.01, 5)  # s without a state from the Go2, after which it is sent to damping

    def check(self) -> None:
        super().check()
        if self.source == "go2":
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
    names = [name for _, name in socket.if_nameindex()]
    if interface not in names:
        problem = f"This machine has no interface '{interface}'" if interface else "interface= is required"
        raise UserError(f"{problem}. Name the one wired to the robot, or lo for a simulated one: {', '.join(names)}.")
