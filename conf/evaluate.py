"""Settings of `eval` and `play`."""

from dataclasses import dataclass, field

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import hidden_number
from sinew.conf.runs import names_a_run
from sinew.conf.settings import Settings, bounded, choice

COURSES = ("stairs", "stairs_10cm", "stairs_15cm", "obstacle", "slope", "soft_slope")
PROTOCOLS = ("tracking", "running", "no_cruise", "shove", *COURSES, "field")
CONDITIONS = ("payload", "delay", "friction", "rs")  # the keys that change the plant


@dataclass
class Simulated(Settings):
    """Which simulated robot."""

    robot: str | None = None  # the default is the run's
    plant: str | None = None  # nominal, tendon, belt, or hidden and a number, such as hidden3; else the robot's
    shoe: str | None = None  # the default is the one that the run was adapted to; none is barefoot
    payload: float | None = bounded(None, 0, 1000)  # kg, on the robot's back
    delay: float | None = bounded(None, 0, 0.5)  # s, added to every target's
    friction: float | None = bounded(None, 0.01, 10)  # between the robot and the ground
    rs: str | None = None  # an RS run, whose motors and load replace the plant's
    out: str | None = None

    def given_keys(self, *keys: str) -> list[str]:
        """Those of them that are set, as key=value."""
        return [f"{key}={value}" for key in keys if (value := getattr(self, key)) is not None]

    def check(self) -> None:
        super().check()
        hidden_number(self.plant)
        if names_a_run(self.rs) and self.plant not in (None, "nominal"):
            raise UserError(f"rs= and plant={self.plant} each describe the robot's motors. Give one of them.")

    def refuse_on_hardware(self, source: str, *more: str) -> None:
        if keys := self.given_keys(*more, "plant", *CONDITIONS):
            raise UserError(f"{' and '.join(keys)} would describe a simulation, and source={source} is none.")


@dataclass
class Choice(Simulated):
    """Which policy, on which simulated robot."""

    run: str | None = None  # a RUN or a folder in Unitree's layout; the default is the shipped policy


@dataclass
class Eval(Choice):
    protocols: str | None = None  # such as tracking,stairs or all; by default, what the run was trained for
    logs: str | None = None  # for an RS model: the joint logs to replay
    kp: str | None = None  # for logs without gains, written as for train-rs
    kd: str | None = None
    joint_order: str | None = None  # for logs without joint names

    @property
    def protocol_names(self) -> list[str]:
        if self.protocols == "all":
            return list(PROTOCOLS)
        return [name.strip() for name in self.protocols.strip("[]").split(",")] if self.protocols else []

    def check(self) -> None:
        super().check()
        for name in self.protocol_names:
            if name not in PROTOCOLS:
                raise UserError(f"There is no protocol '{name}'. {nearest(name, PROTOCOLS)}")


@dataclass
class Play(Choice, Connection):
    command: list[float] = field(default_factory=list)  # [vx,vy,yaw] in m/s and rad/s; a video's default is a tour
    seconds: float | None = bounded(None, 0.1, 3600)  # the default is 12 for a video, 30 on a Go2, and no end if live
    course: str | None = choice(None, *COURSES)
    live: bool = False  # open a viewer, and take commands from its keyboard

    def check(self) -> None:
        super().check()
        if len(self.command) not in (0, 3):
            raise UserError(f"command= takes three numbers, such as [0.5,0,0], not {self.command}.")
        if self.on_hardware:
            self.refuse_on_hardware(self.source, "course")
