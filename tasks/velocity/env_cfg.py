"""The velocity task as an Isaac Lab config. `configure` fills it from `train-loco`'s settings, term by term."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from isaaclab.envs import mdp
from isaaclab.managers import (
    CurriculumTermCfg,
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TerminationTermCfg,
)
from isaaclab.utils.configclass import configclass
from isaaclab.utils.noise import NoiseCfg, UniformNoiseCfg

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot, load_robot
from sinew.conf.settings import parse
from sinew.conf.terms import ObservationTerm, WeightedTerm
from sinew.conf.user_code import resolve
from sinew.tasks.mdp import curriculum, events, terminations
from sinew.tasks.mdp.actions import MotorActionCfg, physics_steps
from sinew.tasks.mdp.commands import VelocityCommandCfg
from sinew.tasks.mdp.env import EVERY_STEP, MaskedEnvCfg, TermsCfg, terms_cfg
from sinew.tasks.mdp.observations import NoiseByValueCfg, uniform_noise
from sinew.tasks.physics.names import scene_name
from sinew.tasks.physics.scene import keep_geoms, scene_cfg, simulation_cfg
from sinew.tasks.robots.anatomy import Anatomy
from sinew.tasks.robots.capsules import limb_capsules
from sinew.tasks.robots.model import Edit, at_home
from sinew.tasks.rs.load import add_load
from sinew.tasks.rs.model import load_rs
from sinew.tasks.velocity.terrain import Terrain

# Room for contacts, in each world: for each geom of a foot on flat and on rough ground, and for the rest of the body.
FLAT_CONTACTS, ROUGH_CONTACTS = 4, 8
BODY_CONTACTS = {"feet": 0, "limbs": 8, "all": 24}
LIGHTEST = 0.5  # share of the base's mass that is left, whatever is drawn
SHORTEST_STEP = 0.002  # s, that stiff motors may shorten physics.dt to
SPEEDS_WAIT = 0.25  # share of the ramp before the range of speeds may grow


@configclass
class VelocityEnvCfg(MaskedEnvCfg):
    terrain: Terrain | None = None
    schedule: TermsCfg | None = None  # curriculum terms that run between steps,
    schedule_every: int = 24  # once in this many
    reward_floor: bool = False  # keep the reward at or above zero until a fall
    posture_spread: dict[str, list[float]] = {}  # rad, standing and moving, by joint group
    travel: dict[str, list[float]] = {}  # rad from home, by joint group, beyond which joint_limits costs
    on_uneven: dict[str, float] = {}  # by reward, the share of its demand that is waived on uneven ground,
    off_balance: dict[str, float] = {}  # and while a standing robot catches itself

    def configure(self, settings: TrainLoco, robot: Robot | None = None) -> "VelocityEnvCfg":
        self.robot = robot = robot or load_robot(settings.robot)
        shaping, rs = settings.shaping, settings.rs if settings.method == "rsr" and settings.has_rs else None
        if settings.terrain == "rough":
            self.terrain = Terrain(
                settings.terrain_terms,
                shaping.step_height,
                shaping.flat_share,
                shaping.levels,
                settings.commands.tail_first,
            )
        self._configure_physics(settings, rs)
        self.episode_length_s, self.action_clip = settings.physics.episode, settings.control.action_clip
        self.reward_floor, self.posture_spread = shaping.floor, shaping.posture
        self.travel, self.on_uneven, self.off_balance = shaping.travel, shaping.on_uneven, shaping.off_balance
        self.schedule_every = settings.ppo.rollout

        kp, kd = settings.gains(robot)
        motors = MotorActionCfg(scale=settings.control.action_scale, kp=kp, kd=kd, rs=rs, ranges=settings.randomise)
        self.actions = terms_cfg(joint_pos=motors)
        self.commands = terms_cfg(
            base_velocity=VelocityCommandCfg(
                resampling_time_range=tuple(settings.commands.resample),
                ranges=settings.commands,
                gait=settings.gait,
                reflex=settings.control.reflex * settings.has_reflex(robot),
            )
        )
        self.observations = terms_cfg(
            policy=observations_cfg(settings, robot, settings.network.inputs, noisy=True),
            critic=observations_cfg(settings, robot, settings.critic_inputs, noisy=False),
        )
        self.rewards = terms_cfg(
            **{
                name: RewardTermCfg(**_call(f"rewards.{name}", term), weight=term.weight)
                for name, term in settings.reward_terms.items()
            }
        )
        self.terminations = _terminations(settings, robot)
        self.events = _events(settings, robot)
        demote, promote = shaping.pace
        levels = CurriculumTermCfg(func=curriculum.terrain_levels, params={"demote": demote, "promote": promote})
        self.curriculum = terms_cfg(terrain_levels=levels if self.terrain else None)
        self.schedule = _schedule(settings)
        return self

    def _configure_physics(self, settings: TrainLoco, rs: str | None) -> None:
        robot, physics, period = self.robot, settings.physics, settings.period(self.robot)
        feet = [geom for foot in robot.feet for geom in foot.geoms]
        contacts = (ROUGH_CONTACTS if self.terrain else FLAT_CONTACTS) * len(feet)
        contacts += BODY_CONTACTS[physics.collide]
        refined = load_rs(rs, robot) if rs else None
        self.decimation = physics_steps(period, refined)
        dt = period / self.decimation
        device = "cuda:0" if settings.gpus else "cpu"
        substeps = math.ceil(dt / min(physics.dt, _steady_step(robot, settings)) - 1e-6)
        self.sim = simulation_cfg(dt, substeps, device, physics.engine, physics.contacts or contacts)
        self.sim.render_interval = self.decimation
        self.seed = settings.seed

        # With the gains of training, so that Isaac Lab's own estimate of the torque is of the right motors.
        pairs = zip(robot.joints.items(), *settings.gains(robot), strict=True)
        geared = replace(robot, joints={name: replace(joint, kp=kp, kd=kd) for (name, joint), kp, kd in pairs})
        edits: list[Edit] = [] if physics.collide == "all" else [partial(keep_geoms, names=feet)]
        edits += limb_capsules(robot) if physics.collide == "limbs" else []
        edits += [partial(add_load, load=refined.payload)] if refined else []
        self.scene = scene_cfg(geared, settings.ppo.envs, edits)
        sensor = self.scene.contact_forces
        sensor.track_air_time = settings.has_own_terms  # ours do not need it
        if physics.collide == "feet":
            sensor.prim_path += f"/({'|'.join(scene_name(foot.body) for foot in robot.feet)})"


def _steady_step(robot: Robot, settings: TrainLoco) -> float:
    """In s. At its torque limit a motor's damping is integrated explicitly, and with a longer step it chatters."""
    model = at_home(robot)[0]
    inertias = [model.joint(name).M0[0] for name in robot.names]
    limits = (2 * inertia / kd for inertia, kd in zip(inertias, settings.gains(robot)[1], strict=True) if kd)
    return max(SHORTEST_STEP, min(limits, default=math.inf))


def observations_cfg(settings: TrainLoco, robot: Robot, names: list[str], noisy: bool) -> ObservationGroupCfg:
    group = ObservationGroupCfg(enable_corruption=noisy)
    for name in names:
        term = settings.observation_term(name)
        noise = _noise(settings, robot, name, term.noise) if noisy and term.noise else None
        setattr(group, name, ObservationTermCfg(**_call(f"observations.{name}", term), noise=noise))
    return group


def _noise(settings: TrainLoco, robot: Robot, name: str, size: float) -> NoiseCfg:
    if name != "joint_vel_rel" or settings.noise.last_joint == 1:
        return UniformNoiseCfg(func=uniform_noise, n_min=-size, n_max=size)
    ringing = [last for last, _ in Anatomy.of(robot).ends]
    factors = [settings.noise.last_joint if joint in ringing else 1.0 for joint in range(len(robot.joints))]
    return NoiseByValueCfg(half_widths=[size * factor for factor in factors])


def _call(key: str, term: WeightedTerm | ObservationTerm) -> dict[str, Any]:
    """A term's function and its parameters. As in Isaac Lab, one whose name ends in _cfg picks parts of the scene."""
    params = dict(term.params)
    for name, value in term.params.items():
        if name.endswith("_cfg") and isinstance(value, dict):
            try:
                params[name] = SceneEntityCfg(**value)
            except TypeError as error:
                raise UserError(f"{key}.params.{name} is not a SceneEntityCfg: {error}") from None
    return {"func": resolve(str(term.func), key), "params": params}


def _terminations(settings: TrainLoco, robot: Robot) -> TermsCfg:
    physics = settings.physics
    limits = {"max_tilt": physics.max_tilt, "min_height": physics.min_height * robot.height}
    limits |= {"max_force": physics.max_body_force, "every": physics.fall_every}  # type: ignore[dict-item]
    return terms_cfg(
        blew_up=TerminationTermCfg(func=terminations.blew_up),
        fell_over=TerminationTermCfg(func=terminations.fell_over, params=limits),
        time_out=TerminationTermCfg(func=terminations.time_out, time_out=True),
    )


def _events(settings: TrainLoco, robot: Robot) -> TermsCfg:
    """Each environment is given its own robot once. Nothing is drawn again at a reset, so nothing can pile up."""
    ranges, base = settings.randomise, SceneEntityCfg("robot", body_names=scene_name(robot.base))
    lightest = LIGHTEST * float(at_home(robot)[0].body(robot.base).mass[0])
    mass = {"mass_distribution_params": tuple(ranges.mass), "operation": "add", "min_mass": lightest}
    centre = {"com_range": dict.fromkeys("xyz", (-ranges.com, ranges.com))}
    friction = {"limits": ranges.friction, "slippery": ranges.slippery}
    start = {"spread": ranges.start_pose, "anywhere": ranges.anywhere}
    shove = {"size": ranges.shove, "every": ranges.shove_every, "askew": ranges.shove_askew}
    return terms_cfg(
        friction=EventTermCfg(func=events.randomise_friction, mode="startup", params=friction),
        base_mass=EventTermCfg(func=mdp.randomize_rigid_body_mass, mode="startup", params={"asset_cfg": base, **mass}),
        base_com=EventTermCfg(func=mdp.randomize_rigid_body_com, mode="startup", params={"asset_cfg": base, **centre}),
        stops=EventTermCfg(func=events.add_stops, mode="startup", params={"share": ranges.stops})
        if ranges.stops
        else None,
        reset_robot=EventTermCfg(func=events.ResetRobot, mode="reset", params=start),
        push=EventTermCfg(
            func=events.Push, mode=EVERY_STEP, params={"size": ranges.push, "interval": ranges.push_every}
        ),
        shove=EventTermCfg(func=events.Shove, mode=EVERY_STEP, params=shove) if any(ranges.shove) else None,
    )


def _schedule(settings: TrainLoco) -> TermsCfg:
    shaping, grow_at = settings.shaping, settings.commands.grow_at
    terms = {}
    if shaping.ramp:
        terms["ramp"] = CurriculumTermCfg(func=curriculum.ramp, params={"steps": shaping.ramp})
    if grow_at is None:
        after = SPEEDS_WAIT * shaping.ramp
        terms["speeds"] = CurriculumTermCfg(func=curriculum.speeds_by_tracking, params={"after": after})
    else:
        terms["speeds"] = CurriculumTermCfg(func=curriculum.speeds_by_step, params={"at": grow_at})
    if shaping.late_at is not None and settings.terrain == "rough":
        late = {"at": shaping.late_at, "flat_share": shaping.flat_share_late}
        terms["leave_flat_ground"] = CurriculumTermCfg(func=curriculum.leave_flat_ground, params=late)
    return terms_cfg(**terms)


@configclass
class Go2FlatEnvCfg(VelocityEnvCfg):
    def __post_init__(self) -> None:
        self.configure(parse(TrainLoco, ["robot=go2", "terrain=flat"]))


@configclass
class Go2RoughEnvCfg(VelocityEnvCfg):
    def __post_init__(self) -> None:
        self.configure(parse(TrainLoco, ["robot=go2", "terrain=rough"]))


@configclass
class X02FlatEnvCfg(VelocityEnvCfg):
    def __post_init__(self) -> None:
        self.configure(parse(TrainLoco, ["robot=x02", "terrain=flat"]))


@configclass
class X02RoughEnvCfg(VelocityEnvCfg):
    def __post_init__(self) -> None:
        self.configure(parse(TrainLoco, ["robot=x02", "terrain=rough"]))
