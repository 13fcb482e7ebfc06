# The velocity task's own terms, declared as a user's are (docs/extending.md). Presets give the rewards their weights.
rewards:
  track_velocity: {func: sinew.tasks.mdp.rewards:track_velocity, params: {std: 0.5}}
  track_velocity_wide: {func: sinew.tasks.mdp.rewards:track_velocity, params: {std: 1.19523}}
  track_velocity_level: {func: sinew.tasks.mdp.rewards:track_velocity, params: {std: 0.5, vertical: 2.0}}
  track_mean_velocity: {func: sinew.tasks.mdp.rewards:track_mean_velocity, params: {scale: 0.25}}
  track_mean_speed: {func: sinew.tasks.mdp.rewards:track_mean_speed, params: {scale: 0.166667}}
  track_yaw: {func: sinew.tasks.mdp.rewards:track_yaw, params: {std: 0.5}}
  track_yaw_wide: {func: sinew.tasks.mdp.rewards:track_yaw, params: {std: 1.2}}
  track_yaw_level: {func: sinew.tasks.mdp.rewards:track_yaw, params: {std: 0.707107, rocking: 0.05}}
  track_mean_yaw: {func: sinew.tasks.mdp.rewards:track_mean_yaw, params: {scale: 0.25}}
  progress: {func: sinew.tasks.mdp.rewards:progress}
  contact_match: {func: sinew.tasks.mdp.rewards:contact_match}
  foot_lift: {func: sinew.tasks.mdp.rewards:foot_lift, params: {std: 0.5}}
  foot_over: {func: sinew.tasks.mdp.rewards:foot_over, params: {std: 0.5, margin: 0.135}}
  foot_clearance: {func: sinew.tasks.mdp.rewards:foot_clearance}
  foot_slip: {func: sinew.tasks.mdp.rewards:foot_slip}
  foot_spacing: {func: sinew.tasks.mdp.rewards:foot_spacing, params: {share: 0.5}}
  swing_force: {func: sinew.tasks.mdp.rewards:swing_force, params: {variance: 50.0}}
  stance_speed: {func: sinew.tasks.mdp.rewards:stance_speed, params: {std: 0.5}}
  landing_force: {func: sinew.tasks.mdp.rewards:landing_force}
  landing_speed: {func: sinew.tasks.mdp.rewards:landing_speed, params: {height: 0.06}}
  stumble: {func: sinew.tasks.mdp.rewards:stumble, params: {ratio: 2.0}}
  vertical_speed: {func: sinew.tasks.mdp.rewards:vertical_speed}
  roll_pitch_rate: {func: sinew.tasks.mdp.rewards:roll_pitch_rate}
  tilt: {func: sinew.tasks.mdp.rewards:tilt}
  roll: {func: sinew.tasks.mdp.rewards:roll}
  height: {func: sinew.tasks.mdp.rewards:height}
  crouch: {func: sinew.tasks.mdp.rewards:crouch, params: {share: 0.72}}
  angular_momentum: {func: sinew.tasks.mdp.rewards:angular_momentum}
  posture: {func: sinew.tasks.mdp.rewards:posture}
  splay: {func: sinew.tasks.mdp.rewards:splay}
  stand_still: {func: sinew.tasks.mdp.rewards:stand_still}
  stepping: {func: sinew.tasks.mdp.rewards:stepping}
  joint_limits: {func: sinew.tasks.mdp.rewards:joint_limits}
  joint_acceleration: {func: sinew.tasks.mdp.rewards:joint_acceleration}
  power: {func: sinew.tasks.mdp.rewards:power}
  action_rate: {func: isaaclab.envs.mdp:action_rate_l2}
  collisions: {func: sinew.tasks.mdp.rewards:collisions, params: {threshold: 1.0}}
  fell: {func: isaaclab.envs.mdp:is_terminated}

# A term's name is also its name in deploy.yaml. Its mirror has an entry for each value, and so gives its width.
observations:
  # `onboard` marks what a robot's runner measures by itself.
  base_ang_vel: {func: sinew.tasks.mdp.observations:base_ang_vel, mirror: [-1, 1, -1], noise: 0.2, onboard: true}
  projected_gravity: {func: sinew.tasks.mdp.observations:projected_gravity, mirror: [1, -1, 1], noise: 0.05, onboard: true}
  base_roll_pitch: {func: sinew.tasks.mdp.observations:base_roll_pitch, mirror: [-1, 1], noise: 0.05, onboard: true}
  velocity_commands: {func: sinew.tasks.mdp.observations:velocity_commands, mirror: [1, -1, -1], onboard: true}
  gait_phase: {func: sinew.tasks.mdp.observations:gait_phase, mirror: [-1, -1], onboard: true}
  joint_pos_rel: {func: sinew.tasks.mdp.observations:joint_pos_rel, mirror: joints, noise: 0.01, onboard: true}
  joint_vel_rel: {func: sinew.tasks.mdp.observations:joint_vel_rel, mirror: joints, noise: 1.5, onboard: true}
  last_action: {func: sinew.tasks.mdp.observations:last_action, mirror: joints, onboard: true}
  base_lin_vel: {func: sinew.tasks.mdp.observations:base_lin_vel, mirror: [1, -1, 1]}
  terrain_heights: {func: sinew.tasks.mdp.observations:terrain_heights, mirror: {feet: [1, 1, 1]}}
  base_height: {func: sinew.tasks.mdp.observations:base_height, mirror: [1]}
  terrain_level: {func: sinew.tasks.mdp.observations:terrain_level, mirror: [1]}
  mean_error: {func: sinew.tasks.mdp.observations:mean_error, mirror: [1, -1, -1]}
  mean_speed: {func: sinew.tasks.mdp.observations:mean_speed, mirror: [1]}
  friction: {func: sinew.tasks.mdp.observations:friction, mirror: [1]}
  foot_height: {func: sinew.tasks.mdp.observations:foot_height, mirror: {feet: [1]}}
  foot_contact: {func: sinew.tasks.mdp.observations:foot_contact, mirror: {feet: [1]}}
  foot_air_time: {func: sinew.tasks.mdp.observations:foot_air_time, mirror: {feet: [1]}}
  foot_force: {func: sinew.tasks.mdp.observations:foot_force, mirror: {feet: [1, -1, 1]}}

# With terrain=rough, the robots that are not on flat ground are shared out in proportion to these weights.
terrains:
  stairs: {func: sinew.tasks.velocity.lanes:stairs, weight: 0.6}
  flights: {func: sinew.tasks.velocity.lanes:flights, weight: 0, params: {treads: [0.27, 0.34]}}
  slopes: {func: sinew.tasks.velocity.lanes:slopes, weight: 0.15, params: {steepest: 0.26}}
  ridges: {func: sinew.tasks.velocity.lanes:ridges, weight: 0, params: {steepest: 0.65}}
  obstacles: {func: sinew.tasks.velocity.lanes:obstacles, weight: 0.1}
  planks: {func: sinew.tasks.velocity.lanes:planks, weight: 0.15}
