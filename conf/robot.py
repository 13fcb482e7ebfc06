"""A robot is data: one MJCF, and one YAML that this module reads."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import MISSING

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import CONF, read_yaml
from sinew.conf.settings import bounded, build, choice

PLANTS = ("nominal", "tendon", "belt")


@dataclass
class Joint:
    group: str = MISSING  # metrics are reported per group
    home: float = MISSING  # rad
    kp: float = bounded(MISSING, 1e-6)  # N m / rad
    kd: float = bounded(MISSING, 0)  # N m s / rad
    effort: float = bounded(MISSING, 1e-6)  # N m
    speed: float = bounded(20.0, 1e-6)  # rad / s, at which no torque is left
    corner: float | None = bounded(None, 0)  # rad / s, up to which it has all of its effort; by default half its speed
    mirror: str | None = None  # the joint that takes this one's place when left and right are swapped
    mirror_sign: int = choice(1, -1)


@dataclass
class Held:
    """A joint that is welded in the model, and whose motor an export holds still."""

    angle: float = MISSING  # rad
    kp: float = bounded(MISSING, 1e-6)
    kd: float = bounded(MISSING, 0)


@dataclass
class Foot:
    body: str = MISSING
    geoms: list[str] = MISSING
    point: list[float] = MISSING  # m, in the body's frame
    radius: float = 0.0  # m, the height of `point` when the foot stands on the ground
    phase: float = bounded(0.0, 0, 1)  # share of the gait cycle by which this foot leads


@dataclass
class Link:
    """How the real robot is driven. Lists have an entry for each motor, in the hardware's order."""

    name: str = MISSING  # what source= calls it
    codec: str = MISSING  # module:Class, a subclass of sinew.tasks.hardware.codec.Codec
    folded: list[float] = MISSING  # rad, the pose that it lies in
    stand_kp: list[float] = MISSING  # N m / rad, for standing up and lying down
    stand_kd: list[float] = MISSING  # N m s / rad
    damping: float = bounded(MISSING, 1e-3)  # N m s / rad, which every motor is left with after a stop
    max_kp: float = bounded(MISSING, 1e-3)  # the largest gains that a policy may ask for
    max_kd: float = bounded(MISSING, 1e-3)
    hot: float = bounded(MISSING, 0)  # degrees Celsius of any motor, at which it lies down
    collapsed: float = bounded(MISSING, 0)  # m of base height, at which the trunk is on the ground


@dataclass
class Robot:
    name: str = MISSING
    mjcf: str = MISSING  # relative to the YAML; absolute once loaded
    base: str = MISSING
    height: float = bounded(MISSING, 1e-3)  # m, of the base at the home pose with the feet on the ground
    period: float = bounded(0.02, 1e-3, 0.1)  # s, of the policy
    joints: dict[str, Joint] = MISSING  # by MJCF name, in the policy's order
    feet: list[Foot] = MISSING
    held: dict[str, Held] = field(default_factory=dict)
    # Driven and held joints in the hardware's order, with null for an empty slot. By default, the policy's order.
    motors: list[str | None] = field(default_factory=list)
    meshes: str | None = None  # for pictures; relative to the YAML, and absolute once loaded
    terrain: str = choice("flat", "rough")  # what train-loco trains on by default
    rs: str | None = None  # the RS model that train-loco uses by default
    plant: str = choice(*PLANTS)  # the simulated robot that stands for the real one
    protocols: list[str] = field(default_factory=lambda: ["tracking"])  # what its policies are scored on
    link: Link | None = None  # to the real robot

    @property
    def names(self) -> list[str]:
        return list(self.joints)

    @property
    def labels(self) -> list[str]:
        """Joint names as logs and reports give them."""
        return [name.removesuffix("_joint") for name in self.joints]

    @property
    def motor_ids(self) -> list[int]:
        """Entry i is the hardware's index of the policy's joint i."""
        return [self.slots.index(name) for name in self.joints]

    @property
    def slots(self) -> list[str | None]:
        """The joint in each of the hardware's slots."""
        return self.motors or [*self.joints, *self.held]

    @property
    def by_motor(self) -> list[str]:
        """The driven joints, in the hardware's order."""
        return sorted(self.joints, key=self.slots.index)

    @property
    def symmetric(self) -> bool:
        return all(joint.mirror for joint in self.joints.values())

    @property
    def is_shipped(self) -> bool:
        """Whether it is one of Sinew's own, unchanged."""
        return self.name in shipped_robots() and self == load_robot(self.name)

    def is_tuned_like(self, other: "Robot") -> bool:
        """Whether a recipe that was tuned on `other` suits it as it is, whatever its name."""
        same = [self.column(key) == other.column(key) for key in ("home", "kp", "kd")]
        return all(same) and (self.height, self.period) == (other.height, other.period)

    def column(self, key: str) -> list[Any]:
        """One field of every joint, in the policy's order."""
        return [getattr(joint, key) for joint in self.joints.values()]


_built: dict[str, Robot] = {}  # by content, since OmegaConf takes a twentieth of a second over each


def shipped_robots() -> dict[str, Path]:
    return {path.stem: path for path in (CONF / "robots").glob("*.yaml")}


def load_robot(name: str) -> Robot:
    """A robot that ships with Sinew, by name, or the user's own, by the path of its YAML."""
    shipped = shipped_robots()
    path = shipped.get(name.lower(), Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"robot={name} is neither a YAML file nor one of {sorted(shipped)}. {nearest(name, shipped)}")
    if path.suffix.lower() in (".xml", ".urdf"):
        raise UserError(f"robot= takes a robot YAML. Make one with: sinew new-robot {name}")
    layer = read_yaml(path)
    try:
        if repr(layer) not in _built:
            _built[repr(layer)] = build(Robot, layer)
        robot = deepcopy(_built[repr(layer)])
        robot.mjcf = str((path.parent / robot.mjcf).resolve())
        robot.meshes = robot.meshes and str((path.parent / robot.meshes).resolve())
        _check(robot)
    except UserError as error:
        raise UserError(f"In {path}: {error}") from None
    return robot


def hidden_number(plant: str | None) -> int | None:
    """The 3 of plant=hidden3, or None for another plant. Refuses a name that is no plant's."""
    if match := re.fullmatch(r"hidden(\d{1,9})", plant or ""):
        return int(match[1])
    if plant not in (None, *PLANTS):
        raise UserError(f"'plant' is {', '.join(PLANTS)}, or hidden and a number, such as hidden3, not '{plant}'.")
    return None


def link_owner(source: str, robot: Robot) -> Robot:
    """The robot whose link source= names: a shipped one, of which `robot` may be another model, or else `robot`."""
    owners = {one.link.name: one for one in (robot, *map(load_robot, shipped_robots())) if one.link}
    if source not in owners:
        raise UserError(
            f"source={source} is no simulator, and no link of robot={robot.name}. {nearest(source, owners)}"
        )
    real = owners[source]
    if not robot.motors or robot.held or sorted(robot.motor_ids) != sorted(real.motor_ids):
        raise UserError(
            f"source={source} drives {len(real.joints)} motors, which robot={robot.name} lacks. Use robot={source}."
        )
    return real


def _check(robot: Robot) -> None:
    for key, file in (("mjcf", robot.mjcf), ("meshes", robot.meshes)):
        if file and not Path(file).is_file():
            raise UserError(f"{key} names {file}, which does not exist.")
    if not robot.joints or not robot.feet:
        raise UserError("a robot needs joints and feet.")
    if both := robot.joints.keys() & robot.held.keys():
        raise UserError(f"{min(both)} is among both joints and held.")
    if sorted(filter(None, robot.slots)) != sorted([*robot.joints, *robot.held]):
        raise UserError("motors must list every joint once, the held ones too. Write null for an empty slot.")
    if robot.link and robot.held:
        raise UserError("a link sends nothing to held joints. Drive them too, or deploy with the maker's runner.")
    if (link := robot.link) and {len(link.folded), len(link.stand_kp), len(link.stand_kd)} != {len(robot.motors)}:
        raise UserError("a link needs motors, and a value for each in folded, stand_kp and stand_kd.")
    for name, joint in robot.joints.items():
        if (joint.corner or 0) > joint.speed:
            raise UserError(f"the corner of {name} is above its speed.")
        twin = robot.joints.get(joint.mirror or "")
        if joint.mirror and (twin is None or twin.mirror != name or twin.mirror_sign != joint.mirror_sign):
            raise UserError(f"{name} mirrors {joint.mirror}, which does not mirror it back with the same sign.")
