"""Isaac Lab environments as sources of rollouts."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sinew.datamodules.rollouts import Observation, Step

LIMIT = 1e4  # on observations and rewards, which are of order one unless the physics has blown up


class IsaacSource:
    """Any Isaac Lab environment made with `compute_final_obs`. Without a `critic` group, the critic reads `policy`."""

    def __init__(self, env: Any, stagger: bool = True) -> None:
        """`stagger` starts episodes at random ages, so that they do not all time out together."""
        self.env, self.stagger = env, stagger
        self.blowups = torch.zeros((), device=env.device)

    def reset(self) -> Observation:
        groups, _ = self.env.reset()
        if self.stagger:
            self.env.episode_length_buf.random_(int(self.env.max_episode_length))
        return _observation(groups)

    def step(self, action: Tensor) -> Step:
        groups, reward, terminated, timed_out, extras = self.env.step(action)
        done = terminated | timed_out
        observation = _observation(groups)
        final = observation["critic"]
        if "final_obs" in extras:  # popped, or it would linger into steps with no reset
            final = torch.where(done[:, None], _observation(extras.pop("final_obs"))["critic"], final)
        sound = reward.abs() < LIMIT
        self.blowups += (~sound).sum()
        if self.env.cfg.is_finite_horizon:
            terminated = done
        return Step(observation, torch.where(sound, reward, 0.0), terminated | ~sound, done | ~sound, final)

    def end_rollout(self, pool: Callable[[Tensor], Tensor]) -> dict[str, float]:
        figures = {"blowups": pool(self.blowups.clone()).item()}
        if rewards := getattr(self.env, "reward_manager", None):
            means = rewards._step_reward.nan_to_num(0, 0, 0).mean(0).tolist()  # of the last step, per second
            figures |= {f"reward/{name}": mean for name, mean in zip(rewards.active_terms, means, strict=True)}
        return figures

    def state_dict(self) -> dict[str, Any]:
        return {"counter": self.env.common_step_counter}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.common_step_counter = state["counter"]


class LocoSource(IsaacSource):
    """Our velocity task. It keeps the actor's history, and presents the gait's second half mirrored, as its first."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.layout = layout = env.layout
        self.frames = torch.zeros(env.num_envs, layout.history, layout.frame, device=env.device)  # a ring
        self.slots = (torch.arange(layout.history)[:, None] - torch.tensor(layout.taps)).to(env.device) % layout.history
        self.newest = 0
        mirrors = layout.inputs * len(layout.taps), layout.critic, ["last_action"]
        self.policy_mirror, self.critic_mirror, self.action_mirror = (layout.mirror(n).to(env.device) for n in mirrors)

    def reset(self) -> Observation:
        observation = super().reset()
        self.frames[:] = observation["policy"][:, None]
        return self._present(observation)

    def step(self, action: Tensor) -> Step:
        step = super().step(self.action_mirror(action, self.flip) if self.layout.mirrored else action)
        frame = step.observation["policy"]
        self.newest = (self.newest + 1) % self.layout.history
        self.frames[:, self.newest] = frame
        ended = step.done.nonzero()[:, 0]
        self.frames[ended] = frame[ended, None]  # as a runner does at its start
        observation = self._present(step.observation)
        final = observation["critic"]
        if len(ended):
            final = self.critic_mirror(step.final, self.layout.flip(step.final)) if self.layout.mirrored else step.final
        return step._replace(observation=observation, final=final)

    def end_rollout(self, pool: Callable[[Tensor], Tensor]) -> dict[str, float]:
        error = self.env.command.mean_error.nan_to_num(0, 0, 0)[:, :2].norm(dim=1).mean().item()
        return super().end_rollout(pool) | {"train/velocity_error": error} | self.env.curriculum.advance(pool)

    def state_dict(self) -> dict[str, Any]:
        return self.env.curriculum.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.curriculum.load_state_dict(state)

    def _present(self, observation: Observation) -> Observation:
        policy, critic = self.frames.index_select(1, self.slots[self.newest]).flatten(1), observation["critic"]
        if self.layout.mirrored:
            self.flip = self.layout.flip(policy)
            policy, critic = self.policy_mirror(policy, self.flip), self.critic_mirror(critic, self.flip)
        return {"policy": policy, "critic": critic}


def _observation(groups: dict[str, Tensor]) -> Observation:
    chosen = {"policy": groups["policy"], "critic": groups.get("critic", groups["policy"])}
    return {key: value.flatten(1).nan_to_num().clamp_(-LIMIT, LIMIT) for key, value in chosen.items()}
