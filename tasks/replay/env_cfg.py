"""The replay task (RSR, section 4.1) as an Isaac Lab config."""

from collections.abc import Sequence
from functools import partial

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.utils.configclass import configclass

from sinew.conf.robot import Robot, load_robot
from sinew.conf.training import count_gpus
from sinew.tasks.mdp.env import MaskedEnvCfg, terms_cfg
from sinew.tasks.physics.scene import keep_geoms, scene_cfg, simulation_cfg
from sinew.tasks.replay import terms
from sinew.tasks.robots.model import Edit, gravity
from sinew.tasks.robots.plant import feet_friction
from sinew.tasks.rs.load import add_load
from sinew.tasks.rs.model import RsModel, load_rs
from sinew.tasks.rs.windows import SECONDS, STEP, WALKING_SECONDS

SHARPNESS = 100.0  # 1 / rad^2; Eq. 6
SMOOTHNESS = 0.01  # Eq. 6
IMPROVEMENT = 10.0  # brings that reward to a size that a critic can resolve
NOISE = (0.05, 2.0)  # rad and rad/s; Table 3
ENVS = 256


@configclass
class ObservationsCfg:
    @configclass
    class PolicyCfg(ObservationGroupCfg):
        history = ObservationTermCfg(func=terms.sensed_history)

    @configclass
    class CriticCfg(ObservationGroupCfg):
        frame = ObservationTermCfg(func=terms.true_frame)
        error = ObservationTermCfg(func=terms.position_error)
        calibration = ObservationTermCfg(func=terms.calibration)

    policy: PolicyCfg = PolicyCfg()
    critic: CriticCfg = CriticCfg()


@configclass
class ReplayEnvCfg(MaskedEnvCfg):
    rs: str | None = None  # a run of train-rs, for an environment that is not given its model
    decimation: int = 1
    observations: ObservationsCfg = ObservationsCfg()

    def configure(
        self,
        robot: Robot,
        rs: RsModel,
        envs: int = ENVS,
        device: str = "cpu",
        sharpness: float = SHARPNESS,
        noise: tuple[float, float] = NOISE,
        tilt: Sequence[float] = (0.0, 0.0),
        walking: bool = False,
    ) -> "ReplayEnvCfg":
        """A robot that is `walking` has a free base on a floor, and no `tilt`."""
        period, steps = rs.hold * STEP, round((WALKING_SECONDS if walking else SECONDS) / STEP)
        feet = partial(keep_geoms, names=[geom for foot in robot.feet for geom in foot.geoms])
        edits: list[Edit] = [feet_friction(robot), feet, partial(add_load, load=rs.payload)]
        self.robot, self.scene = robot, scene_cfg(robot, envs, edits if walking else [], fixed_base=not walking)
        self.sim = simulation_cfg(period, rs.hold, device)
        self.sim.gravity = tuple(gravity((0, 0) if walking else tilt).tolist())
        self.episode_length_s = (steps // rs.hold - 0.5) * period  # Isaac Lab rounds up to whole steps
        self.actions = terms_cfg(player=terms.PlayerCfg(noise=noise))
        self.observations.critic.error.scale = sharpness**0.5
        # Isaac Lab multiplies a reward by the period, and Eq. 6 is per step.
        match, weight = (terms.improvement, IMPROVEMENT) if walking else (terms.match, 1.0)
        self.rewards = terms_cfg(
            match=RewardTermCfg(func=match, weight=weight / period, params={"sharpness": sharpness}),
            jitter=RewardTermCfg(func=terms.jitter, weight=-SMOOTHNESS / period),
        )
        if walking:
            self.observations.critic.drift = ObservationTermCfg(func=terms.drift, scale=sharpness**0.5)
        self.terminations = terms_cfg(time_out=TerminationTermCfg(func=mdp.time_out, time_out=True))
        self.events = terms_cfg(window=EventTermCfg(func=terms.draw_window, mode="reset"))
        return self


@configclass
class X02ReplayEnvCfg(ReplayEnvCfg):
    """The shipped RS model, on a log of the simulated tendon plant."""

    def __post_init__(self) -> None:
        robot, self.rs = load_robot("x02"), "x02-rs"
        self.configure(robot, load_rs(self.rs, robot), device="cuda:0" if count_gpus() else "cpu")
