command: train-loco
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 19660800
minutes: null
out: null
resume: null
init: null
callbacks: []
ppo: {envs: 512, rollout: 16, iterations: 2400, epochs: 3, minibatches: 4, gamma: 0.982,
  lam: 0.92, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.001, std: 0.36,
  std_final: 0.12, lr: 0.0004, kl: 0.05, kl_final: 0.013, critic_lr: 0.001, max_grad_norm: 1.0,
  warmup: 0, bfloat16: true}
robot: x02
terrain: rough
method: rsr
rs: x02-rs
task: null
score: true
stretch: 1.0
physics: {engine: null, dt: 0.01, collide: limbs, contacts: null, episode: 10.0, fall_every: 3,
  max_tilt: 0.785, min_height: 0.55, max_body_force: null}
control: {period: 0.02, action_scale: 0.4, action_clip: 12.0, kp: null, kd: null,
  cruise: 1.5, reflex: 0.3, trim: false}
gait: {period: 0.52, swing: 0.44, swing_per_speed: 0.08, swing_max: 0.62, lean: 0.09,
  rise: 0.0, lift: 0.08, lift_rough: 0.2}
stride:
  lead: 1.0
  lift_lead: 1.0
  lift: 1.6
  turn: 1.0
  transfer: 0.6
  trail: 0.0
  feet: [0.0, 0.0, 0.0]
  apart: 0.0
  delay: 0.0
  load: 0.0
  forward: 0.0
commands:
  vx: [-0.7, 2.8]
  vy: [-0.6, 0.6]
  wz: [-1.0, 1.0]
  resample: [3.0, 8.0]
  kinds: [0.16, 0.52, 0.05, 0.05, 0.22]
  heading: false
  steering: 0.5
  veer: 0.251327
  start: 0.75
  grow_at: null
  fast: 0.75
  ends: 0.0
  reverse: 0.0
  wait: 0.2
  running: 1.3
  rough_speed: 0.85
  tail_first: 0.0
  roam: 0.03
randomise:
  friction: [0.45, 1.3]
  slippery: 0.0
  mass: [-3.0, 3.0]
  com: 0.025
  gains: [0.85, 1.12]
  damping: [0.0, 0.2]
  armature: [0.8, 1.25]
  delay: [0.0, 0.004]
  refinement: [-0.4, 2.0]
  backlash: [0.0, 0.0]
  coupling: [0.0, 0.0]
  encoder_bias: 0.005
  stops: 0.0
  anywhere: 0.3
  start_pose: 0.05
  push_every: [4.0, 8.0]
  push: [0.3, 0.3, 0.0, 0.2, 0.2, 0.2]
  shove: [0.95, 0.3]
  shove_askew: 1.2
  shove_every: [3.0, 10.0]
noise: {last_joint: 1.0}
rewards: {track_velocity: 1.0, track_velocity_wide: 2.0, track_mean_velocity: 1.0,
  track_mean_speed: 2.0, track_yaw: 0.5, track_mean_yaw: 0.5, contact_match: 1.6,
  foot_lift: 2.4, foot_slip: -0.4, foot_spacing: -5.0, landing_speed: -1.5, stumble: -0.5,
  vertical_speed: -0.2, roll_pitch_rate: -0.1, tilt: -32.0, height: -15.0, splay: -1.5,
  stand_still: -0.3, joint_limits: -2.0, power: -0.0003, action_rate: -0.03, fell: -180.0,
  progress: 0.5, collisions: -0.5, stepping: -3.5}
observations:
  base_ang_vel: {noise: 0.1}
  projected_gravity: {noise: 0.015}
  joint_pos_rel: {noise: 0.01}
  joint_vel_rel: {noise: 2.0}
terrains:
  stairs: 0.42
  flights: 0.18
  obstacles: 0.29
  slopes: 0.05
  ridges:
    weight: 0.03
    params: {steepest: 0.26}
  planks: 0.03
shaping:
  ramp: 3000
  floor: true
  good_error: 0.0
  posture: {}
  travel: {}
  on_uneven: {contact_match: 0.35, vertical_speed: 0.85, height: 0.7, action_rate: 0.5}
  off_balance: {}
  flat_share: 0.48
  late_at: 14000
  flat_share_late: 0.41
  step_height: 0.165
  levels: 8
  pace: [0.35, 0.55]
network:
  inputs: [base_ang_vel, projected_gravity, velocity_commands, gait_phase, joint_pos_rel,
    joint_vel_rel, last_action]
  privileged: [base_height, mean_error, friction, foot_contact, terrain_level]
  history: 28
  taps: [0, 1, 2, 4, 7, 11, 17, 27]
  mirror: true
  explicit: 3.0
  square: 0.0
  catch: 0.0
  balance: 4.0
  stride: 0.8
  encoder: [128, 64]
  activation: silu
  latent: 16
  actor: [256, 128]
  critic: [192, 128]
  teacher_share: 0.8
