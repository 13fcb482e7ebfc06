joint_ids_map: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
step_dt: 0.02
stiffness: [100.0, 100.0, 100.0, 100.0, 30.0, 100.0, 100.0, 100.0, 100.0, 30.0]
damping: [2.0, 2.0, 2.0, 2.0, 1.0, 2.0, 2.0, 2.0, 2.0, 1.0]
default_joint_pos: [0.0, 0.0, 0.4, -0.8, 0.4, 0.0, 0.0, 0.4, -0.8, 0.4]
commands:
  base_velocity:
    ranges:
      lin_vel_x: [-0.7, 2.8]
      lin_vel_y: [-0.6, 0.6]
      ang_vel_z: [-1.0, 1.0]
      heading: null
actions:
  JointPositionAction:
    clip: null
    joint_names: [.*]
    scale: [0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4]
    offset: [0.0, 0.0, 0.4, -0.8, 0.4, 0.0, 0.0, 0.4, -0.8, 0.4]
    joint_ids: null
observations:
  base_ang_vel:
    params: {}
    clip: null
    scale: [1.0, 1.0, 1.0]
    history_length: 28
  projected_gravity:
    params: {}
    clip: null
    scale: [1.0, 1.0, 1.0]
    history_length: 28
  velocity_commands:
    params: {command_name: base_velocity}
    clip: null
    scale: [1.0, 1.0, 1.0]
    history_length: 28
  gait_phase:
    params: {period: 0.52}
    clip: null
    scale: [1.0, 1.0]
    history_length: 28
  joint_pos_rel:
    params: {}
    clip: null
    scale: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    history_length: 28
  joint_vel_rel:
    params: {}
    clip: null
    scale: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    history_length: 28
  last_action:
    params: {}
    clip: null
    scale: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    history_length: 28
