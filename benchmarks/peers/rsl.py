"""rsl_rl on our Go2 task."""

import gc
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from benchmarks.peers.snapshot import learn, read_job
from sinew.conf.loco import TrainLoco
from sinew.conf.settings import build
from sinew.datamodules.velocity import VelocityDataModule


class Environments:
    """As rsl_rl's `VecEnv`, with the history of observations that the job asks for."""

    def __init__(self, data: VelocityDataModule) -> None:
        env = data.env
        self.source, self.cfg, self.device = data.make_source(), env.cfg, env.device
        self.num_envs, self.num_actions = env.num_envs, data.layout.actions
        # The source staggers episodes itself, so rsl_rl is given a copy to do that to.
        self.episode_length_buf, self.max_episode_length = env.episode_length_buf.clone(), env.max_episode_length
        self.first = TensorDict(self.source.reset(), [self.num_envs])

    def get_observations(self) -> TensorDict:
        return self.first

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        step = self.source.step(actions)
        extras = {"time_outs": step.done & ~step.terminated}
        return TensorDict(step.observation, [self.num_envs]), step.reward, step.done.long(), extras


def usual() -> dict[str, Any]:
    """The values of Isaac Lab's flat Go2 task. Those of PPO are rsl_rl's defaults."""
    network = {"class_name": "MLPModel", "hidden_dims": [128, 128, 128], "activation": "elu"}
    return {
        "num_steps_per_env": 24,
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 1.0}},
        "critic": network,
        "algorithm": {"class_name": "PPO"},
    }


def ours(settings: TrainLoco) -> dict[str, Any]:
    ppo, network = settings.ppo, {"class_name": "MLPModel", "activation": "swish", "obs_normalization": True}
    noise = {"class_name": "GaussianDistribution", "init_std": ppo.std, "std_type": "log"}
    return {
        "num_steps_per_env": ppo.rollout,
        "actor": network | {"hidden_dims": settings.network.actor, "distribution_cfg": noise},
        "critic": network | {"hidden_dims": settings.network.critic},
        "algorithm": {
            "class_name": "PPO",
            "num_learning_epochs": ppo.epochs,
            "num_mini_batches": ppo.minibatches,
            "clip_param": ppo.clip,
            "gamma": ppo.gamma,
            "lam": ppo.lam,
            "entropy_coef": ppo.entropy,
            "learning_rate": ppo.lr,
            "desired_kl": ppo.kl,
            "use_clipped_value_loss": ppo.clip_value,
            "use_mixed_precision": ppo.bfloat16 and torch.cpu._is_avx512_bf16_supported(),
        },
    }


def main() -> None:
    job = read_job()
    settings = build(TrainLoco, job["settings"])
    config = (usual() if job["usual"] else ours(settings)) | {"obs_groups": {"actor": ["policy"], "critic": ["critic"]}}
    environments = Environments(VelocityDataModule(settings, seed=settings.seed))
    runner = OnPolicyRunner(environments, config, device=environments.device)
    gc.freeze()
    learn(runner)


if __name__ == "__main__":
    main()
