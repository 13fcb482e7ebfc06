# The schedule is SHOES' Table 4. The paper gives none of the rest.
shared:
  ppo: {envs: 1, rollout: 256, epochs: 3, minibatches: 4, gamma: 0.95, std: 0.3, entropy: 0.0, lr: 5.0e-4, kl: null}
paper:
  correction: {film: true, adapter: true}
  ppo: &searched {gamma: 0.85, lr: 2.0e-3}  # the best of `reproduce only=adapt-search`. They ruin a residual
film:
  correction: {film: true}
  ppo: *searched
adapter:
  correction: {adapter: true}
  ppo: *searched
