# Ours: the shortest time to a good trot on a few cores.
tuned_on: go2
ppo: {envs: 256, rollout: 24, iterations: 240, epochs: 4, minibatches: 4, gamma: 0.96, entropy: 0.002, std: 0.7,
      kl: 0.05, kl_final: 0.005, bfloat16: true}
control: {kp: 25, kd: 0.7}
gait: {period: 0.5, swing: 0.42, lift: 0.07, lift_rough: 0.12}
commands: {vx: [-1.3, 1.3], vy: [-0.7, 0.7], wz: [-1.1, 1.1], rough_speed: 0.8}
randomise: {friction: [0.4, 1.4], mass: [-1.0, 1.5], com: 0.02, gains: [0.9, 1.1], damping: [0.0, 0.15],
            delay: [0.0, 0.01], start_pose: 0.1, push_every: [4, 8], push: [0.4, 0.4, 0, 0.3, 0.3, 0.3]}
noise: {base_ang_vel: 0.15, projected_gravity: 0.03, joint_pos_rel: 0.01, joint_vel_rel: 0.7}
rewards:
  track_velocity: 1.0
  track_velocity_wide: 1.0
  track_mean_velocity: 1.5
  track_yaw: 0.7
  track_mean_yaw: 0.7
  contact_match: 1.2
  foot_lift: 1.2
  foot_slip: -0.2
  vertical_speed: -1.0
  roll_pitch_rate: -0.05
  tilt: -8.0
  height: -40.0
  splay: -1.0
  stand_still: -0.5
  joint_limits: -5.0
  power: -1.0e-3
  action_rate: -0.03
shaping: {ramp: 3000, floor: true, step_height: 0.1}
network: {privileged: [base_height, mean_error, friction, foot_contact], history: 9, taps: [0, 1, 2, 4, 8], mirror: true,
          encoder: [128, 64], latent: 12, actor: [128, 128], critic: [128, 128]}
