command: train-rs
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 368640
minutes: null
out: null
resume: null
init: null
callbacks: []
ppo: {envs: 256, rollout: 24, iterations: 60, epochs: 3, minibatches: 5, gamma: 0.8,
  lam: 0.95, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.0, std: 0.05,
  std_final: null, lr: 0.0003, kl: null, kl_final: null, critic_lr: 0.001, max_grad_norm: 1.0,
  warmup: 0, bfloat16: false}
robot: x02
logs: null
test_logs: null
method: rs
kp: null
kd: null
joint_order: null
tilt: [0.0, 0.0]
rounds: 8
patience: 10
