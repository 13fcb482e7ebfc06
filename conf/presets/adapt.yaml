# The schedule is SHOES' Table 4. The paper gives none of the rest.
shared:
  ppo: {envs: 1, rollout: 256, epochs: 3, minibatches: 4, gamma: 0.95, std: 0.3, entropy: 0.0, lr: 5.0e-4, kl: null}
paper:
  correction: {film: true, adapter: true}
film:
  correction: {film: true}
adapter:
  correction: {adapter: true}
