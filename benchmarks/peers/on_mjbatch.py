"""A bare PPO on mjbatch, with our PPO settings and, if the job has them, our mirror and our starting stride."""

import math
from itertools import count, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.peers.batch_task import Task
from benchmarks.peers.snapshot import read_job, save

GAIN = 2.0  # on the stride's features, as in our actor


class Senses:
    """The actor's noisy history and the critic's state. The gait's second half is shown mirrored, as its first."""

    def __init__(self, task: Task) -> None:
        self.task, job, network = task, task.job, task.settings["network"]
        self.inputs, self.state = network["inputs"], [*network["inputs"], "base_lin_vel", *network["privileged"]]
        self.noise = np.float32([job["noise"].get(n, 0) for n in self.inputs for _ in job["mirrors"][n]])
        self.frames = np.zeros((task.envs, network["history"], len(self.noise)), np.float32)
        self.mirrors = [self._mirror(names) for names in (self.inputs * len(job["taps"]), self.state, ["last_action"])]
        self.starts = dict(
            zip(self.inputs, np.cumsum([0, *(len(job["mirrors"][n]) for n in self.inputs)]), strict=False)
        )

    def read(self, fresh: np.ndarray) -> dict[str, Tensor]:
        task, terms, history = self.task, self.task.observe(), self.frames.shape[1]
        state = np.concatenate([terms[name] for name in self.state], axis=1, dtype=np.float32)
        frame = state[:, : len(self.noise)]
        frame = frame + self.noise * (2 * task.random.random(frame.shape, np.float32) - 1)
        self.frames[:, task.calls % history] = frame
        self.frames[fresh] = frame[fresh, None]
        frames = self.frames[:, (task.calls - np.array(task.job["taps"])) % history].reshape(task.envs, -1)
        lead = 0.5 * math.pi * task.dt / task.settings["gait"]["period"]
        second_half = terms["gait_phase"] @ (math.cos(lead), math.sin(lead)) < 0
        self.flipped = np.flatnonzero(second_half & task.settings["network"]["mirror"])
        frames, state = self.turn(frames, 0), self.turn(state, 1)
        command = frames[:, self.starts["velocity_commands"] :][:, :3]
        sin, cos = frames[:, self.starts["gait_phase"] :][:, :2].T
        waves = np.stack([sin * sin + cos * cos, sin, cos, 2 * sin * cos, cos * cos - sin * sin], axis=1)
        stride = np.hstack([waves, (command[:, :, None] * waves[:, None]).reshape(task.envs, -1)])
        return {key: torch.from_numpy(v) for key, v in {"frames": frames, "state": state, "stride": stride}.items()}

    def turn(self, values: np.ndarray, which: int) -> np.ndarray:
        order, signs = self.mirrors[which]
        values[self.flipped] = values[self.flipped][:, order] * signs
        return values

    def _mirror(self, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        pairs: list[tuple[int, int]] = []
        for name in names:
            pairs += [(len(pairs) + source, sign) for source, sign in self.task.job["mirrors"][name]]
        return np.array(pairs)[:, 0].astype(int), np.float32(pairs)[:, 1]


class Network(nn.Sequential):
    def __init__(self, *widths: int) -> None:
        super().__init__(*[layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.SiLU())][:-1])
        self.mean, self.var, self.updates = torch.zeros(widths[0]), torch.ones(widths[0]), 0
        self.precision = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32

    @property
    def spread(self) -> Tensor:
        return self.var.sqrt() + 0.01

    def standardise(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.spread).to(self.precision)

    def track(self, values: Tensor) -> None:
        self.updates += 1
        share, mean = 1 / self.updates, values.mean(0)
        self.var.lerp_((values - mean).square().mean(0) + (1 - share) * (mean - self.mean) ** 2, share)
        self.mean.lerp_(mean, share)

    def forward(self, values: Tensor) -> Tensor:
        *body, head = self
        with torch.autocast("cpu", torch.bfloat16, enabled=self.precision == torch.bfloat16):
            for layer in body:
                values = layer(values)
        return head(values.float())


class Learner:
    def __init__(self, job: dict[str, Any], seen: dict[str, Tensor], joints: int) -> None:
        self.ppo, network = job["settings"]["ppo"], job["settings"]["network"]
        self.actor = Network(seen["frames"].shape[1], *network["actor"], joints)
        self.critic = Network(seen["state"].shape[1], *network["critic"], 1)
        zeros = torch.zeros(joints, seen["stride"].shape[1]), torch.zeros(joints)
        walk, stand = map(torch.tensor, job["stride"]) if "stride" in job else zeros
        *_, head = self.actor
        head.weight.data *= 0.1
        head.bias.data = stand
        self.stride = (walk / GAIN).requires_grad_("stride" in job)
        self.log_std = torch.full((joints,), math.log(self.ppo["std"]), requires_grad=True)
        own = [*self.actor.parameters(), self.stride, self.log_std]
        critic = {"params": list(self.critic.parameters()), "lr": self.ppo["critic_lr"]}
        self.optimiser = torch.optim.Adam([{"params": own}, critic], self.ppo["lr"], fused=True)

    def mean(self, frames: Tensor, stride: Tensor) -> Tensor:
        return self.actor(frames) + GAIN * stride @ self.stride.T

    def log_prob(self, action: Tensor, mean: Tensor) -> Tensor:
        return -(0.5 * ((action - mean) / self.log_std.exp()).square() + self.log_std).sum(-1)

    def update(self, rollout: dict[str, Tensor], last_state: Tensor, progress: float) -> None:
        ppo = self.ppo
        with torch.no_grad():
            states = self.critic.standardise(torch.cat([rollout["state"], last_state[None]]))
            values = self.critic(states)[..., 0]
            # A time-out is worth what the state before it was.
            following = torch.where(rollout["done"], values[:-1], values[1:]) * ~rollout["fell"]
            advantage = rollout["reward"] + ppo["gamma"] * following - values[:-1]
            for step in reversed(range(len(advantage) - 1)):
                advantage[step] += ppo["gamma"] * ppo["lam"] * ~rollout["done"][step] * advantage[step + 1]
            columns = [rollout[key] for key in ("inputs", "stride", "action", "mean")]
            columns += [self.log_prob(rollout["action"], rollout["mean"]), states[:-1], advantage + values[:-1]]
            columns.append((advantage - advantage.mean()) / (advantage.std() + 1e-8))
        columns, steps = [column.flatten(0, 1) for column in columns], []
        for _ in range(ppo["epochs"]):
            for rows in torch.randperm(len(columns[0])).chunk(ppo["minibatches"]):
                frames, stride, action, old_mean, old, state, target, gain = (c.index_select(0, rows) for c in columns)
                mean = self.mean(frames, stride)
                ratio = (self.log_prob(action, mean) - old).exp()
                loss = -torch.minimum(ratio * gain, ratio.clamp(1 - ppo["clip"], 1 + ppo["clip"]) * gain).mean()
                loss += (self.critic(state)[:, 0] - target).square().mean() - ppo["entropy"] * self.log_std.sum()
                self.optimiser.zero_grad()
                loss.backward()
                for group in self.optimiser.param_groups:
                    nn.utils.clip_grad_norm_(group["params"], ppo["max_grad_norm"], foreach=True)
                self.optimiser.step()
                steps.append(0.5 * ((mean - old_mean) / self.log_std.exp()).detach().square().sum(1).mean())
        wanted = ppo["kl"] * ((ppo["kl_final"] or ppo["kl"]) / ppo["kl"]) ** progress
        factor = (wanted / torch.stack(steps).mean()).pow(0.4).clamp(0.5, 1.5).item()
        self.optimiser.param_groups[0]["lr"] = min(1e-2, factor * self.optimiser.param_groups[0]["lr"])
        self.actor.track(rollout["frames"].flatten(0, 1))
        self.critic.track(rollout["state"].flatten(0, 1))


def main() -> None:
    job, threads = read_job(), torch.get_num_threads()
    torch.manual_seed(job["settings"]["seed"])
    senses = Senses(task := Task(job))
    seen = senses.read(np.ones(task.envs, bool))
    learner = Learner(job, seen, len(task.home))
    actor, ppo = learner.actor, learner.ppo
    for iteration in count():
        torch.set_num_threads(1)  # idle OpenMP threads would take the cores from the physics
        rows = []
        with torch.no_grad():
            for _ in range(ppo["rollout"]):
                inputs = actor.standardise(seen["frames"])
                mean = learner.mean(inputs, seen["stride"])
                action = mean + learner.log_std.exp() * torch.randn_like(mean)
                reward, fell, done = task.step(senses.turn(action.numpy().copy(), 2))
                results = {"reward": np.float32(reward), "fell": fell, "done": done}
                rows.append(seen | {"inputs": inputs, "mean": mean, "action": action})
                rows[-1] |= {key: torch.from_numpy(value) for key, value in results.items()}
                seen = senses.read(done)
        torch.set_num_threads(threads)
        rollout = {key: torch.stack([row[key] for row in rows]) for key in rows[0]}
        # Without the stride a gait is still to be found, so the step size stays large.
        learner.update(rollout, seen["state"], min(1, iteration / ppo["iterations"]) * ("stride" in job))
        save(actor, actor.mean, actor.spread, task.calls * task.envs, GAIN * learner.stride.detach())


if __name__ == "__main__":
    main()
