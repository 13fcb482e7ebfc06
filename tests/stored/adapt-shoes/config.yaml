source: mujoco
interface: null
domain: 0
confirm: false
tracker: null
stale: 0.08
command: adapt
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 600
minutes: null
out: null
resume: null
ppo: {envs: 1, rollout: 256, iterations: 200, epochs: 3, minibatches: 4, gamma: 0.95,
  lam: 0.95, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.0, std: 0.3,
  std_final: null, lr: 0.0005, kl: null, kl_final: null, critic_lr: null, max_grad_norm: 1.0,
  bfloat16: false}
policy: go2
robot: go2
shoe: flat
method: shoes
video: false
box: {half_length: 1.5, half_width: 1.0, slowest: 0.1, fastest: 1.0, sideways: 0.5,
  turn: 0.5, margin: 0.35, acceleration: 2.5, leg: 1.5}
shoes: {rollout: 300, command: 0.15, posture: 0.05, stride: 0.05, reach: 6.0, settle: 0.5,
  narrowing: 0.5, feedback: 1.0, risk: 1.0, effort: 0.003}
correction: {film: false, adapter: false, bound: 2.0}
sac: {updates: 64, batch: 256, alpha: 0.01, tau: 0.005}
