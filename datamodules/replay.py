"""Rollouts of the replay task, and the score that its policies are chosen by."""

from collections.abc import Sequence
from dataclasses import replace

from sinew.conf.refine import TrainRs
from sinew.conf.robot import Robot
from sinew.datamodules.isaac import IsaacDataModule, IsaacSource
from sinew.datamodules.split import Split
from sinew.tasks.physics.scene import start_env
from sinew.tasks.replay.env import ReplayEnv
from sinew.tasks.replay.env_cfg import NOISE, SHARPNESS, ReplayEnvCfg
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.policy import RsPolicy
from sinew.tasks.rs.reference import Replay

EXPONENT = 0.25  # of the reward's kernel at the error that is left, which makes it steepest near there


class ReplayDataModule(IsaacDataModule):
    def __init__(
        self,
        settings: TrainRs,
        robot: Robot,
        rs: RsModel,
        splits: Sequence[Split],
        device: str | None = None,
        seed: int | None = None,
    ) -> None:
        """`rs` is the model that training starts from. The first of `splits` is trained on, and all are chosen by."""
        super().__init__(settings, device, seed)
        self.settings, self.robot, self.rs, self.splits = settings, robot, rs, splits
        self.reference = Replay(robot, settings.tilt)

    def validation_error(self, policy: RsPolicy | None) -> float:
        """The RMSE in rad, in plain MuJoCo, on windows that are not trained on."""
        return self.reference.rmse([split.validation for split in self.splits], replace(self.rs, policy=policy))

    def start_env(self, device: str, seed: int) -> ReplayEnv:
        settings, sharpness, noise = self.settings, SHARPNESS, NOISE
        if settings.method == "rs":
            squares = len(self.rs.joints) * self.validation_error(self.rs.policy) ** 2
            sharpness, noise = EXPONENT / (squares + 1e-9), (0.0, 0.0)
        cfg, windows = ReplayEnvCfg(seed=seed, log_episodes=False), self.splits[0].train
        cfg.configure(self.robot, self.rs, settings.ppo.envs, device, sharpness, noise, settings.tilt, windows.walking)
        return start_env(lambda cfg: ReplayEnv(cfg, rs=self.rs, windows=windows), cfg)

    def make_source(self) -> IsaacSource:
        return IsaacSource(self.env, stagger=False)
