"""Settings of `train-loco`. The numbers are in conf/presets. A pair is a range, drawn from uniformly."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

from omegaconf import OmegaConf

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import CONF, read_yaml
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import FOR_TRAINING, find_run, names_a_run
from sinew.conf.settings import Layer, bounded, choice, flatten, items, pair
from sinew.conf.terms import ObservationTerm, WeightedTerm, built_in, check_terms, compact, declared
from sinew.conf.training import Training

INPUTS = ("base_ang_vel", "projected_gravity", "velocity_commands", "gait_phase")
JOINT_INPUTS = ("joint_pos_rel", "joint_vel_rel", "last_action")
EXPLICIT = ("base_lin_vel", "terrain_heights")  # what the encoder's explicit head estimates
REFLEX_INPUTS = ("base_ang_vel", "joint_vel_rel", "gait_phase", "last_action")
BALANCE_INPUTS = ("projected_gravity", "joint_pos_rel", "gait_phase")
REFLEX_CYCLES = 2  # of the gait: the fewest that the stepping reflex walks for
REFLEX_REST = 0.25  # cycles that it then waits, for the last foot to settle
LONGEST_CYCLE = 150  # control steps in a cycle, beyond which the reflex cannot count
TASK_GPU_ENVS = 4096
WIDEST, DEEPEST = 4096, 16  # a network's layers
LONGEST_HISTORY = 500  # frames
LONGEST_DELAY = 0.5  # s
ENV_BYTES, FRAME_BYTES = 100_000, 600  # of an environment, and of one frame in a rollout with its copies
# All that task= reads of what is particular to train-loco.
TASK_KEYS = ("method", "score", "task", "physics.engine", "network.actor", "network.critic", "network.activation")
ROUGH_KEYS = (
    "gait.lift_rough",
    "randomise.anywhere",
    *(f"commands.{key}" for key in ("rough_speed", "tail_first", "roam", "veer")),
    *(f"shaping.{key}" for key in ("step_height", "levels", "pace", "on_uneven")),
    *(f"shaping.{key}" for key in ("flat_share", "late_at", "flat_share_late")),
)
# What is carried to a robot of another size, and the power of the size that it grows by.
SCALED = (
    *((f"gait.{key}", 1) for key in ("lift", "lift_rough", "rise")),
    ("shaping.step_height", 1),
    ("terrains.flights.params.treads", 1),
    ("randomise.com", 1),
    ("randomise.mass", 2),
    ("randomise.shove", 0.5),
    ("control.reflex", 0.5),
    ("shaping.good_error", 0.5),
)
WARMUP = 2  # iterations in which a warm-started critic catches up with the rewards


@dataclass
class Physics:
    engine: str | None = choice(None, "cpu", "warp")  # MuJoCo's C engine on a CPU, MuJoCo-Warp on a GPU
    dt: float = bounded(0.005, 1e-4, 0.02)  # s, the longest substep
    collide: str = choice("feet", "limbs", "all")  # limbs: the feet, and a capsule for the trunk and each long link
    contacts: int | None = bounded(None, 1, 1024)  # room for them in each world; by default enough for the robot
    episode: float = bounded(20.0, 0.02)  # s
    fall_every: int = bounded(1, 1)  # steps between looks for fallen robots; resetting many costs as much as one
    max_tilt: float = bounded(1.0, 0)  # rad; an episode ends beyond it,
    min_height: float = bounded(0.5, 0, 1)  # under this share of the standing height,
    max_body_force: float | None = bounded(None, 0)  # or when anything but a foot takes this many newtons


@dataclass
class Control:
    period: float | None = bounded(None, 1e-3, 0.1)  # s, between actions; the robot's own by default
    action_scale: float = bounded(0.25, 1e-6)  # rad
    action_clip: float = bounded(12.0, 1e-6)
    kp: float | None = bounded(None, 1e-6)  # for every joint, in place of the robot's own
    kd: float | None = bounded(None, 0)
    cruise: float = bounded(0.0, 0, 5)  # m/s that the export adds to its forward command, for each m/s that it is slow
    reflex: float = bounded(0.0, 0)  # m/s at which a robot that is told to stand steps to catch itself; 0 never does
    trim: bool = False  # the export adds to each command the steady error that the last rollouts had with it


@dataclass
class Gait:
    period: float = bounded(0.5, 0.05)  # s
    swing: float = bounded(0.42, 0.05, 0.95)  # share of the cycle
    swing_per_speed: float = bounded(0.0, 0)  # s / m
    swing_max: float = bounded(0.6, 0.05, 0.95)
    lean: float = bounded(0.0, 0)  # rad of forward pitch that is asked for, for each m/s over 1
    rise: float = bounded(0.0, -1, 1)  # m above its standing height, at which the base is asked to be
    lift: float = bounded(0.07, 0)  # m
    lift_rough: float = bounded(0.07, 0)  # m, at a walk on rough terrain, once the ramp is over


@dataclass
class Stride:
    """The gait that the actor starts with, beyond what the legs' geometry gives."""

    lead: float = bounded(1.0, 0, 5)  # of the swing fore and aft, in lags of a joint behind its target
    lift_lead: float = bounded(1.0, 0, 5)  # the same, of the lift
    lift: float = bounded(1.0, 0, 3)  # factor on gait.lift
    turn: float = bounded(1.0, 0, 3)  # factor on the step that turns the robot
    transfer: float = bounded(0.0, 0, 3)  # share of the swinging legs' load that is moved to the others
    trail: float = bounded(0.0, -1, 1)  # s; the feet stand this much of the command's travel behind the hips
    feet: list[float] = items(0.0, 0.0, 0.0, low=-1, high=1)  # forward, outward and up while it walks, in its heights
    apart: float = bounded(0.0, -1, 1)  # outward at all times, in its heights
    # What the robot has beyond its model and the least that `randomise` draws. A walking fit of train-rs sets these.
    delay: float = bounded(0.0, 0, LONGEST_DELAY)  # s
    load: float = bounded(0.0, -1000, 1000)  # kg
    forward: float = bounded(0.0, -1, 1)  # m by which that load moves its centre of mass


@dataclass
class Commands:
    vx: list[float] = pair(-1.0, 1.0)  # m/s
    vy: list[float] = pair(-0.5, 0.5)
    wz: list[float] = pair(-1.0, 1.0)  # rad/s
    resample: list[float] = pair(2.0, 6.0, low=1e-3)  # s
    kinds: list[float] = items(0.1, 0.2, 0.1, 0.1, 0.5, low=0)  # odds: stand, straight, sideways, turn, all at once
    heading: bool = False  # steer the yaw rate toward a random heading
    steering: float = bounded(0.5, 0, 10)  # rad/s for each rad off that heading, or off a lane's
    veer: float = bounded(0.251327, 0, 1.5)  # rad, the most that a heading across a lane differs from the lane's
    start: float = bounded(1.0, 0.01, 1)  # share of vx and vy in use at first
    grow_at: int | None = bounded(None, 0)  # policy steps after which all of it is; null grows it as tracking allows
    fast: float = bounded(0.0, 0, 1)  # share of forward speeds that are drawn from above 40% of the top
    ends: float = bounded(0.0, 0, 0.9)  # share of draws that lie at an end of their range
    reverse: float = bounded(0.0, 0, 1)  # share of new commands that are the last one's opposite
    wait: float = bounded(0.0, 0, 1)  # share of episodes that start with a short stand, as on a real robot
    running: float = bounded(1.3, 0.1)  # m/s, above which sideways and turning commands shrink
    rough_speed: float = bounded(1.0, 0.1)  # m/s, the most that is asked for off flat ground
    tail_first: float = bounded(0.0, 0, 1)  # share of the robots off flat ground that cross it backward
    # The share of commands there that are drawn as on flat ground. The rest cross the lane; with null, any with a vx.
    roam: float | None = bounded(None, 0, 1)

    def ranges(self, share: float) -> list[list[float]]:
        """Of vx, vy and wz, when this share of the speeds is in use."""
        if self.grow_at is not None:
            return [[share * end for end in self.vx], [share * end for end in self.vy], self.wz]
        reach = share * max(map(abs, [*self.vx, *self.vy]))  # all ends shrink to one speed, so the nearer are not lost
        return [*([min(max(end, -reach), reach) for end in ends] for ends in (self.vx, self.vy)), self.wz]


@dataclass
class Randomise:
    friction: list[float] = pair(0.4, 1.4, low=0)
    slippery: float = bounded(0.0, 0, 1)  # share of the robots that draw it from the lowest third of that range
    mass: list[float] = pair(0.0, 0.0)  # kg, added to the base
    com: float = bounded(0.0, 0)  # m, of the base, on each axis
    gains: list[float] = pair(1.0, 1.0, low=1e-3)  # factor
    damping: list[float] = pair(0.0, 0.0, low=0)  # N m s / rad, added
    armature: list[float] = pair(1.0, 1.0, low=0)  # factor
    delay: list[float] = pair(0.0, 0.0, 0, LONGEST_DELAY)  # s, added
    refinement: list[float] = pair(1.0, 1.0)  # how far toward the RS model; drawn, then kept within [0, 1]
    backlash: list[float] = pair(0.0, 0.0, low=0)  # rad of error, each way, that makes no torque
    coupling: list[float] = pair(0.0, 0.0)  # rad that each leg's last joint is led for a rad of the one above
    encoder_bias: float = bounded(0.0, 0)  # rad
    stops: float = bounded(0.0, 0, 1)  # share of the robots whose joints have a stop just beyond shaping.travel
    anywhere: float = bounded(0.0, 0, 1)  # share of the episodes off flat ground that start anywhere along their lane
    start_pose: float = bounded(0.0, 0)  # rad
    push_every: list[float] = pair(5.0, 6.0, low=1e-3)  # s
    push: list[float] = items(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, low=0)  # added to the base's velocity, m/s then rad/s
    shove: list[float] = items(0.0, 0.0, low=0)  # m/s, the hardest on flat ground: standing, and walking
    shove_askew: float = bounded(0.6, 0)  # rad, the standard deviation of its direction from straight sideways
    shove_every: list[float] = items(1.5, 6.0, low=0.2)  # s, on average: standing, and walking


@dataclass
class Noise:
    """`noise.NAME` is also short for `observations.NAME.noise`."""

    last_joint: float = bounded(1.0, 0)  # factor on the velocity noise of each leg's last joint, which rings


@dataclass
class Shaping:
    ramp: int = bounded(0, 0)  # policy steps over which penalties grow to their weights, and lift to lift_rough
    floor: bool = False  # keep the reward at or above zero until a fall, so that falling never pays
    good_error: float = bounded(0.0, 0)  # m/s of train/velocity_error, under which the budget is not stretched
    posture: dict[str, list[float]] = field(default_factory=dict)  # rad, standing and moving, by joint group
    travel: dict[str, list[float]] = field(default_factory=dict)  # rad from home that joint_limits allows, by group
    # The share of each reward's demand that is waived: on uneven ground, and while a standing robot catches itself.
    on_uneven: dict[str, float] = field(default_factory=dict)
    off_balance: dict[str, float] = field(default_factory=dict)
    flat_share: float = bounded(0.5, 0, 1)  # of environments, with terrain=rough
    late_at: int | None = bounded(None, 0)  # policy steps after which that share becomes flat_share_late
    flat_share_late: float = bounded(0.5, 0, 1)
    step_height: float = bounded(0.1, 0)  # m, of the hardest stairs
    levels: int = bounded(6, 3, 30)  # of difficulty, for each kind of ground
    pace: list[float] = pair(0.45, 0.7, 0, 1)  # shares of the commanded distance: under one demotes, over one promotes


@dataclass
class Network:
    inputs: list[str] = items(*INPUTS, *JOINT_INPUTS)  # the observations that the actor is given
    privileged: list[str] = items("friction")  # for the critic, beside base velocity and terrain heights
    history: int = bounded(1, 1, LONGEST_HISTORY)  # frames
    taps: list[int] = items()  # the ages that the encoder reads; empty means all
    mirror: bool = False  # learn half a gait cycle and mirror it, on a robot that is symmetric
    explicit: float = bounded(1.0, 0)  # weight of the loss on the estimates of velocity and terrain heights
    square: float = bounded(0.0, 0)  # weight of the loss that makes a standing robot's two sides act alike
    catch: float = bounded(0.0, 0)  # weight of the loss that shows a standing robot the step that stops a shove
    balance: float = bounded(0.0, 0)  # weight of the loss that shows a standing biped how to balance on its ankles
    stride: float = bounded(0.0, 0, 2)  # size of the kinematic gait that the actor starts with; 0 leaves it out
    encoder: list[int] = items(128, 64, low=1, high=WIDEST)
    activation: str = choice("silu", "elu")
    latent: int = bounded(12, 1, WIDEST)
    actor: list[int] = items(128, 128, low=1, high=WIDEST)
    critic: list[int] = items(128, 128, low=1, high=WIDEST)
    teacher_share: float = bounded(0.8, 0, 1)  # of the budget, with method=rma


@dataclass
class TrainLoco(Training):
    EXACT: ClassVar[Layer] = {"stretch": 1}

    command: str = choice("train-loco")
    robot: str = "x02"  # x02, go2 or the path of a robot YAML
    terrain: str | None = choice(None, "flat", "rough")  # the robot's own by default
    method: str = choice("rsr", "eiwm", "iwm", "rma", "ppo")
    rs: str | None = None  # an RS run, or none; the robot's own by default
    task: str | None = None  # a registered Isaac Lab id to train instead, as ID or module:ID
    score: bool = True  # end with the robot's protocols and a video
    stretch: float = bounded(1.0, 1, 100)  # the most that the budget is multiplied by, until learning levels off
    physics: Physics = field(default_factory=Physics)
    control: Control = field(default_factory=Control)
    gait: Gait = field(default_factory=Gait)
    stride: Stride = field(default_factory=Stride)
    commands: Commands = field(default_factory=Commands)
    randomise: Randomise = field(default_factory=Randomise)
    noise: Noise = field(default_factory=Noise)
    rewards: dict[str, WeightedTerm] = field(default_factory=dict)  # weights are per second
    observations: dict[str, ObservationTerm] = field(default_factory=dict)
    terrains: dict[str, WeightedTerm] = field(default_factory=dict)  # the kinds of ground of terrain=rough
    shaping: Shaping = field(default_factory=Shaping)
    network: Network = field(default_factory=Network)

    @classmethod
    def expand(cls, layer: Layer) -> Layer:
        layer = dict(layer)
        for group in ("rewards", "terrains"):
            if isinstance(terms := layer.get(group), Mapping):
                layer[group] = {name: t if isinstance(t, Mapping) else {"weight": t or 0} for name, t in terms.items()}
        if isinstance(noise := layer.get("noise"), Mapping):
            layer["noise"] = {key: value for key, value in noise.items() if hasattr(Noise, key)}
            layer["observations"] = terms = dict(layer.get("observations") or {})
            for name in (name for name in noise if name not in layer["noise"]):
                terms[name] = {**terms.get(name, {}), "noise": noise[name]}
        return layer

    def to_config(self) -> dict[str, Any]:
        config = super().to_config()
        for group in ("rewards", "observations", "terrains"):
            terms = {name: compact(term) for name, term in getattr(self, group).items()}
            config[group] = {name: term["weight"] if list(term) == ["weight"] else term for name, term in terms.items()}
        return config

    @property
    def reward_terms(self) -> dict[str, WeightedTerm]:
        """The rewards that have a weight, declared in full."""
        return {name: declared("rewards", name, term) for name, term in self.rewards.items() if term.weight}

    @property
    def terrain_terms(self) -> dict[str, WeightedTerm]:
        """The kinds of ground that are trained on besides the flat floor, declared in full."""
        given = {name: WeightedTerm() for name in built_in("terrains")} | self.terrains
        terms = {name: declared("terrains", name, term) for name, term in given.items()}
        return {name: term for name, term in terms.items() if term.weight and self.terrain == "rough"}

    @property
    def critic_inputs(self) -> list[str]:
        """The actor's inputs without their noise, what the encoder estimates, then the privileged ones."""
        blind = self.method == "ppo" and self.terrain == "flat"
        explicit = EXPLICIT[:1] if blind else EXPLICIT
        odometer = ["mean_speed"] if self.control.cruise else []
        return list(dict.fromkeys([*self.network.inputs, *explicit, *self.network.privileged, *odometer]))

    def has_reflex(self, robot: Robot) -> bool:
        can_count = self.gait.period / self.period(robot) <= LONGEST_CYCLE
        return bool(self.control.reflex) and can_count and set(REFLEX_INPUTS) <= set(self.network.inputs)

    @property
    def is_trimmed(self) -> bool:
        return self.control.trim and {"velocity_commands", "gait_phase"} <= set(self.network.inputs)

    @property
    def has_own_terms(self) -> bool:
        return any(term.func for term in self.rewards.values()) or any(t.func for t in self.observations.values())

    @property
    def is_self_contained(self) -> bool:
        return super().is_self_contained and not self.task

    def period(self, robot: Robot) -> float:
        """Seconds between actions."""
        return self.control.period or robot.period

    def gains(self, robot: Robot) -> tuple[list[float], list[float]]:
        """The kp and kd that the policy is trained with and deployed with."""
        kp, kd, joints = self.control.kp, self.control.kd, robot.joints.values()
        return [kp or joint.kp for joint in joints], [joint.kd if kd is None else kd for joint in joints]

    def observation_term(self, name: str) -> ObservationTerm:
        return declared("observations", name, self.observations.get(name, ObservationTerm()))

    def references(self) -> dict[str, str]:
        references = super().references()
        for group in ("rewards", "observations", "terrains"):
            references |= {f"{group}.{name}": term.func for name, term in getattr(self, group).items() if term.func}
        mirrors = {f"observations.{name}.mirror": term.mirror for name, term in self.observations.items()}
        return references | {
            key: mirror for key, mirror in mirrors.items() if isinstance(mirror, str) and ":" in mirror
        }

    def calls(self) -> dict[str, tuple[str, int, Mapping[str, Any]]]:
        """The terms that the user has declared or given parameters, as `user_code.check_parameters` takes them."""
        calls = {}
        for group, arguments in (("rewards", 1), ("observations", 1), ("terrains", 3)):
            for name, given in getattr(self, group).items():
                if given.func or given.params:
                    term = declared(group, name, given)
                    calls[f"{group}.{name}"] = term.func, arguments, term.params
        return calls

    def presets(self) -> list[Layer]:
        if self.task:
            preset = read_yaml(CONF / "presets" / "task.yaml")
            paper = {"ppo": {"envs": TASK_GPU_ENVS}} if self.preset == "paper" else {}
            return [preset, self.sized_for_gpu(preset["ppo"], TASK_GPU_ENVS), paper]
        return self.recipe(load_robot(self.robot))

    def recipe(self, robot: Robot) -> list[Layer]:
        """The preset for the robot's kind of body, carried to its size and its period."""
        body = "biped" if len(robot.feet) <= 2 else "quadruped"
        preset = read_yaml(CONF / "presets" / f"{body}{'-paper' * (self.preset == 'paper')}.yaml")
        rough, walk, tuned_on = preset.pop("rough", {}), preset.pop("walk", {}), load_robot(preset.pop("tuned_on"))
        flat = {} if robot.is_tuned_like(tuned_on) else walk
        if over := rough if (self.terrain or robot.terrain) == "rough" else flat:
            preset = cast(dict[str, Any], OmegaConf.to_container(OmegaConf.merge(*map(self.expand, (preset, over)))))
        if not robot.is_tuned_like(tuned_on):
            _rescale(preset, robot.height / tuned_on.height)
            _retime(preset, robot.period)
        if self.has_rs:
            preset["method"] = "rsr"
        sized = self.sized_for_gpu(preset["ppo"], preset.pop("gpu_envs", 0))
        return [preset, sized, {"terrain": robot.terrain, "rs": robot.rs}, self._suiting_rs(self.rs or robot.rs)]

    def _suiting_rs(self, rs: str | None) -> Layer:
        """The starting stride and the narrower randomisation that a fit to walking logs gives."""
        if self.method not in ("rsr", "eiwm") or self.preset == "paper" or not names_a_run(rs):
            return {}
        with suppress(UserError):  # the command says what is wrong with it
            if (path := find_run(str(rs)) / FOR_TRAINING).is_file():
                return read_yaml(path)
        return {}

    def warm_start(self) -> Layer:
        """A policy that walks skips the curricula that teach it to."""
        layer: dict[str, Any] = {"ppo": {"warmup": WARMUP}}
        if not self.task:
            layer |= {"shaping": {"ramp": 0}, "commands": {"start": 1.0, "grow_at": None}}
        layer.update(self._suiting_rs(self.rs))
        return layer | ({"method": "rsr"} if self.has_rs and self.method == "eiwm" else {})

    @property
    def has_rs(self) -> bool:
        return names_a_run(self.rs)

    def check(self) -> None:
        super().check()
        if self.task and self.method != "ppo":
            raise UserError("task= trains with method=ppo: the other methods need our own task's observations.")
        self._check_terms()
        for key, value in (("network.stride", self.network.stride), ("control.cruise", self.control.cruise)):
            if value and not {"velocity_commands", "gait_phase"} <= set(self.network.inputs):
                raise UserError(f"{key} needs velocity_commands and gait_phase among network.inputs. Set {key}=0.")
        if not all(0 <= tap < self.network.history for tap in self.network.taps):
            raise UserError(f"network.taps are ages from 0 to network.history - 1 = {self.network.history - 1}.")
        if len(self.commands.kinds) != 5 or len(self.randomise.push) != 6:
            raise UserError("commands.kinds has five numbers, and randomise.push six.")
        if len(self.randomise.shove) != 2 or len(self.randomise.shove_every) != 2:
            raise UserError("randomise.shove and randomise.shove_every have two numbers: standing, and walking.")
        for group, travel in self.shaping.travel.items():
            if len(travel) != 2 or not travel[0] < 0 < travel[1]:
                raise UserError(f"shaping.travel.{group} is a range of rad around the home pose, such as [-1,0.6].")
        if len(self.stride.feet) != 3:
            raise UserError("stride.feet has three numbers.")
        if not any(self.commands.kinds):
            raise UserError("commands.kinds are odds, so at least one must be above zero.")
        if any(len(layers) > DEEPEST for layers in (self.network.encoder, self.network.actor, self.network.critic)):
            raise UserError(f"A network may have at most {DEEPEST} hidden layers.")
        if self.physics.engine == "cpu" and self.gpus:
            raise UserError("physics.engine=cpu cannot feed a GPU. Add gpus=0, or leave it out.")

    def unused(self) -> dict[str, str]:
        if self.task:
            own = (key for key in flatten(self.to_config()) if key.split(".")[0] not in Training.__dataclass_fields__)
            keys = [*(key for key in own if key not in TASK_KEYS), "rewards", "observations", "terrains", "noise"]
            return super().unused() | dict.fromkeys(keys, "task= brings its own robot, terms and physics")
        unused = super().unused()
        if self.terrain == "flat":
            unused |= dict.fromkeys(ROUGH_KEYS, "terrain=flat")
        if self.method == "ppo":
            unused |= dict.fromkeys(["network.encoder", "network.latent"], "method=ppo has no encoder")
        if self.method not in ("rsr", "eiwm"):
            unused["network.explicit"] = f"method={self.method} has no explicit head"
        if not self.network.mirror or self.method == "rma":
            unused["network.square"] = "it needs network.mirror, and a method other than rma"
        if not self.is_trimmed and self.control.trim:
            unused["control.trim"] = "it needs velocity_commands and gait_phase among network.inputs"
        if not set(BALANCE_INPUTS) <= set(self.network.inputs):
            unused["network.balance"] = f"it needs {', '.join(BALANCE_INPUTS)} among network.inputs"
        if not set(REFLEX_INPUTS) <= set(self.network.inputs):
            unused["control.reflex"] = f"it needs {', '.join(REFLEX_INPUTS)} among network.inputs"
        if "gait_phase" not in self.network.inputs:
            unused |= dict.fromkeys(["network.square", "network.catch"], "only gait_phase shows that a robot stands")
        if not self.shaping.travel:
            unused["randomise.stops"] = "shaping.travel limits no joint"
        if not self.network.stride:
            unused["stride"] = "network.stride=0 leaves the starting gait out"
        if self.method != "rma":
            unused["network.teacher_share"] = "only method=rma has a teacher"
        if self.method != "rsr" or not self.has_rs:
            unused["randomise.refinement"] = "this run has no RS model"
        return unused

    def bytes_needed(self) -> int:
        frames, networks = len(self.network.taps) or self.network.history, (self.network.actor, self.network.critic)
        hidden = 8 * sum(map(sum, networks)) // self.ppo.minibatches  # bytes a sample: values and their gradients
        return super().bytes_needed() + self.ppo.envs * (ENV_BYTES + self.ppo.rollout * (frames * FRAME_BYTES + hidden))

    def _check_terms(self) -> None:
        for group in ("rewards", "observations", "terrains"):
            check_terms(group, getattr(self, group))
        rewards = [*built_in("rewards"), *self.rewards]
        for key, waived in (("on_uneven", self.shaping.on_uneven), ("off_balance", self.shaping.off_balance)):
            for name, share in waived.items():
                if name not in rewards:
                    raise UserError(f"shaping.{key} names no reward '{name}'. {nearest(name, rewards)}")
                if not 0 <= share <= 1:
                    raise UserError(f"shaping.{key}.{name} is a share, from 0 to 1.")
        known = [*built_in("observations"), *self.observations]
        for key, names in (("inputs", self.network.inputs), ("privileged", self.network.privileged)):
            for name in names:
                if name not in known:
                    raise UserError(f"network.{key} has no term '{name}'. {nearest(name, known)}")
                if names.count(name) > 1:
                    raise UserError(f"network.{key} names '{name}' twice.")
        for name, term in self.observations.items():
            if term.func and name not in self.critic_inputs:
                raise UserError(f"Nothing reads observations.{name}. Add it to network.inputs or network.privileged.")
        if self.terrains and self.terrain != "rough":
            raise UserError("terrains.* are the kinds of ground of terrain=rough. Add that.")
        weights = [term.weight or 0 for term in self.terrain_terms.values()]
        if self.terrain == "rough" and (not weights or min(weights) < 0):
            raise UserError(
                "terrain=rough needs a kind of ground with a positive weight, and none with a negative one."
            )


def _rescale(preset: dict[str, Any], size: float) -> None:
    """Carry a preset to a robot `size` times as tall, as dynamic similarity has it."""
    preset["control"] |= {"kp": None, "kd": None}
    preset["gait"]["period"] = round(preset["gait"]["period"] * math.sqrt(size), 2)
    preset["shaping"].pop("travel", None)  # another robot's joints may turn the other way
    preset["randomise"].pop("stops", None)
    for path, power in SCALED:
        *groups, key = path.split(".")
        group = preset
        for name in groups:
            group = group.get(name, {})
        if isinstance(value := group.get(key), list):
            group[key] = [round(each * size**power, 2) for each in value]
        elif value:
            group[key] = round(value * size**power, 3)


def _retime(preset: dict[str, Any], period: float) -> None:
    """Where a preset has its own control period, carry what it counts in steps to a robot that keeps another."""
    if tuned := preset["control"].pop("period", None):
        network, pace = preset["network"], tuned / period
        preset["ppo"]["gamma"] = round(preset["ppo"]["gamma"] ** (1 / pace), 4)
        counted = {"ramp", "late_at"} & set(preset["shaping"])
        preset["shaping"] |= {key: round(preset["shaping"][key] * pace) for key in counted}
        network["taps"] = sorted({round(tap * pace) for tap in network["taps"]})
        network["history"] = network["taps"][-1] + 1
