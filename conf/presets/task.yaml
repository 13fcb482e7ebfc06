# For task=<id>, about which we know nothing: PPO's customary settings.
method: ppo
ppo: {envs: 256, rollout: 24, iterations: 500, epochs: 5, minibatches: 4, entropy: 0.005, kl: 0.01}
network: {actor: [256, 128], critic: [256, 128]}
