# Ours: the shortest time to a good trot.
tuned_on: go2
stretch: 4
gpu_envs: 2048  # in place of ppo.envs, with preset=gpu
ppo: {envs: 512, rollout: 12, iterations: 160, epochs: 4, minibatches: 4, gamma: 0.96, lam: 0.93, entropy: 0.002,
      std: 0.4, lr: 4.0e-4, critic_lr: 1.0e-3, kl: 0.03, kl_final: 0.005, bfloat16: true}
physics: {dt: 0.007, fall_every: 5, min_height: 0.35}
control: {kp: 35, kd: 1, trim: true}
gait: {period: 0.44, swing: 0.42, lift: 0.07}
stride: {lead: 1.85, lift_lead: 0.6, lift: 1.1, turn: 1.2, transfer: 0.7, trail: 0.015, feet: [-0.07, 0.0, 0.05], apart: 0.13}
commands: {vx: [-1.3, 1.3], vy: [-0.7, 0.7], wz: [-1.1, 1.1], kinds: [0.12, 0.2, 0.1, 0.1, 0.48]}
randomise: {friction: [0.4, 1.4], mass: [-1.0, 1.5], com: 0.02, gains: [0.9, 1.1], damping: [0.0, 0.15],
            delay: [0.0, 0.01], start_pose: 0.1, push_every: [4, 8], push: [0.4, 0.4, 0, 0.3, 0.3, 0.3],
            shove: [1.8, 0], shove_every: [2, 6]}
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
shaping:
  ramp: 1000
  floor: true
  good_error: 0.185
  off_balance: {contact_match: 0.9, foot_lift: 1.0, stand_still: 1.0, splay: 1.0, tilt: 0.5, height: 1.0, vertical_speed: 1.0,
                action_rate: 0.5}
network: {privileged: [base_height, mean_error, friction, foot_contact], history: 9, taps: [0, 1, 2, 4, 8], mirror: true,
          square: 0.1, catch: 5.0, stride: 0.95, encoder: [128, 64], latent: 12, actor: [128, 128], critic: [128, 128]}

# Laid over the above with terrain=rough: stairs, blocks and slopes, and twice the speed on the flat.
rough:
  stretch: 1
  gpu_envs: 4096
  ppo: {envs: 768, rollout: 16, iterations: 2400, minibatches: 6, gamma: 0.98, entropy: 0.004, std: 0.45, std_final: 0.22,
        kl: 0.03, kl_final: 0.007}
  physics: {dt: 0.005, collide: limbs, episode: 10, max_tilt: 1.2}
  control: {kp: 30, kd: 0.8, action_scale: 0.35, cruise: 2.0, trim: false}
  gait: {swing_per_speed: 0.06, swing_max: 0.56, rise: 0.015, lift: 0.08, lift_rough: 0.14}
  stride: {lift: 1.3, feet: [-0.07, 0.0, 0.0]}
  commands: {vx: [-2.1, 2.1], vy: [-1.05, 1.05], wz: [-2.1, 2.1], kinds: [0.16, 0.27, 0.09, 0.07, 0.41], start: 0.5, wait: 0.3, ends: 0.25,
             reverse: 0.2, running: 1.8, resample: [2, 5], rough_speed: 1.05, tail_first: 0.55, roam: 0.25,
             steering: 2.0, veer: 0.5}
  randomise: {friction: [0.18, 1.2], slippery: 0.18, mass: [-1.0, 4.0], damping: [0.0, 0.25], armature: [0.5, 1.25], delay: [0.0, 0.025],
              stops: 0.75, anywhere: 0.35, push: [0.5, 0.5, 0, 0.4, 0.4, 0.4], shove: [2.1, 1.8]}
  noise: {base_ang_vel: 0.6, projected_gravity: 0.03, joint_pos_rel: 0.015, joint_vel_rel: 2.5}
  rewards: {track_yaw_wide: 1.2, progress: 2.0, foot_lift: 0, foot_over: 1.2, stumble: -0.3, collisions: -0.6, roll: -1.5,
            height: -30.0, splay: -0.3, roll_pitch_rate: -0.18, action_rate: -0.05, foot_slip: -0.3, crouch: -150.0, fell: -50.0}
  terrains:
    stairs: 0
    flights: {weight: 0.46, params: {treads: [0.27, 0.34]}}
    obstacles: 0.22
    slopes: {weight: 0.17, params: {steepest: 0.6}}
    ridges: 0.13
    planks: 0.02
  shaping:
    flat_share: 0.27
    step_height: 0.25
    levels: 10
    pace: [0.32, 0.52]
    travel: {thigh: [-1.5, 0.6]}
    on_uneven: {contact_match: 0.35, foot_over: 0.25, vertical_speed: 0.85, roll_pitch_rate: 0.65, tilt: 0.96, height: 0.85,
                crouch: 0.85, stand_still: 0.8, action_rate: 0.5}
    off_balance: {foot_over: 1.0, roll_pitch_rate: 0.8}
  network: {privileged: [base_height, mean_error, friction, foot_contact, terrain_level], history: 20, taps: [0, 1, 2, 3, 5, 8, 12, 19],
            explicit: 3.0, encoder: [160, 96], latent: 24, actor: [256, 128], critic: [256, 128]}
