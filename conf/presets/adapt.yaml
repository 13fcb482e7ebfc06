# The schedule is SHOES' Table 4. The rate, deviation and discount are the best of `reproduce only=adapt-search`.
shared:
  ppo: {envs: 1, rollout: 256, epochs: 3, minibatches: 4, gamma: 0.85, std: 0.3, entropy: 0.0, lr: 2.0e-3, kl: null}
paper:
  correction: {film: true, adapter: true}
film:
  correction: {film: true}
adapter:
  correction: {adapter: true}
