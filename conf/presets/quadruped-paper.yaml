# The flat velocity task that SHOES' first stage appears to use; see docs/train-loco.md.
tuned_on: go2
method: ppo
ppo: {envs: 4096, rollout: 24, iterations: 10001, epochs: 5, minibatches: 4, clip_value: true, entropy: 0.01, kl: 0.01}
physics: {dt: 0.005, collide: all, episode: 20, max_tilt: 1.2217, min_height: 0, max_body_force: 10}
control: {action_clip: 100}
gait: {period: 0.6, swing: 0.44, lift: 0.10, lift_rough: 0.10}
commands: {vx: [-1.0, 2.0], vy: [-1.0, 1.0], wz: [-1.0, 1.0], resample: [3, 8], kinds: [0.05, 0, 0, 0, 0.95],
           heading: true, start: 0.5, grow_at: 120000}
randomise: {friction: [0.3, 1.6], mass: [0, 0], com: 0.05, encoder_bias: 0.015, push_every: [5, 6],
            push: [0.5, 0.5, 0.4, 0.52, 0.52, 0.78]}
noise: {base_ang_vel: 0.2, projected_gravity: 0.05, joint_pos_rel: 0.01, joint_vel_rel: 1.5}
rewards:
  track_velocity_level: 1.0
  track_yaw_level: 1.0
  tilt: -1.0
  posture: 1.0
  roll_pitch_rate: -0.05
  angular_momentum: -0.025
  fell: -200.0
  joint_acceleration: -2.5e-7
  joint_limits: -10.0
  action_rate: -0.05
  contact_match: 0.5
  foot_clearance: -1.0
  foot_slip: -0.25
  landing_force: -1.0e-3
  stand_still: -1.0
shaping: {posture: {hip: [0.05, 0.15], thigh: [0.10, 0.35], calf: [0.15, 0.50]}, step_height: 0.1}
network: {privileged: [foot_height, foot_air_time, foot_contact, foot_force], history: 10, activation: elu,
          encoder: [512, 256, 128], latent: 16, actor: [512, 256, 128], critic: [512, 256, 128]}
