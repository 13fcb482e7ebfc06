"""Rollouts of the velocity task."""

from functools import cached_property

import torch
from torch import Tensor

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot, load_robot
from sinew.datamodules.isaac import IsaacDataModule, IsaacSource
from sinew.datamodules.rollouts import Observation, Pool, Step
from sinew.tasks.capture.stages import if_any
from sinew.tasks.physics.scene import start_env
from sinew.tasks.velocity.checks import check_own_terms
from sinew.tasks.velocity.env import VelocityEnv
from sinew.tasks.velocity.env_cfg import VelocityEnvCfg
from sinew.tasks.velocity.layout import ACTIONS, Layout, inputs_without_mirror, widths_are_declared

SETTLE = 1.2  # s, after a new command


class VelocityDataModule(IsaacDataModule):
    """`env_cfg` is the Isaac Lab config that the settings describe. It may be edited until the task starts."""

    def __init__(
        self, settings: TrainLoco, robot: Robot | None = None, device: str | None = None, seed: int | None = None
    ) -> None:
        super().__init__(settings, device, seed)
        self.settings, self.robot = settings, robot or load_robot(settings.robot)
        self.env_cfg = VelocityEnvCfg(log_episodes=False).configure(settings, self.robot)

    @cached_property
    def layout(self) -> Layout:
        """What the actor and the critic see. With a term of the user's, the task must start for this to be known."""
        if widths_are_declared(self.settings):
            return Layout.of(self.robot, self.settings)
        if self.settings.network.mirror and (names := inputs_without_mirror(self.settings)):
            print(f"The gait is not mirrored, since observations.{names[0]} declares no mirror. That learns slower.")
        manager = self.env.observation_manager
        shapes = zip(manager.active_terms["critic"], manager.group_obs_term_dim["critic"], strict=True)
        return Layout.of(self.robot, self.settings, {name: int(shape[0]) for name, shape in shapes})

    def start_env(self, device: str, seed: int) -> VelocityEnv:
        self.env_cfg.sim.device, self.env_cfg.seed = device, seed
        try:
            env = start_env(VelocityEnv, self.env_cfg)
        except (ValueError, RuntimeError) as error:
            if not self.settings.has_own_terms or "term" not in str(error) and "parsing" not in str(error):
                raise
            hint = "Only the feet are sensed; physics.collide=all senses every body." * ("sensor_cfg" in str(error))
            raise UserError(f"Isaac Lab refused a term: {error}\n{hint}".strip()) from None
        check_own_terms(env)
        return env

    def make_source(self) -> "VelocitySource":
        return VelocitySource(self.env, self.layout)

    def tracking(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each robot's command, its smoothed error, and whether it has been walking to that command on the flat."""
        env, command = self.env, self.env.command
        settled = ((env.step_count - command.given_at) * env.step_dt > SETTLE) & ~env.lanes.rough & ~env.state.lost
        return command.velocity.nan_to_num(), command.mean_error.nan_to_num(0, 0, 0), settled * command.moving


class VelocitySource(IsaacSource):
    """Keeps the actor's history, and presents the gait's second half mirrored, as its first."""

    def __init__(self, env: VelocityEnv, layout: Layout) -> None:
        super().__init__(env)
        self.layout, device = layout, env.device
        self.frames = torch.zeros(env.num_envs, layout.history, layout.frame, device=device)  # a ring
        self.newest = torch.zeros(1, dtype=torch.long, device=device)
        self.taps = torch.tensor(layout.taps, device=device)
        self.flip = torch.zeros(env.num_envs, 1, dtype=torch.bool, device=device)
        mirrors = layout.inputs * len(layout.taps), layout.critic, [ACTIONS]
        self.policy_mirror, self.critic_mirror, self.action_mirror = (layout.mirror(n).to(device) for n in mirrors)

    def reset(self) -> Observation:
        observation = super().reset()
        self.frames[:] = observation["policy"][:, None]
        return self._present(observation)

    def step(self, action: Tensor) -> Step:
        step = super().step(self.action_mirror(action, self.flip) if self.layout.mirrored else action)
        frame = step.observation["policy"][:, None]
        self.newest.add_(1).remainder_(self.layout.history)
        self.frames.index_copy_(1, self.newest, frame)

        def restart() -> None:
            torch.where(step.done[:, None, None], frame, self.frames, out=self.frames)  # as a runner does at its start

        if_any(step.done, restart)
        return step._replace(observation=self._present(step.observation))

    def critic_observation(self, groups: Observation) -> Tensor:
        critic = super().critic_observation(groups)
        return self.critic_mirror(critic, self.layout.flip(critic)) if self.layout.mirrored else critic

    def is_sound(self, reward: Tensor) -> Tensor:
        return super().is_sound(reward) & ~self.env.state.lost

    def reward_by_term(self) -> Tensor:
        rewards = self.env.reward_by_term()
        for name, finite in zip(self.env.reward_manager.active_terms, rewards.isfinite().all(0).tolist(), strict=True):
            if not finite:
                raise UserError(f"rewards.{name} gave a value that is not finite, for a robot whose physics is sound.")
        return rewards

    def end_rollout(self, pool: Pool) -> dict[str, float]:
        command = self.env.command
        metrics = super().end_rollout(pool)
        metrics["train/velocity_error"] = command.mean_error.nan_to_num(0, 0, 0)[:, :2].norm(dim=1).mean().item()
        metrics["command/top_speed"] = command.share * command.cfg.ranges.vx[1]
        if self.env.terrain:
            metrics |= self._by_ground(pool)
        return metrics

    def _by_ground(self, pool: Pool) -> dict[str, float]:
        """The mean level, and the share of robots whose last episode ended in a fall, on each kind of ground."""
        lanes, terrain = self.env.lanes, self.env.terrain
        assert terrain
        groups = {"": lanes.rough, "/flat": ~lanes.rough}
        for kind, name in enumerate(terrain.kinds):
            here = lanes.rough & (lanes.kind == kind)
            groups[f"/{name}"] = here & ~lanes.tail_first
            if terrain.tail_first:
                groups[f"/{name}_tail_first"] = here & lanes.tail_first
        values = torch.stack([torch.ones_like(lanes.level), lanes.level, lanes.fell], dim=1).float()
        sums = pool(torch.stack(list(groups.values())).float() @ values).tolist()
        metrics = {}
        for name, (robots, levels, falls) in zip(groups, sums, strict=True):
            metrics[f"terrain/level{name}"] = levels / max(robots, 1)
            metrics[f"terrain/falls{name}"] = falls / max(robots, 1)
        del metrics["terrain/level/flat"]
        return metrics

    def state_dict(self) -> dict:
        return self.env.state_dict()

    def load_state_dict(self, state: dict) -> None:
        self.env.load_state_dict(state)

    def _present(self, observation: Observation) -> Observation:
        policy = self.frames.index_select(1, (self.newest - self.taps) % self.layout.history).flatten(1)
        if self.layout.mirrored:
            self.flip.copy_(self.layout.flip(policy))
            policy = self.policy_mirror(policy, self.flip)
        return observation | {"policy": policy}
