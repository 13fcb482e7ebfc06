"""What `isaaclab train --rl_library rsl_rl` trains Sinew's tasks with: the settings of Isaac Lab's flat Go2 task."""

from isaaclab.utils.configclass import configclass
from isaaclab_rl.rsl_rl import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoAlgorithmCfg

from sinew.conf.training import count_gpus

HIDDEN = [128, 128, 128]


@configclass
class RslRlCfg(RslRlOnPolicyRunnerCfg):
    experiment_name = "sinew"
    device = "cuda:0" if count_gpus() else "cpu"
    num_steps_per_env = 24
    max_iterations = 300
    save_interval = 50
    obs_groups = {"actor": ["policy"], "critic": ["critic"]}
    actor = RslRlMLPModelCfg(
        hidden_dims=HIDDEN,
        activation="elu",
        obs_normalization=True,
        distribution_cfg=RslRlMLPModelCfg.GaussianDistributionCfg(init_std=1.0),
    )
    critic = RslRlMLPModelCfg(hidden_dims=HIDDEN, activation="elu", obs_normalization=True)
    algorithm = RslRlPpoAlgorithmCfg(
        value_loss_coef=1.0,
        use_clipped_value_loss=True,
        clip_param=0.2,
        entropy_coef=0.01,
        num_learning_epochs=5,
        num_mini_batches=4,
        learning_rate=1e-3,
        schedule="adaptive",
        gamma=0.99,
        lam=0.95,
        desired_kl=0.01,
        max_grad_norm=1.0,
    )
