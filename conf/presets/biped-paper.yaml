# RSR's Tables 4 to 6. Where the paper is silent, docs/train-loco.md gives our choice.
tuned_on: x02
ppo: {envs: 4096, rollout: 24, iterations: 5000, epochs: 5, minibatches: 5, entropy: 0.01, kl: 0.01}
physics: {dt: 0.002, collide: all, episode: 24, max_tilt: 0.785, min_height: 0.354}
control: {action_clip: 100}
gait: {period: 0.6, swing: 0.42, swing_per_speed: 0.07, swing_max: 0.6, lift: 0.08, lift_rough: 0.08}
commands: {vx: [-0.5, 2.8], vy: [-1.0, 1.0], wz: [-1.0, 1.0], resample: [2, 6], kinds: [0.2, 0.2, 0.2, 0.2, 0.2]}
randomise: {friction: [0.3, 2.0], mass: [-5.0, 5.0], com: 0.075, gains: [0.85, 1.15]}
noise: {base_ang_vel: 0.5, base_roll_pitch: 0.05, joint_pos_rel: 0.05, joint_vel_rel: 2.0}
rewards:
  track_velocity: 1.0
  track_yaw: 1.0
  roll_pitch_rate: -0.1
  tilt: -2.0
  height: -1.0
  power: -1.0e-3
  joint_acceleration: -2.5e-7
  action_rate: -0.01
  swing_force: -1.0
  stance_speed: -1.0
  collisions: -1.0
shaping: {floor: true, flat_share: 0.4, step_height: 0.16}
network:
  inputs: [velocity_commands, gait_phase, joint_pos_rel, joint_vel_rel, base_roll_pitch, base_ang_vel, last_action]
  privileged: [friction]
  history: 60
  activation: elu
  encoder: [512, 256, 128]
  latent: 16
  actor: [512, 256, 128]
  critic: [512, 256, 128]
