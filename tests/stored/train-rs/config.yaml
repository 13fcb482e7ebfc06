command: train-rs
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 192
minutes: null
out: null
resume: null
ppo: {envs: 8, rollout: 24, iterations: 12, epochs: 3, minibatches: 5, gamma: 0.9,
  lam: 0.95, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.0, std: 0.05,
  std_final: null, lr: 0.0001, kl: null, kl_final: null, critic_lr: null, max_grad_norm: 1.0,
  bfloat16: false}
robot: go2
logs: fx-logs
test_logs: null
method: rs
kp: null
kd: null
tilt: [0.0, 0.0]
rounds: 1
