# Ours: the shortest time to running and stairs on a few cores.
tuned_on: x02
ppo: {envs: 384, rollout: 32, iterations: 1850, epochs: 4, minibatches: 6, gamma: 0.991, entropy: 0.001, std: 0.6, std_final: 0.12,
      lr: 4.0e-4, critic_lr: 1.0e-3, kl: 0.03, kl_final: 0.008, bfloat16: true}
physics: {episode: 10, max_tilt: 0.785, min_height: 0.55}
gait: {period: 0.56, swing: 0.42, swing_per_speed: 0.07, swing_max: 0.6, lift: 0.08, lift_rough: 0.14}
commands: {vx: [-0.7, 2.8], vy: [-0.6, 0.6], wz: [-1.0, 1.0], kinds: [0.07, 0.5, 0.07, 0.07, 0.29], start: 0.36,
           resample: [3, 7], fast: 0.35, rough_speed: 0.9}
randomise: {friction: [0.5, 1.5], mass: [-3.0, 3.0], com: 0.025, gains: [0.85, 1.12], damping: [0.0, 0.2],
            armature: [0.8, 1.3], delay: [0.0, 0.004], refinement: [-0.4, 2.0], encoder_bias: 0.005, backlash: [0.0, 0.02], coupling: [-0.12, 0.12],
            start_pose: 0.05, push_every: [4, 8],
            push: [0.3, 0.3, 0, 0.2, 0.2, 0.2]}
noise: {base_ang_vel: 0.15, projected_gravity: 0.02, joint_pos_rel: 0.025, joint_vel_rel: 1.5, last_joint: 4.0}
rewards:
  track_velocity: 1.0
  track_velocity_wide: 1.0
  track_mean_velocity: 1.0
  track_mean_speed: 2.2
  track_yaw: 0.5
  track_mean_yaw: 0.5
  contact_match: 1.0
  foot_lift: 1.6
  foot_slip: -0.4
  foot_spacing: -5.0
  stumble: -0.5
  vertical_speed: -0.3
  roll_pitch_rate: -0.1
  tilt: -25.0
  height: -15.0
  splay: -1.5
  stand_still: -0.3
  joint_limits: -5.0
  power: -3.0e-4
  action_rate: -0.03
  fell: -200.0
shaping: {ramp: 6000, floor: true, flat_share: 0.55, step_height: 0.145}
network: {privileged: [base_height, mean_error, friction, foot_contact, terrain_level], history: 60, taps: [0, 1, 2, 4, 8, 16, 32, 59],
          mirror: true, stride: 0.8, encoder: [128, 64], latent: 16, actor: [192, 128], critic: [192, 128]}
