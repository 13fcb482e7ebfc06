command: train-loco
preset: cpu
gpus: 0
workers: null
seed: 0
steps: 96
minutes: null
out: null
resume: null
ppo: {envs: 8, rollout: 4, iterations: 1610, epochs: 4, minibatches: 2, gamma: 0.982,
  lam: 0.93, clip: 0.2, clip_value: false, value_weight: 1.0, entropy: 0.001, std: 0.5,
  std_final: 0.15, lr: 0.0004, kl: 0.035, kl_final: 0.01, critic_lr: 0.001, max_grad_norm: 1.0,
  bfloat16: true}
robot: x02
terrain: rough
method: rsr
rs: x02-rs
task: null
score: false
physics: {engine: null, dt: 0.005, collide: feet, episode: 10.0, fall_every: 3, max_tilt: 0.785,
  min_height: 0.55, max_body_force: null}
control: {period: 0.02, action_scale: 0.25, action_clip: 12.0, kp: null, kd: null,
  cruise: 3.0}
gait: {period: 0.6, swing: 0.42, swing_per_speed: 0.08, swing_max: 0.62, lean: 0.09,
  lift: 0.08, lift_rough: 0.14}
commands:
  vx: [-0.7, 2.8]
  vy: [-0.6, 0.6]
  wz: [-1.0, 1.0]
  resample: [3.0, 8.0]
  kinds: [0.06, 0.52, 0.06, 0.06, 0.3]
  heading: false
  start: 0.45
  grow_at: null
  fast: 0.75
  rough_speed: 0.9
randomise:
  friction: [0.45, 1.3]
  mass: [-3.0, 3.0]
  com: 0.025
  gains: [0.85, 1.12]
  damping: [0.0, 0.2]
  armature: [0.8, 1.25]
  delay: [0.0, 0.004]
  refinement: [-0.4, 2.0]
  backlash: [0.0, 0.02]
  coupling: [-0.12, 0.12]
  encoder_bias: 0.005
  start_pose: 0.05
  push_every: [4.0, 8.0]
  push: [0.3, 0.3, 0.0, 0.2, 0.2, 0.2]
noise: {base_ang_vel: 0.1, projected_gravity: 0.015, base_roll_pitch: 0.05, joint_pos_rel: 0.01,
  joint_vel_rel: 1.0, last_joint: 6.0}
rewards: {track_velocity: 1.0, track_velocity_wide: 2.0, track_velocity_level: 0.0,
  track_mean_velocity: 1.0, track_mean_speed: 1.6, track_yaw: 0.5, track_yaw_level: 0.0,
  track_mean_yaw: 0.5, contact_match: 1.6, foot_lift: 1.6, foot_clearance: 0.0, foot_slip: -0.4,
  foot_spacing: -5.0, swing_force: 0.0, stance_speed: 0.0, landing_force: 0.0, landing_speed: -1.5,
  stumble: -0.5, vertical_speed: -0.2, roll_pitch_rate: -0.1, tilt: -30.0, height: -15.0,
  angular_momentum: 0.0, posture: 0.0, splay: -1.5, stand_still: -0.3, joint_limits: -2.0,
  joint_acceleration: 0.0, power: -0.0003, action_rate: -0.02, collisions: 0.0, fell: -180.0}
shaping:
  ramp: 3000
  floor: true
  posture: {}
  flat_share: 0.62
  late_at: 32400
  flat_share_late: 0.35
  step_height: 0.145
network:
  inputs: [base_ang_vel, projected_gravity, velocity_commands, gait_phase, joint_pos_rel,
    joint_vel_rel, last_action]
  privileged: [base_height, mean_error, friction, foot_contact, terrain_level]
  history: 3
  taps: [0, 2]
  mirror: true
  stride: 0.8
  encoder: [16]
  activation: silu
  latent: 16
  actor: [16]
  critic: [16]
  teacher_share: 0.8
