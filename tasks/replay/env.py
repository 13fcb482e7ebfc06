"""The replay task's environment: an episode is one window of a joint log."""

from typing import Any

from torch import Tensor

from sinew.tasks.mdp.env import MaskedEnv
from sinew.tasks.replay.env_cfg import ReplayEnvCfg
from sinew.tasks.replay.terms import Player
from sinew.tasks.rs.excite import simulated_log
from sinew.tasks.rs.model import RsModel, load_rs
from sinew.tasks.rs.windows import SECONDS, Windows

DEMONSTRATION = 20  # s of the robot's simulated plant, for a task that is given no windows


class ReplayEnv(MaskedEnv):
    may_stagger = False

    def __init__(
        self,
        cfg: ReplayEnvCfg,
        render_mode: str | None = None,
        rs: RsModel | None = None,
        windows: Windows | None = None,
        **kwargs: Any,
    ) -> None:
        """The calibration of `rs` is simulated, and its policy says what an action means. By default it is cfg.rs."""
        self.rs = rs or load_rs(str(cfg.rs), cfg.robot)
        if windows is None:
            log = simulated_log(cfg.robot, DEMONSTRATION)
            windows = Windows.join([Windows.of(log, round(start * SECONDS / log.dt)) for start in range(DEMONSTRATION)])
        self.windows = windows
        super().__init__(cfg, render_mode, **kwargs)

    @property
    def player(self) -> Player:
        return self.action_manager.get_term("player")

    @property
    def episode_length_buf(self) -> Tensor:
        return self._episode_length

    @episode_length_buf.setter
    def episode_length_buf(self, lengths: Tensor) -> None:
        """An episode's age is its place in the log, so the random ages that rsl_rl assigns are not taken."""
        if not hasattr(self, "_episode_length"):
            self._episode_length = lengths

    def measure(self) -> None:
        self.player.history.append(self.player.sensed_frame())

    def measure_after_reset(self, mask: Tensor) -> None:
        self.player.history.restart(mask, self.player.sensed_frame())
