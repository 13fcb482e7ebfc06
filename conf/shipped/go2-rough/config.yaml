command: train-loco
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 29491200
minutes: null
out: null
resume: null
init: null
callbacks: []
ppo: {envs: 768, rollout: 16, iterations: 2400, epochs: 4, minibatches: 6, gamma: 0.98,
  lam: 0.93, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.004, std: 0.45,
  std_final: 0.22, lr: 0.0004, kl: 0.03, kl_final: 0.007, critic_lr: 0.001, max_grad_norm: 1.0,
  warmup: 0, bfloat16: true}
robot: go2
terrain: rough
method: eiwm
rs: none
task: null
score: true
physics: {engine: null, dt: 0.005, collide: limbs, contacts: null, episode: 10.0,
  fall_every: 5, max_tilt: 1.2, min_height: 0.35, max_body_force: null}
control: {period: null, action_scale: 0.35, action_clip: 12.0, kp: 30.0, kd: 0.8,
  cruise: 2.0}
gait: {period: 0.44, swing: 0.42, swing_per_speed: 0.06, swing_max: 0.56, lean: 0.0,
  rise: 0.015, lift: 0.08, lift_rough: 0.14}
stride:
  lead: 1.85
  lift_lead: 0.6
  lift: 1.3
  turn: 1.2
  transfer: 0.7
  trail: 0.015
  feet: [-0.07, 0.0, 0.0]
  apart: 0.13
  delay: 0.0
  load: 0.0
  forward: 0.0
commands:
  vx: [-2.1, 2.1]
  vy: [-1.05, 1.05]
  wz: [-2.1, 2.1]
  resample: [2.0, 5.0]
  kinds: [0.16, 0.27, 0.09, 0.07, 0.41]
  heading: false
  steering: 2.0
  veer: 0.5
  start: 0.5
  grow_at: null
  fast: 0.0
  ends: 0.25
  reverse: 0.2
  wait: 0.3
  running: 1.8
  rough_speed: 1.05
  tail_first: 0.55
  roam: 0.25
randomise:
  friction: [0.18, 1.2]
  slippery: 0.18
  mass: [-1.0, 4.0]
  com: 0.02
  gains: [0.9, 1.1]
  damping: [0.0, 0.25]
  armature: [0.5, 1.25]
  delay: [0.0, 0.025]
  refinement: [1.0, 1.0]
  backlash: [0.0, 0.0]
  coupling: [0.0, 0.0]
  encoder_bias: 0.0
  stops: 0.75
  anywhere: 0.35
  start_pose: 0.1
  push_every: [4.0, 8.0]
  push: [0.5, 0.5, 0.0, 0.4, 0.4, 0.4]
  shove: [2.1, 1.8]
  shove_every: [2.0, 6.0]
noise: {last_joint: 1.0}
rewards: {track_velocity: 1.0, track_velocity_wide: 1.0, track_mean_velocity: 1.5,
  track_yaw: 0.7, track_mean_yaw: 0.7, contact_match: 1.2, foot_lift: 0.0, foot_slip: -0.3,
  vertical_speed: -1.0, roll_pitch_rate: -0.18, tilt: -8.0, height: -30.0, crouch: -150.0,
  splay: -0.3, stand_still: -0.5, joint_limits: -5.0, power: -0.001, action_rate: -0.05,
  track_yaw_wide: 1.2, progress: 2.0, foot_over: 1.2, stumble: -0.3, collisions: -0.6,
  roll: -1.5, fell: -50.0}
observations:
  base_ang_vel: {noise: 0.6}
  projected_gravity: {noise: 0.03}
  joint_pos_rel: {noise: 0.015}
  joint_vel_rel: {noise: 2.5}
terrains:
  stairs: 0.0
  flights:
    weight: 0.46
    params:
      treads: [0.27, 0.34]
  obstacles: 0.22
  slopes:
    weight: 0.17
    params: {steepest: 0.6}
  ridges: 0.13
  planks: 0.02
shaping:
  ramp: 1000
  floor: true
  posture: {}
  travel:
    thigh: [-1.5, 0.6]
  on_uneven: {contact_match: 0.35, foot_over: 0.25, vertical_speed: 0.85, roll_pitch_rate: 0.65,
    tilt: 0.96, height: 0.85, crouch: 0.85, stand_still: 0.8, action_rate: 0.5}
  off_balance: {contact_match: 0.9, foot_lift: 1.0, stand_still: 1.0, splay: 1.0,
    tilt: 0.5, height: 1.0, vertical_speed: 1.0, action_rate: 0.5, foot_over: 1.0,
    roll_pitch_rate: 0.8}
  flat_share: 0.27
  late_at: null
  flat_share_late: 0.5
  step_height: 0.25
  levels: 10
  pace: [0.32, 0.52]
network:
  inputs: [base_ang_vel, projected_gravity, velocity_commands, gait_phase, joint_pos_rel,
    joint_vel_rel, last_action]
  privileged: [base_height, mean_error, friction, foot_contact, terrain_level]
  history: 20
  taps: [0, 1, 2, 3, 5, 8, 12, 19]
  mirror: true
  explicit: 3.0
  square: 0.1
  catch: 5.0
  stride: 0.95
  encoder: [160, 96]
  activation: silu
  latent: 24
  actor: [256, 128]
  critic: [256, 128]
  teacher_share: 0.8
