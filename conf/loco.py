"""Settings of `train-loco`. The numbers are in conf/presets. A pair is a range, drawn from uniformly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import load_robot
from sinew.conf.settings import CONF, bounded, choice, read_yaml
from sinew.conf.training import Training

SENSED = ("base_ang_vel", "projected_gravity", "base_roll_pitch", "velocity_commands", "gait_phase")
SENSED += ("joint_pos_rel", "joint_vel_rel", "last_action")  # type: ignore[assignment]
PRIVILEGED = (
    "base_height",
    "terrain_level",
    "mean_error",
    "friction",
    "foot_height",
    "foot_contact",
    "foot_air_time",
    "foot_force",
)


def pair(low: float, high: float) -> Any:
    return field(default_factory=lambda: [low, high], metadata={"pair": True})


def items(*values: Any) -> Any:
    return field(default_factory=lambda: list(values))


@dataclass
class Physics:
    engine: str | None = choice(None, "cpu", "warp")  # MuJoCo's C engine on a CPU, MuJoCo-Warp on a GPU
    dt: float = bounded(0.005, 1e-4, 0.02)  # s, the longest substep
    collide: str = choice("feet", "all")
    episode: float = bounded(20.0, 0.02)  # s
    fall_every: int = bounded(1, 1)  # steps between looks for fallen robots; resetting many costs as much as one
    max_tilt: float = bounded(1.0, 0)  # rad; an episode ends beyond it,
    min_height: float = bounded(0.5, 0, 1)  # under this share of the standing height,
    max_body_force: float | None = None  # or when anything but a foot takes this many newtons


@dataclass
class Control:
    period: float | None = bounded(None, 1e-3, 0.1)  # s, between actions; the robot's own by default
    action_scale: float = bounded(0.25, 1e-6)  # rad
    action_clip: float = bounded(12.0, 1e-6)
    kp: float | None = bounded(None, 1e-6)  # for every joint, in place of the robot's own
    kd: float | None = bounded(None, 0)
    cruise: float = bounded(0.0, 0, 5)  # m/s that the export adds to its forward command, for each m/s that it is slow


@dataclass
class Gait:
    period: float = bounded(0.5, 0.05)  # s
    swing: float = bounded(0.42, 0.05, 0.95)  # share of the cycle
    swing_per_speed: float = bounded(0.0, 0)  # s / m
    swing_max: float = bounded(0.6, 0.05, 0.95)
    lean: float = bounded(0.0, 0)  # rad of forward pitch that is asked for, for each m/s over 1
    lift: float = bounded(0.07, 0)  # m
    lift_rough: float = bounded(0.07, 0)  # m, at a walk on rough terrain, once the ramp is over


@dataclass
class Commands:
    vx: list[float] = pair(-1.0, 1.0)  # m/s
    vy: list[float] = pair(-0.5, 0.5)
    wz: list[float] = pair(-1.0, 1.0)  # rad/s
    resample: list[float] = pair(2.0, 6.0)  # s
    kinds: list[float] = items(0.1, 0.2, 0.1, 0.1, 0.5)  # odds of standing, straight, sideways, turning, all at once
    heading: bool = False  # steer the yaw rate toward a random heading
    start: float = bounded(1.0, 0.01, 1)  # share of vx and vy in use at first
    grow_at: int | None = None  # policy steps after which all of it is; null grows it as tracking allows
    fast: float = bounded(0.0, 0, 1)  # share of forward speeds that are drawn from above 40% of the top
    rough_speed: float = bounded(1.0, 0.1)  # m/s, the most that is asked for off flat ground


@dataclass
class Randomise:
    friction: list[float] = pair(0.4, 1.4)
    mass: list[float] = pair(0.0, 0.0)  # kg, added to the base
    com: float = bounded(0.0, 0)  # m, of the base, on each axis
    gains: list[float] = pair(1.0, 1.0)  # factor
    damping: list[float] = pair(0.0, 0.0)  # N m s / rad, added
    armature: list[float] = pair(1.0, 1.0)  # factor
    delay: list[float] = pair(0.0, 0.0)  # s, added
    refinement: list[float] = pair(1.0, 1.0)  # how far toward the RS model; drawn, then kept within [0, 1]
    backlash: list[float] = pair(0.0, 0.0)  # rad of error, each way, that makes no torque
    coupling: list[float] = pair(0.0, 0.0)  # rad that each leg's last joint is led for a rad of the one above
    encoder_bias: float = bounded(0.0, 0)  # rad
    start_pose: float = bounded(0.0, 0)  # rad
    push_every: list[float] = pair(5.0, 6.0)  # s
    push: list[float] = items(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # added to the base's velocity, m/s then rad/s


@dataclass
class Noise:
    base_ang_vel: float = bounded(0.2, 0)
    projected_gravity: float = bounded(0.05, 0)
    base_roll_pitch: float = bounded(0.05, 0)
    joint_pos_rel: float = bounded(0.01, 0)
    joint_vel_rel: float = bounded(1.5, 0)
    last_joint: float = bounded(1.0, 0)  # factor on the velocity noise of each leg's last joint, which rings


@dataclass
class Rewards:
    """A weight per second for each function of tasks/loco/rewards.py."""

    track_velocity: float = 0.0
    track_velocity_wide: float = 0.0
    track_velocity_level: float = 0.0
    track_mean_velocity: float = 0.0
    track_mean_speed: float = 0.0
    track_yaw: float = 0.0
    track_yaw_level: float = 0.0
    track_mean_yaw: float = 0.0
    contact_match: float = 0.0
    foot_lift: float = 0.0
    foot_clearance: float = 0.0
    foot_slip: float = 0.0
    foot_spacing: float = 0.0
    swing_force: float = 0.0
    stance_speed: float = 0.0
    landing_force: float = 0.0
    landing_speed: float = 0.0
    stumble: float = 0.0
    vertical_speed: float = 0.0
    roll_pitch_rate: float = 0.0
    tilt: float = 0.0
    height: float = 0.0
    angular_momentum: float = 0.0
    posture: float = 0.0
    splay: float = 0.0
    stand_still: float = 0.0
    joint_limits: float = 0.0
    joint_acceleration: float = 0.0
    power: float = 0.0
    action_rate: float = 0.0
    collisions: float = 0.0
    fell: float = 0.0


@dataclass
class Shaping:
    ramp: int = bounded(0, 0)  # policy steps over which penalties grow to their weights, and lift to lift_rough
    floor: bool = False  # keep the reward at or above zero until a fall, so that falling never pays
    posture: dict[str, list[float]] = field(default_factory=dict)  # rad, standing and moving, by joint group
    flat_share: float = bounded(0.5, 0, 1)  # of environments, with terrain=rough
    late_at: int | None = None  # policy steps after which that share becomes flat_share_late
    flat_share_late: float = bounded(0.5, 0, 1)
    step_height: float = bounded(0.1, 0)  # m, of the hardest stairs


@dataclass
class Network:
    inputs: list[str] = items(*(name for name in SENSED if name != "base_roll_pitch"))
    privileged: list[str] = items("friction")  # for the critic, beside base velocity and terrain heights
    history: int = bounded(1, 1)  # frames
    taps: list[int] = items()  # the ages that the encoder reads; empty means all
    mirror: bool = False  # learn half a gait cycle and mirror it, on a robot that is symmetric
    stride: float = bounded(0.0, 0, 2)  # size of the kinematic gait that the actor starts with; 0 leaves it out
    encoder: list[int] = items(128, 64)
    activation: str = choice("silu", "elu")
    latent: int = bounded(12, 1)
    actor: list[int] = items(128, 128)
    critic: list[int] = items(128, 128)
    teacher_share: float = bounded(0.8, 0, 1)  # of the budget, with method=rma


@dataclass
class TrainLoco(Training):
    command: str = choice("train-loco")
    robot: str = "x02"  # x02, go2 or the path of a robot YAML
    terrain: str | None = choice(None, "flat", "rough")  # the robot's own by default
    method: str = choice("rsr", "eiwm", "iwm", "rma", "ppo")
    rs: str | None = None  # an RS run, or none; the robot's own by default
    task: str | None = None  # a registered Isaac Lab id to train instead, as ID or module:ID
    score: bool = True  # end with the robot's protocols and a video
    physics: Physics = field(default_factory=Physics)
    control: Control = field(default_factory=Control)
    gait: Gait = field(default_factory=Gait)
    commands: Commands = field(default_factory=Commands)
    randomise: Randomise = field(default_factory=Randomise)
    noise: Noise = field(default_factory=Noise)
    rewards: Rewards = field(default_factory=Rewards)
    shaping: Shaping = field(default_factory=Shaping)
    network: Network = field(default_factory=Network)

    def presets(self) -> list[Mapping[str, Any]]:
        if self.task:
            return [
                read_yaml(CONF / "presets" / "task.yaml"),
                {"ppo": {"envs": 4096 if self.preset == "paper" else 256}},
            ]
        robot = load_robot(self.robot)
        body = "biped" if len(robot.feet) <= 2 else "quadruped"
        preset = read_yaml(CONF / "presets" / f"{body}-{self.preset}.yaml")
        tuned_on = preset.pop("tuned_on")
        if robot.name != tuned_on:
            _rescale(preset, robot.height / load_robot(tuned_on).height)
            _retime(preset, robot.period)
        if self.rs and self.rs.lower() != "none":
            preset["method"] = "rsr"
        return [preset, {"terrain": robot.terrain, "rs": robot.rs}]

    def check(self) -> None:
        super().check()
        if self.task and self.method != "ppo":
            raise UserError("task= trains with method=ppo: the other methods need our own task's observations.")
        for group in ("commands", "randomise"):
            for entry in fields(getattr(self, group)):
                value = getattr(getattr(self, group), entry.name)
                if "pair" in entry.metadata and (len(value) != 2 or value[0] > value[1]):
                    raise UserError(f"'{group}.{entry.name}' is a range, [low,high], not {value}.")
        for key, names, known in (
            ("inputs", self.network.inputs, SENSED),
            ("privileged", self.network.privileged, PRIVILEGED),
        ):
            for name in set(names) - set(known):
                raise UserError(f"network.{key} has no term '{name}'. {nearest(name, known)}")
        for key, value in (("network.stride", self.network.stride), ("control.cruise", self.control.cruise)):
            if value and not {"velocity_commands", "gait_phase"} <= set(self.network.inputs):
                raise UserError(f"{key} needs velocity_commands and gait_phase among network.inputs. Set {key}=0.")
        if not all(0 <= tap < self.network.history for tap in self.network.taps):
            raise UserError(f"network.taps are ages from 0 to network.history - 1 = {self.network.history - 1}.")
        if len(self.commands.kinds) != 5 or len(self.randomise.push) != 6:
            raise UserError("commands.kinds has five numbers, and randomise.push six.")


def _rescale(preset: dict[str, Any], size: float) -> None:
    """Carry a preset to a robot `size` times as tall, as dynamic similarity has it."""
    preset["control"] |= {"kp": None, "kd": None}
    preset["gait"]["period"] = round(preset["gait"]["period"] * math.sqrt(size), 2)
    for group, key, power in (
        ("gait", "lift", 1),
        ("gait", "lift_rough", 1),
        ("shaping", "step_height", 1),
        ("randomise", "com", 1),
    ):
        preset[group][key] = round(preset[group][key] * size**power, 3)
    preset["randomise"]["mass"] = [round(mass * size**2, 2) for mass in preset["randomise"]["mass"]]


def _retime(preset: dict[str, Any], period: float) -> None:
    """Where a preset has its own control period, carry what it counts in steps to a robot that keeps another."""
    if tuned := preset["control"].pop("period", None):
        network, pace = preset["network"], tuned / period
        preset["ppo"]["gamma"] = round(preset["ppo"]["gamma"] ** (1 / pace), 4)
        preset["shaping"] |= {key: round(preset["shaping"][key] * pace) for key in ("ramp", "late_at")}
        network["taps"] = sorted({round(tap * pace) for tap in network["taps"]})
        network["history"] = network["taps"][-1] + 1
