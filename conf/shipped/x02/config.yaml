command: train-loco
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 22732800
minutes: null
out: null
resume: null
ppo: {envs: 384, rollout: 32, iterations: 1850, epochs: 4, minibatches: 6, gamma: 0.991,
  lam: 0.95, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.001, std: 0.6,
  std_final: 0.12, lr: 0.0004, kl: 0.03, kl_final: 0.008, critic_lr: 0.001, max_grad_norm: 1.0,
  bfloat16: true}
robot: x02
terrain: rough
method: rsr
rs: x02-rs
task: null
score: true
physics: {engine: null, dt: 0.005, collide: feet, episode: 10.0, max_tilt: 0.785,
  min_height: 0.55, max_body_force: null}
control: {action_scale: 0.25, action_clip: 12.0, kp: null, kd: null}
gait: {period: 0.56, swing: 0.42, swing_per_speed: 0.07, swing_max: 0.6, lift: 0.08,
  lift_rough: 0.14}
commands:
  vx: [-0.7, 2.8]
  vy: [-0.6, 0.6]
  wz: [-1.0, 1.0]
  resample: [3.0, 7.0]
  kinds: [0.07, 0.5, 0.07, 0.07, 0.29]
  heading: false
  start: 0.36
  grow_at: null
  fast: 0.35
  rough_speed: 0.9
randomise:
  friction: [0.5, 1.5]
  mass: [-3.0, 3.0]
  com: 0.025
  gains: [0.85, 1.12]
  damping: [0.0, 0.2]
  armature: [0.8, 1.3]
  delay: [0.0, 0.004]
  refinement: [-0.4, 2.0]
  backlash: [0.0, 0.02]
  coupling: [-0.12, 0.12]
  encoder_bias: 0.005
  start_pose: 0.05
  push_every: [4.0, 8.0]
  push: [0.3, 0.3, 0.0, 0.2, 0.2, 0.2]
noise: {base_ang_vel: 0.15, projected_gravity: 0.02, base_roll_pitch: 0.05, joint_pos_rel: 0.025,
  joint_vel_rel: 1.5, last_joint: 4.0}
rewards: {track_velocity: 1.0, track_velocity_wide: 1.0, track_velocity_level: 0.0,
  track_mean_velocity: 1.0, track_mean_speed: 2.2, track_yaw: 0.5, track_yaw_level: 0.0,
  track_mean_yaw: 0.5, contact_match: 1.0, foot_lift: 1.6, foot_clearance: 0.0, foot_slip: -0.4,
  foot_spacing: -5.0, swing_force: 0.0, stance_speed: 0.0, landing_force: 0.0, stumble: -0.5,
  vertical_speed: -0.3, roll_pitch_rate: -0.1, tilt: -25.0, height: -15.0, angular_momentum: 0.0,
  posture: 0.0, splay: -1.5, stand_still: -0.3, joint_limits: -5.0, joint_acceleration: 0.0,
  power: -0.0003, action_rate: -0.03, collisions: 0.0, fell: -200.0}
shaping:
  ramp: 6000
  floor: true
  posture: {}
  flat_share: 0.55
  step_height: 0.145
network:
  inputs: [base_ang_vel, projected_gravity, velocity_commands, gait_phase, joint_pos_rel,
    joint_vel_rel, last_action]
  privileged: [base_height, mean_error, friction, foot_contact, terrain_level]
  history: 60
  taps: [0, 1, 2, 4, 8, 16, 32, 59]
  mirror: true
  stride: 0.8
  encoder: [128, 64]
  activation: silu
  latent: 16
  actor: [192, 128]
  critic: [192, 128]
  teacher_share: 0.8
