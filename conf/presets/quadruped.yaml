# Ours: the shortest time to a good trot.
tuned_on: go2
gpu_envs: 2048  # in place of ppo.envs, with preset=gpu
ppo: {envs: 512, rollout: 12, iterations: 160, epochs: 4, minibatches: 4, gamma: 0.96, lam: 0.93, entropy: 0.002,
      std: 0.4, lr: 4.0e-4, critic_lr: 1.0e-3, kl: 0.03, kl_final: 0.005, bfloat16: true}
physics: {dt: 0.007, fall_every: 5}
control: {kp: 35, kd: 1}
gait: {period: 0.44, swing: 0.42, lift: 0.07, lift_rough: 0.12}
stride: {lead: 1.85, lift_lead: 0.6, lift: 1.1, turn: 1.2, transfer: 0.7, trail: 0.015, feet: [-0.07, 0.1, 0.05]}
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
  splay: -0.4
  stand_still: -0.5
  joint_limits: -5.0
  power: -1.0e-3
  action_rate: -0.03
shaping: {ramp: 1000, floor: true, step_height: 0.1}
network: {privileged: [base_height, mean_error, friction, foot_contact], history: 9, taps: [0, 1, 2, 4, 8], mirror: true,
          stride: 0.95, encoder: [128, 64], latent: 12, actor: [128, 128], critic: [128, 128]}
