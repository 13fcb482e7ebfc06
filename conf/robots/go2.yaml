name: go2
mjcf: go2.xml
base: base
height: 0.295
period: 0.02
joints:
  FL_hip_joint: {group: hip, home: -0.1, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: FR_hip_joint, mirror_sign: -1}
  FL_thigh_joint: {group: thigh, home: 0.9, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: FR_thigh_joint}
  FL_calf_joint: {group: calf, home: -1.8, kp: 40, kd: 2, effort: 45, speed: 15.7, mirror: FR_calf_joint}
  FR_hip_joint: {group: hip, home: 0.1, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: FL_hip_joint, mirror_sign: -1}
  FR_thigh_joint: {group: thigh, home: 0.9, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: FL_thigh_joint}
  FR_calf_joint: {group: calf, home: -1.8, kp: 40, kd: 2, effort: 45, speed: 15.7, mirror: FL_calf_joint}
  RL_hip_joint: {group: hip, home: -0.1, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: RR_hip_joint, mirror_sign: -1}
  RL_thigh_joint: {group: thigh, home: 0.9, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: RR_thigh_joint}
  RL_calf_joint: {group: calf, home: -1.8, kp: 40, kd: 2, effort: 45, speed: 15.7, mirror: RR_calf_joint}
  RR_hip_joint: {group: hip, home: 0.1, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: RL_hip_joint, mirror_sign: -1}
  RR_thigh_joint: {group: thigh, home: 0.9, kp: 20, kd: 1, effort: 23.5, speed: 30.1, mirror: RL_thigh_joint}
  RR_calf_joint: {group: calf, home: -1.8, kp: 40, kd: 2, effort: 45, speed: 15.7, mirror: RL_calf_joint}
feet:
  - {body: FL_calf, geoms: [FL_foot], point: [0, 0, -0.213], radius: 0.022, phase: 0}
  - {body: FR_calf, geoms: [FR_foot], point: [0, 0, -0.213], radius: 0.022, phase: 0.5}
  - {body: RL_calf, geoms: [RL_foot], point: [0, 0, -0.213], radius: 0.022, phase: 0.5}
  - {body: RR_calf, geoms: [RR_foot], point: [0, 0, -0.213], radius: 0.022, phase: 0}
motors: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint, FL_calf_joint,
         RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint, RL_calf_joint]
link:  # the pose and the gains for standing up are Unitree's own
  name: go2
  codec: sinew.tasks.hardware.go2.codec:Go2Codec
  folded: [0, 1.36, -2.65, 0, 1.36, -2.65, 0, 1.36, -2.65, 0, 1.36, -2.65]
  stand_kp: [60, 80, 80, 60, 80, 80, 60, 80, 80, 60, 80, 80]
  stand_kd: [5, 4, 4, 5, 4, 4, 5, 4, 4, 5, 4, 4]
  damping: 3
  max_kp: 100
  max_kd: 8
  hot: 80
  collapsed: 0.11
