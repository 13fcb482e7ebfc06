# Ours: the shortest time to running.
tuned_on: x02
gpu_envs: 4096  # in place of ppo.envs, with preset=gpu
ppo: {envs: 512, rollout: 24, iterations: 1610, epochs: 4, minibatches: 6, gamma: 0.982, lam: 0.93, entropy: 0.001, std: 0.5, std_final: 0.15,
      lr: 4.0e-4, critic_lr: 1.0e-3, kl: 0.035, kl_final: 0.01, bfloat16: true}
physics: {episode: 10, fall_every: 3, max_tilt: 0.785, min_height: 0.55}
control: {period: 0.02, cruise: 3.0}
gait: {period: 0.6, swing: 0.42, swing_per_speed: 0.08, swing_max: 0.62, lean: 0.09, lift: 0.08}
commands: {vx: [-0.7, 2.8], vy: [-0.6, 0.6], wz: [-1.0, 1.0], kinds: [0.06, 0.52, 0.06, 0.06, 0.3], start: 0.45,
           resample: [3, 8], fast: 0.75}
randomise: {friction: [0.45, 1.3], mass: [-3.0, 3.0], com: 0.025, gains: [0.85, 1.12], damping: [0.0, 0.2],
            armature: [0.8, 1.25], delay: [0.0, 0.004], refinement: [-0.4, 2.0], encoder_bias: 0.005,
            start_pose: 0.05, push_every: [4, 8],
            push: [0.3, 0.3, 0, 0.2, 0.2, 0.2]}
noise: {base_ang_vel: 0.1, projected_gravity: 0.015, joint_pos_rel: 0.01, joint_vel_rel: 2.0}
rewards:
  track_velocity: 1.0
  track_velocity_wide: 2.0
  track_mean_velocity: 1.0
  track_mean_speed: 1.6
  track_yaw: 0.5
  track_mean_yaw: 0.5
  contact_match: 1.6
  foot_lift: 1.6
  foot_slip: -0.4
  foot_spacing: -5.0
  landing_speed: -1.5
  stumble: -0.5
  vertical_speed: -0.2
  roll_pitch_rate: -0.1
  tilt: -30.0
  height: -15.0
  splay: -1.5
  stand_still: -0.3
  joint_limits: -2.0
  power: -3.0e-4
  action_rate: -0.02
  fell: -180.0
shaping: {ramp: 3000, floor: true}
network: {privileged: [base_height, mean_error, friction, foot_contact, terrain_level], history: 28, taps: [0, 1, 2, 4, 7, 11, 17, 27],
          mirror: true, stride: 0.8, encoder: [128, 64], latent: 16, actor: [192, 128], critic: [192, 128]}

# Laid over the above with terrain=rough, which is the X02's own. It was tuned on plant=belt.
rough:
  ppo: {rollout: 16, iterations: 2400, epochs: 3, minibatches: 4, lam: 0.92, std: 0.36, std_final: 0.12, kl: 0.05,
        kl_final: 0.013}
  physics: {dt: 0.01, collide: limbs}
  control: {action_scale: 0.4, cruise: 1.5, reflex: 0.3}
  gait: {period: 0.52, swing: 0.44, lift_rough: 0.2}
  stride: {lift: 1.6, transfer: 0.6}
  commands: {kinds: [0.16, 0.52, 0.05, 0.05, 0.22], start: 0.75, wait: 0.2, roam: 0.03, rough_speed: 0.85}
  randomise: {shove: [0.95, 0.3], shove_every: [3, 10], shove_askew: 1.2, anywhere: 0.3}
  rewards: {track_mean_speed: 2.0, foot_lift: 2.4, progress: 0.5, collisions: -0.5, tilt: -32.0, action_rate: -0.03,
            stepping: -3.5}
  terrains:
    stairs: 0.42
    flights: 0.18
    obstacles: 0.29
    slopes: 0.05
    ridges: {weight: 0.03, params: {steepest: 0.26}}
    planks: 0.03
  shaping:
    flat_share: 0.48
    late_at: 14000
    flat_share_late: 0.41
    step_height: 0.165
    levels: 8
    pace: [0.35, 0.55]
    on_uneven: {contact_match: 0.35, vertical_speed: 0.85, height: 0.7, action_rate: 0.5}
  network: {explicit: 3.0, balance: 4.0, actor: [256, 128]}

# Laid over the first part for any other biped on flat ground: walking, in a seventh of the steps.
# Such a robot has no RS model by default, so its joints are given play and ringing.
walk:
  stretch: 3
  gpu_envs: 2048
  ppo: {rollout: 16, iterations: 360}
  control: {cruise: 2.0, trim: true}
  commands: {vx: [-0.7, 1.3], kinds: [0.1, 0.2, 0.15, 0.1, 0.45], start: 1.0, fast: 0.0}
  randomise: {backlash: [0.0, 0.02], coupling: [-0.12, 0.12]}
  noise: {joint_vel_rel: 1.0, last_joint: 6.0}
  shaping: {ramp: 1500, good_error: 0.26}
