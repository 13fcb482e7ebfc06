command: train-loco
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 2000000
minutes: null
out: null
resume: null
init: null
callbacks: []
ppo: {envs: 512, rollout: 12, iterations: 160, epochs: 4, minibatches: 4, gamma: 0.96,
  lam: 0.93, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.002, std: 0.4,
  std_final: null, lr: 0.0004, kl: 0.03, kl_final: 0.005, critic_lr: 0.001, max_grad_norm: 1.0,
  warmup: 0, bfloat16: true}
robot: go2
terrain: flat
method: eiwm
rs: none
task: null
score: true
stretch: 1.0
physics: {engine: null, dt: 0.007, collide: feet, contacts: null, episode: 20.0, fall_every: 5,
  max_tilt: 1.0, min_height: 0.35, max_body_force: null}
control: {period: null, action_scale: 0.25, action_clip: 12.0, kp: 35.0, kd: 1.0,
  cruise: 0.0}
gait: {period: 0.44, swing: 0.42, swing_per_speed: 0.0, swing_max: 0.6, lean: 0.0,
  rise: 0.0, lift: 0.07, lift_rough: 0.07}
stride:
  lead: 1.85
  lift_lead: 0.6
  lift: 1.1
  turn: 1.2
  transfer: 0.7
  trail: 0.015
  feet: [-0.07, 0.0, 0.05]
  apart: 0.13
  delay: 0.0
  load: 0.0
  forward: 0.0
commands:
  vx: [-1.3, 1.3]
  vy: [-0.7, 0.7]
  wz: [-1.1, 1.1]
  resample: [2.0, 6.0]
  kinds: [0.12, 0.2, 0.1, 0.1, 0.48]
  heading: false
  steering: 0.5
  veer: 0.251327
  start: 1.0
  grow_at: null
  fast: 0.0
  ends: 0.0
  reverse: 0.0
  wait: 0.0
  running: 1.3
  rough_speed: 1.0
  tail_first: 0.0
  roam: null
randomise:
  friction: [0.4, 1.4]
  slippery: 0.0
  mass: [-1.0, 1.5]
  com: 0.02
  gains: [0.9, 1.1]
  damping: [0.0, 0.15]
  armature: [1.0, 1.0]
  delay: [0.0, 0.01]
  refinement: [1.0, 1.0]
  backlash: [0.0, 0.0]
  coupling: [0.0, 0.0]
  encoder_bias: 0.0
  stops: 0.0
  anywhere: 0.0
  start_pose: 0.1
  push_every: [4.0, 8.0]
  push: [0.4, 0.4, 0.0, 0.3, 0.3, 0.3]
  shove: [1.8, 0.0]
  shove_every: [2.0, 6.0]
noise: {last_joint: 1.0}
rewards: {track_velocity: 1.0, track_velocity_wide: 1.0, track_mean_velocity: 1.5,
  track_yaw: 0.7, track_mean_yaw: 0.7, contact_match: 1.2, foot_lift: 1.2, foot_slip: -0.2,
  vertical_speed: -1.0, roll_pitch_rate: -0.05, tilt: -8.0, height: -40.0, splay: -0.4,
  stand_still: -0.5, joint_limits: -5.0, power: -0.001, action_rate: -0.03}
observations:
  base_ang_vel: {noise: 0.15}
  projected_gravity: {noise: 0.03}
  joint_pos_rel: {noise: 0.01}
  joint_vel_rel: {noise: 0.7}
terrains: {}
shaping:
  ramp: 1000
  floor: true
  good_error: 0.185
  posture: {}
  travel: {}
  on_uneven: {}
  off_balance: {contact_match: 0.9, foot_lift: 1.0, stand_still: 1.0, splay: 1.0,
    tilt: 0.5, height: 1.0, vertical_speed: 1.0, action_rate: 0.5}
  flat_share: 0.5
  late_at: null
  flat_share_late: 0.5
  step_height: 0.1
  levels: 6
  pace: [0.45, 0.7]
network:
  inputs: [base_ang_vel, projected_gravity, velocity_commands, gait_phase, joint_pos_rel,
    joint_vel_rel, last_action]
  privileged: [base_height, mean_error, friction, foot_contact]
  history: 9
  taps: [0, 1, 2, 4, 8]
  mirror: true
  explicit: 1.0
  square: 0.1
  catch: 5.0
  stride: 0.95
  encoder: [128, 64]
  activation: silu
  latent: 12
  actor: [128, 128]
  critic: [128, 128]
  teacher_share: 0.8
