"""Isaac Lab's manager-based environment, with a step whose work does not depend on what happens in it.

Isaac Lab resets by lists of ids, whose length the host must read back. Here episodes end by masks, so a step has fixed
shapes and can be replayed from a graph. Sinew's terms take either. A task with a term that needs ids gets Isaac Lab's
own reset, so every ordinary term works.
"""

from dataclasses import MISSING
from functools import partial
from typing import Any

import torch
import warp as wp
from isaaclab.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isaaclab.managers import ManagerTermBase
from isaaclab.utils import index_fill_
from isaaclab.utils.buffers import TimestampedBuffer, reset_timestamps
from isaaclab.utils.configclass import configclass
from isaaclab.utils.noise import NoiseModelCfg
from torch import Tensor

from sinew.conf.robot import Robot
from sinew.conf.user_code import is_sinews
from sinew.tasks.capture.stages import if_any, obstacle, on_host
from sinew.tasks.physics.scene import CONTACTS
from sinew.tasks.physics.solver import expect_joints_only, flush_model_changes

type EnvIds = Tensor | slice | None
"""Environments, as Isaac Lab names them, or as a mask."""

EVERY_STEP = "step"  # the mode of events that are called at each step, and keep their own timers
ACCELERATIONS = ("_joint_acc", "_body_com_acc_w")  # of an articulation's data, which works them out at every step


@configclass
class TermsCfg:
    """A manager's terms, as attributes."""


def terms_cfg(**terms: Any) -> TermsCfg:
    cfg = TermsCfg()
    vars(cfg).update(terms)
    return cfg


@configclass
class MaskedEnvCfg(ManagerBasedRLEnvCfg):
    robot: Robot = MISSING  # type: ignore[assignment]
    compute_final_obs: bool = True
    action_clip: float | None = None
    log_episodes: bool = True  # fill extras["log"] at resets, as rsl_rl expects; that needs ids


class MaskedEnv(ManagerBasedRLEnv):
    cfg: MaskedEnvCfg

    def load_managers(self) -> None:
        self.step_count = torch.zeros((), dtype=torch.long, device=self.device)  # common_step_counter, on the device
        super().load_managers()
        flush_model_changes()
        # The terms that keep a step from being replayed, and why.
        self.obstacles = dict.fromkeys(self._find_terms_that_need_ids(), "is reset by ids")
        self.resets_by_ids = self.cfg.log_episodes or bool(self.obstacles)
        groups = _terms(self.observation_manager.cfg).values()
        reading = [term for cfg in (self.cfg.rewards, self.cfg.terminations, *groups) for term in _terms(cfg).values()]
        self.has_own_terms = bool(self.obstacles) or any(is_users(term.func) for term in reading)

    @property
    def common_step_counter(self) -> int:
        obstacle("reads env.common_step_counter, where env.step_count would do")
        return self._steps

    @common_step_counter.setter
    def common_step_counter(self, steps: int) -> None:
        self._steps = steps

    @property
    def episode_length_buf(self) -> Tensor:
        return self._episode_length

    @episode_length_buf.setter
    def episode_length_buf(self, lengths: Tensor) -> None:
        """rsl_rl assigns a new tensor, and kernels hold on to the first."""
        if not hasattr(self, "_episode_length"):
            self._episode_length = lengths
        elif lengths is not self._episode_length:
            self._episode_length.copy_(lengths)

    def step(self, action: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor, Tensor, dict[str, Any]]:
        self.simulate(action)
        self.episode_length_buf += 1
        self.step_count += 1
        on_host(self._count_step)
        self.measure()

        self.reset_buf = self.termination_manager.compute()
        self.reset_terminated = self.termination_manager.terminated
        self.reset_time_outs = self.termination_manager.time_outs
        self.reward_buf = self.reward()
        if self.recorder_manager.active_terms:
            self.obs_buf = self.observation_manager.compute()
            self.recorder_manager.record_post_step()
        if_any(self.reset_buf, partial(self._end_episodes, self.reset_buf))

        self.command_manager.compute(dt=self.step_dt)
        for mode in ("interval", EVERY_STEP):
            if mode in self.event_manager.active_terms:
                self.event_manager.apply(mode=mode, dt=self.step_dt)
        for recorder in self.video_recorders:
            recorder.step()
        self.obs_buf = self.observation_manager.compute(update_history=True)
        return self.obs_buf, self.reward_buf, self.reset_terminated, self.reset_time_outs, self.extras

    def simulate(self, action: Tensor) -> None:
        """The first stage of a step: the action, and one control period of physics."""
        limit = self.cfg.action_clip
        self.action_manager.process_action(action if limit is None else action.clamp(-limit, limit))
        self.recorder_manager.record_pre_step()
        at_once = self.cfg.decimation if self._physics_handles_decimation else 1
        for left in reversed(range(self.cfg.decimation // at_once)):
            self.action_manager.apply_action()
            if self.has_own_terms or self._is_pulled():
                self.scene.write_data_to_sim()
            on_host(partial(self._step_physics, at_once, joints_only=left > 0 and not self.has_own_terms))
            self.recorder_manager.record_post_physics_decimation_step()
            if self.sim.is_rendering and self._sim_step_counter % self.cfg.sim.render_interval == 0:
                self.sim.render(skip_app_pumping=not self.render_enabled)
            self._update_scene(at_once * self.physics_dt)

    def measure(self) -> None:
        """The stage between the physics and the terms that read it."""

    def measure_after_reset(self, mask: Tensor) -> None:
        """The same, for the environments that have just been reset."""

    def reward(self) -> Tensor:
        return self.reward_manager.compute(dt=self.step_dt)

    def forget_cached(self) -> None:
        """Isaac Lab keeps what it derives from the state until it sees a step, and a replay shows it none."""
        for robot in self.scene.articulations.values():
            cached = {name: value for name, value in vars(robot.data).items() if isinstance(value, TimestampedBuffer)}
            reset_timestamps([value for name, value in cached.items() if name not in ACCELERATIONS])
        for sensor in self.scene.sensors.values():
            sensor._data_dirty = True

    def as_mask(self, env_ids: EnvIds) -> Tensor:
        if isinstance(env_ids, Tensor) and env_ids.dtype == torch.bool:
            return env_ids
        mask = torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)
        index_fill_(mask, env_ids, True)
        return mask

    def _step_physics(self, steps: int, joints_only: bool) -> None:
        self._sim_step_counter += steps
        expect_joints_only(joints_only and not self._is_pulled())
        self.sim.step(render=False)

    def _is_pulled(self) -> bool:
        robot = self.scene["robot"]
        return robot.permanent_wrench_composer.active or robot.instantaneous_wrench_composer.active

    def _update_scene(self, dt: float) -> None:
        """Isaac Lab works out every body's acceleration at each step, in case a term reads it. Ours do not."""
        if self.has_own_terms:
            self.scene.update(dt)
        else:
            self.scene["robot"].data._sim_timestamp += dt
            for sensor in self.scene.sensors.values():
                sensor.update(dt)

    def _count_step(self) -> None:
        self.common_step_counter += 1

    def _end_episodes(self, mask: Tensor) -> None:
        if self.cfg.compute_final_obs:
            self.extras["final_obs"] = self.observation_manager.compute()
        if not self.resets_by_ids:
            self._reset_masked(mask)
        elif len(env_ids := mask.nonzero()[:, 0].int()):
            self.recorder_manager.record_pre_reset(env_ids)
            self._reset_idx(env_ids)
            self.recorder_manager.record_post_reset(env_ids)

    def _reset_idx(self, env_ids: EnvIds) -> None:
        super()._reset_idx(env_ids)
        self.measure_after_reset(self.as_mask(env_ids))

    def _reset_masked(self, mask: Tensor) -> None:
        self.curriculum_manager.compute(env_ids=mask)
        for sensor in self.scene.sensors.values():
            sensor.reset(env_mask=wp.from_torch(mask))
        if "reset" in self.event_manager.active_terms:
            self.event_manager.apply(mode="reset", env_ids=mask, global_env_step_count=0)  # ours do not read it
        self.action_manager.reset(mask)
        self.command_manager.reset(mask)
        for event in self.event_manager.active_terms.get(EVERY_STEP, []):
            self.event_manager.get_term_cfg(event).func.reset(mask)
        self.episode_length_buf.masked_fill_(mask, 0)
        self.sim.forward()  # now, since a replay would not leave Isaac Lab a note to do it later
        self.measure_after_reset(mask)

    def _find_terms_that_need_ids(self) -> list[str]:
        """Those that act at a reset or keep state through an episode, and are not Sinew's."""
        acting = {"events": self.event_manager, "curriculum": self.curriculum_manager}
        acting |= {"actions": self.action_manager, "commands": self.command_manager, "recorders": self.recorder_manager}
        names = [f"scene.{name}" for name in (*self.scene.sensors, *self.scene.rigid_objects) if name != CONTACTS]
        for group, manager in acting.items():
            for name, term in _terms(manager.cfg).items():
                code = getattr(term, "func", None) or term.class_type
                if getattr(term, "mode", None) != "startup" and not is_sinews(code):
                    names.append(f"{group}.{name}")
        reading = [("rewards", self.reward_manager.cfg), ("terminations", self.termination_manager.cfg)]
        reading += [("observations", group) for group in _terms(self.observation_manager.cfg).values()]
        for group, cfg in reading:
            names += [f"{group}.{name}" for name, term in _terms(cfg).items() if _keeps_state(term)]
        return list(dict.fromkeys(names))


def is_users(function: Any) -> bool:
    """Whether a term is other than those that Sinew's own tasks are made of."""
    return not is_sinews(function) and function not in (mdp.action_rate_l2, mdp.is_terminated, mdp.time_out)


def _terms(cfg: Any) -> dict[str, Any]:
    """The terms of a manager's config, or the groups of the observations'."""
    entries = cfg if isinstance(cfg, dict) else getattr(cfg, "__dict__", {})
    return {name: term for name, term in entries.items() if hasattr(term, "__dataclass_fields__")}


def _keeps_state(term: Any) -> bool:
    buffered = any(getattr(term, key, None) for key in ("history_length", "delay_max_lag", "modifiers"))
    return buffered or isinstance(term.func, ManagerTermBase) or isinstance(getattr(term, "noise", None), NoiseModelCfg)
